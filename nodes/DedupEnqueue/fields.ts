import type { IDisplayOptions, INodeProperties } from 'n8n-workflow';

import { durationCheck } from '../shared/fields/durationChecks';
import { keyField, keyOptions, keySourceFields, senderChoices } from '../shared/fields/keyFields';
import {
	duplicateNameOption,
	includeDetailsOption,
	optionsField,
	rememberForOption,
} from '../shared/fields/options';
import { productionQueueOption } from '../shared/queue/queueField';

export const DEFAULTS = { quietPeriod: '5 seconds', maximumWait: '60 seconds', maximumCount: 1000 };

const GROUP_MODES = ['whilePending', 'latest', 'debounce'];

export const MODE_LABELS = {
	once: 'Once',
	whilePending: 'While Pending',
	latest: 'Latest',
	debounce: 'Debounce',
};

const shownIf = (show: IDisplayOptions['show'], ...fields: INodeProperties[]): INodeProperties[] =>
	fields.map((field) => ({ ...field, displayOptions: { show } }));

const [V1, V2] = [{ '@version': [1] }, { '@version': [2] }];

const groupField: INodeProperties = {
	displayName: 'Group',
	name: 'group',
	type: 'string',
	default: '',
	placeholder: 'e.g. {{ $json.body.customerId }}',
	description: 'Jobs of one group run one at a time, in the order stored',
};

const MERGING_GROUP = {
	placeholder: 'e.g. {{ $json.body.chatId }}',
	description:
		'The thing that the job is about, such as a chat or a repository. Its jobs run one at a time.',
};

/** One field for the event ID and one for the group, so that changing the mode changes no meaning. */
const identityFields: INodeProperties[] = [
	...keySourceFields(V2, { label: 'Event ID' }),
	keyField({ ...V2, mode: ['once'] }, { displayName: 'Event ID' }),
	keyField(
		{ ...V2, mode: GROUP_MODES },
		{
			displayName: 'Event ID',
			required: false,
			description: 'Drops redeliveries. Left empty, each of them counts as a new item.',
		},
	),
	...shownIf({ ...V2, mode: ['once'] }, { ...groupField, hint: 'Optional' }),
	...shownIf({ ...V2, mode: GROUP_MODES }, { ...groupField, ...MERGING_GROUP, required: true }),
];

const version1IdentityFields: INodeProperties[] = [
	...shownIf(V1, {
		displayName:
			'In this version of the node, changing the Mode turns the Event ID into the Group, and back. Check that field afterwards, or replace this node with a new one.',
		name: 'modeNotice',
		type: 'notice',
		default: '',
	}),
	...keySourceFields({ ...V1, mode: ['once'] }, { label: 'Event ID' }),
	keyField({ ...V1, mode: ['once'] }, { displayName: 'Event ID' }),
	...keySourceFields({ ...V1, mode: GROUP_MODES }, { label: 'Group', withoutSenders: true }),
	keyField({ ...V1, mode: GROUP_MODES }, { displayName: 'Group', ...MERGING_GROUP }),
];

const options: INodeProperties[] = [
	...keyOptions,
	includeDetailsOption,
	duplicateNameOption,
	productionQueueOption,
	rememberForOption('an event ID'),
	{
		displayName: 'Delay',
		name: 'delay',
		type: 'string',
		default: '',
		placeholder: 'e.g. 10 minutes',
		description: 'How long the job waits before it may start',
	},
	{
		displayName: 'Priority',
		name: 'priority',
		type: 'number',
		default: 0,
		description: 'From -1000 to 1000. Higher starts first, but never ahead of its own group.',
	},
	{
		displayName: 'On Duplicate',
		name: 'onDuplicate',
		type: 'options',
		options: [
			{ name: 'Send to Duplicate', value: 'skip' },
			{ name: 'Stop With an Error', value: 'stop' },
		],
		default: 'skip',
	},
	{
		displayName: 'Deduplicate',
		name: 'deduplicate',
		type: 'boolean',
		default: true,
		description:
			'Whether to drop or merge anything. Turned off, every item becomes a job, and groups still run in order.',
	},
	...shownIf(V2, {
		displayName: 'Ignore Letter Case in Group',
		name: 'ignoreGroupCase',
		type: 'boolean',
		default: false,
		description: 'Whether groups that differ only in letter case are the same',
	}),
	...shownIf({ ...V1, '/mode': ['once'] }, groupField),
	...shownIf(
		{ '/mode': ['once'] },
		{
			displayName: 'Dead Job Blocks Its Group',
			name: 'blockOnDead',
			type: 'boolean',
			default: false,
			description:
				'Whether the group waits until a dead job is redriven or deleted, for strict order',
		},
	),
	...shownIf(
		{ ...V1, '/mode': GROUP_MODES },
		{
			displayName: 'Event ID',
			name: 'eventId',
			type: 'string',
			default: '',
			placeholder: 'e.g. {{ $json.body.id }}',
			description: 'Drops redeliveries, which would otherwise count as new arrivals',
		},
		{
			displayName: 'Event ID From Sender',
			name: 'eventSender',
			type: 'options',
			options: senderChoices,
			default: 'stripe',
			description: "Fills the event ID from a known service's webhook",
		},
	),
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

export const enqueueFields: INodeProperties[] = [
	{
		displayName: 'Mode',
		name: 'mode',
		type: 'options',
		noDataExpression: true,
		options: [
			{
				name: MODE_LABELS.once,
				value: 'once',
				description: 'Run each event once, and drop its redeliveries',
			},
			{
				name: MODE_LABELS.whilePending,
				value: 'whilePending',
				description: 'Drop an item if its group already has a job',
			},
			{
				name: MODE_LABELS.latest,
				value: 'latest',
				description: "Run a group's newest item last, and skip older ones",
			},
			{
				name: MODE_LABELS.debounce,
				value: 'debounce',
				description: 'Wait until a group goes quiet, then run once',
			},
		],
		default: 'once',
	},
	...identityFields,
	...version1IdentityFields,
	{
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
	},
	{
		displayName: 'Quiet Period',
		name: 'quietPeriod',
		type: 'string',
		default: DEFAULTS.quietPeriod,
		description: 'How long a group must go without a new item before its job starts',
		displayOptions: { show: { mode: ['debounce'] } },
	},
	durationCheck('quietPeriod', {
		'/mode': [{ _cnd: { not: 'debounce' } }],
		'/options.deduplicate': [false],
	}),
	{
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
	},
	optionsField(options),
	durationCheck('options.maximumWait', { '/options.deduplicate': [false] }),
	durationCheck('options.delay'),
	durationCheck('options.rememberFor'),
];
