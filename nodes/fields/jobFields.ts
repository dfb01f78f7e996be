// How events become jobs, as Dedup Enqueue and Dedup Webhook Trigger offer it.

import type { INodeProperties } from 'n8n-workflow';

import { DEFAULTS } from '../../runtime/queue/jobRules';
import { rememberForOption, shownIf } from './options';

export const GROUP_MODES = ['whilePending', 'latest', 'debounce'];

export const MODE_LABELS = {
	once: 'Once',
	whilePending: 'While Pending',
	latest: 'Latest',
	debounce: 'Debounce',
};

export const modeField: INodeProperties = {
	displayName: 'Mode',
	name: 'mode',
	type: 'options',
	noDataExpression: true,
	options: [
		{
			name: `${MODE_LABELS.once} (Run Every Event)`,
			value: 'once',
			description: 'Only an event that is sent again is skipped',
		},
		{
			name: `${MODE_LABELS.whilePending} (Skip New Ones)`,
			value: 'whilePending',
			description: 'Skip an event while another of its group is waiting or running',
		},
		{
			name: `${MODE_LABELS.latest} (Run Only the Newest)`,
			value: 'latest',
			description: "Of a group's events that are waiting, run only the newest",
		},
		{
			name: `${MODE_LABELS.debounce} (Collect, Then Run)`,
			value: 'debounce',
			description:
				'Collect the events of a group until they stop coming, such as chat messages, then run once',
		},
	],
	default: 'once',
	description: 'What to do with events that are about the same thing',
};

export const groupField: INodeProperties = {
	displayName: 'Keep in Order By (Group)',
	name: 'group',
	type: 'string',
	default: '',
	placeholder: 'e.g. {{ $json.body.customerId }}',
	hint: 'Optional',
	description:
		'Events that have the same value here form a group, and run one at a time, in the order that they came. Left empty, events run side by side.',
};

/** In every mode but Once. */
export const mergingGroupField: INodeProperties = {
	displayName: 'Group',
	name: 'group',
	type: 'string',
	default: '',
	required: true,
	placeholder: 'e.g. {{ $json.body.chatId }}',
	hint: 'What the event is about, such as a chat or a customer',
	description:
		'Events that have the same value here form a group. The Mode looks at each group by itself.',
};

export const pendingUntilField: INodeProperties = {
	displayName: 'Pending Until',
	name: 'pendingUntil',
	type: 'options',
	noDataExpression: true,
	options: [
		{ name: 'The Job Has Finished', value: 'finished' },
		{ name: 'The Job Has Started', value: 'started', description: 'A later item runs after it' },
	],
	default: 'finished',
	displayOptions: { show: { mode: ['whilePending'] } },
};

export const quietPeriodField: INodeProperties = {
	displayName: 'Quiet Period',
	name: 'quietPeriod',
	type: 'string',
	default: DEFAULTS.quietPeriod,
	description: 'How long a group must go without a new event before it runs',
	displayOptions: { show: { mode: ['debounce'] } },
};

export const keepField: INodeProperties = {
	displayName: 'Keep',
	name: 'keep',
	type: 'options',
	noDataExpression: true,
	options: [
		{
			name: 'All Items',
			value: 'all',
			description: 'They arrive as one item with a "payloads" list',
		},
		{ name: 'The Latest Item', value: 'latest' },
	],
	default: 'all',
	displayOptions: { show: { mode: ['debounce'] } },
};

export const collectedNotice: INodeProperties = {
	displayName:
		'The job is one item, with all the events of the group in the list "payloads". So what was {{ $json.body }} is now {{ $json.payloads[0].body }} for the first event. A Split Out node on "payloads" makes an item of each.',
	name: 'collectedNotice',
	type: 'notice',
	default: '',
	displayOptions: { show: { mode: ['debounce'], keep: ['all'] } },
};

export const ignoreGroupCaseOption: INodeProperties = {
	displayName: 'Ignore Letter Case in Group',
	name: 'ignoreGroupCase',
	type: 'boolean',
	default: false,
	description: 'Whether groups that differ only in letter case are the same',
};

const constantOption = (label: string): INodeProperties => ({
	displayName: `Constant ${label}`,
	name: `constant${label}`,
	type: 'boolean',
	noDataExpression: true,
	default: false,
	description: `Whether the ${label} may be plain text, which is the same for every job`,
});

export const jobOptions: INodeProperties[] = [
	rememberForOption('an event ID'),
	{
		displayName: 'Tenant',
		name: 'tenant',
		type: 'string',
		default: '',
		placeholder: 'e.g. {{ $json.body.accountId }}',
		description:
			'The client or account that the job belongs to, if you serve several. Tenants take turns, and each can be limited, paused or erased by itself. Each has its own event IDs and groups.',
	},
	constantOption('Group'),
	constantOption('Tenant'),
	{
		displayName: 'Delay',
		name: 'delay',
		type: 'string',
		default: '',
		placeholder: 'e.g. 10 minutes',
		description: 'How long the job waits before it may start',
	},
	{
		displayName: 'Run At',
		name: 'runAt',
		type: 'dateTime',
		default: '',
		description:
			"When the job may start, in the workflow's time zone unless one is given. Sending it again with another time moves it.",
	},
	{
		displayName: 'Version',
		name: 'version',
		type: 'string',
		default: '',
		placeholder: 'e.g. {{ $json.body.updated_at }}',
		description:
			'A number or a time that grows with each change. An event that is older than one which its Group has accepted is skipped.',
	},
	{
		displayName: 'Priority',
		name: 'priority',
		type: 'number',
		default: 0,
		description:
			"From -1000 to 1000. A job with a higher one starts first, but never ahead of its own group or in another tenant's turn.",
	},
	{
		displayName: 'Deduplicate',
		name: 'deduplicate',
		type: 'boolean',
		default: true,
		description:
			'Whether to skip or merge anything. Turned off, every item becomes a job, and groups still run in order.',
	},
	{
		displayName: 'Dead Job Blocks Its Group',
		name: 'blockOnDead',
		type: 'boolean',
		default: false,
		description:
			'Whether the rest of a group waits behind a job that has failed for good (a dead job), until you run that again or cancel it',
		displayOptions: { hide: { mode: GROUP_MODES, '/mode': GROUP_MODES } },
	},
	...shownIf(
		{ '/mode': ['debounce'] },
		{
			displayName: 'Maximum Wait',
			name: 'maximumWait',
			type: 'string',
			default: DEFAULTS.maximumWait,
			description:
				'How long after its first item a job starts, even if items keep arriving. Without this option, 60 seconds, or 12 Quiet Periods if one is a minute or more.',
		},
		{
			displayName: 'Maximum Count',
			name: 'maximumCount',
			type: 'number',
			default: DEFAULTS.maximumCount,
			description: 'How many items make a job start at once',
		},
	),
];
