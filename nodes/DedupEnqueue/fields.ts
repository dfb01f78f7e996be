import type { INodeProperties } from 'n8n-workflow';

import { keyField, keyOptions, keySourceFields, senderChoices } from '../shared/keyFields';
import {
	duplicateNameOption,
	includeDetailsOption,
	optionsField,
	rememberForOption,
} from '../shared/options';
import { productionQueueOption } from '../shared/queue';

export const DEFAULTS = { quietPeriod: '5 seconds', maximumWait: '60 seconds', maximumCount: 1000 };

const LANE_MODES = ['whilePending', 'latest', 'debounce'];

const inModes = (modes: string[], ...options: INodeProperties[]): INodeProperties[] =>
	options.map((option) => ({ ...option, displayOptions: { show: { '/mode': modes } } }));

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
	...inModes(
		['once'],
		{
			displayName: 'Group',
			name: 'group',
			type: 'string',
			default: '',
			placeholder: 'e.g. {{ $json.body.customerId }}',
			description: 'Jobs of one group run one at a time, in the order stored',
		},
		{
			displayName: 'Dead Job Blocks Its Group',
			name: 'blockOnDead',
			type: 'boolean',
			default: false,
			description:
				'Whether the group waits until a dead job is redriven or deleted, for strict order',
		},
	),
	...inModes(
		LANE_MODES,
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
	...inModes(
		['debounce'],
		{
			displayName: 'Maximum Wait',
			name: 'maximumWait',
			type: 'string',
			default: DEFAULTS.maximumWait,
			description: 'How long after its first item a job starts, even if items keep arriving',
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
				name: 'Once',
				value: 'once',
				description: 'Run each event once, and drop its redeliveries',
			},
			{
				name: 'While Pending',
				value: 'whilePending',
				description: 'Drop an item if its group already has a job',
			},
			{
				name: 'Latest',
				value: 'latest',
				description: "Run a group's newest item last, and skip older ones",
			},
			{
				name: 'Debounce',
				value: 'debounce',
				description: 'Wait until a group goes quiet, then run once',
			},
		],
		default: 'once',
	},
	...keySourceFields({ mode: ['once'] }, { label: 'Event ID' }),
	keyField({ mode: ['once'] }, { displayName: 'Event ID' }),
	...keySourceFields({ mode: LANE_MODES }, { label: 'Group', withoutSenders: true }),
	keyField(
		{ mode: LANE_MODES },
		{
			displayName: 'Group',
			placeholder: 'e.g. {{ $json.body.chatId }}',
			description:
				'The thing that the job is about, such as a chat or a repository. Its jobs run one at a time.',
		},
	),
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
];
