import type { INodeProperties } from 'n8n-workflow';

import { durationCheck, durationChecks } from '../fields/durationChecks';
import { isAnywhere } from '../fields/editorMarks';
import {
	collectedNotice,
	GROUP_MODES,
	groupField,
	ignoreGroupCaseOption,
	jobOptions,
	keepField,
	mergingGroupField,
	modeField,
	pendingUntilField,
	quietPeriodField,
} from '../fields/jobFields';
import { keyField, keyOptions, keySourceFields, senderChoices } from '../fields/keyFields';
import { optionLists } from '../fields/optionLists';
import { duplicateNameOption, includeDetailsOption, shownIf } from '../fields/options';
import { productionQueueOption } from '../fields/queueField';

const [V1, V2] = [{ '@version': [1] }, { '@version': [2] }];
const [NODE, TOOL] = [{ '@tool': [false] }, { '@tool': [true] }];

const jobDataField: INodeProperties = {
	displayName: 'Job Data',
	name: 'jobData',
	type: 'fixedCollection',
	typeOptions: { multipleValues: true },
	placeholder: 'Add field',
	default: {},
	description: "The fields of the job's item. Let the model fill in those that it decides.",
	displayOptions: { show: TOOL },
	options: [
		{
			displayName: 'Field',
			name: 'fields',
			values: [
				{ displayName: 'Name', name: 'name', type: 'string', default: '', noDataExpression: true },
				{ displayName: 'Value', name: 'value', type: 'string', default: '' },
			],
		},
	],
};

/** One field for the event ID and one for the group, so that changing the mode changes no meaning. */
const identityFields: INodeProperties[] = [
	...keySourceFields(V2, { label: 'Event ID' }),
	keyField({ ...V2, ...NODE, mode: ['once'] }, { displayName: 'Event ID' }),
	keyField(
		{ ...V2, ...TOOL, mode: ['once'] },
		{
			displayName: 'Event ID',
			required: false,
			placeholder: '',
			hint: 'Left empty, a call is a duplicate if the agent made it already for the same message. An ID holds across all chats.',
		},
	),
	keyField(
		{ ...V2, mode: GROUP_MODES },
		{
			displayName: 'Event ID',
			required: false,
			description: 'Skips an event that is sent again. Left empty, it counts as a new one.',
		},
	),
	...shownIf({ ...V2, mode: ['once'] }, groupField),
	...shownIf({ ...V2, mode: GROUP_MODES }, mergingGroupField),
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
	keyField({ ...V1, mode: GROUP_MODES }, { ...mergingGroupField, name: 'key' }),
];

const options: INodeProperties[] = [
	...keyOptions,
	...shownIf(NODE, includeDetailsOption, duplicateNameOption),
	...shownIf(TOOL, {
		displayName: 'Wait for Result',
		name: 'waitForResult',
		type: 'string',
		default: '30 seconds',
		description:
			'How long a call waits for its job to finish, so that the model gets the result at once',
	}),
	productionQueueOption,
	...jobOptions,
	...shownIf(V2, ignoreGroupCaseOption),
	{
		displayName: 'On Duplicate',
		name: 'onDuplicate',
		type: 'options',
		options: [
			{ name: 'Send to Duplicate', value: 'skip' },
			{ name: 'Stop With an Error', value: 'stop' },
		],
		default: 'skip',
		displayOptions: { show: NODE },
	},
	...shownIf({ ...V1, '/mode': ['once'] }, groupField),
	...shownIf(
		{ ...V1, '/mode': GROUP_MODES },
		{
			displayName: 'Event ID',
			name: 'eventId',
			type: 'string',
			default: '',
			placeholder: 'e.g. {{ $json.body.id }}',
			description: 'Skips an event that is sent again, which would otherwise count as a new one',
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
];

const NOT_DEDUPLICATING = isAnywhere('options.deduplicate', false);

export const enqueueFields: INodeProperties[] = [
	jobDataField,
	modeField,
	...identityFields,
	...version1IdentityFields,
	pendingUntilField,
	quietPeriodField,
	durationCheck('quietPeriod', {
		'/mode': [{ _cnd: { not: 'debounce' } }],
		...NOT_DEDUPLICATING,
	}),
	keepField,
	collectedNotice,
	...optionLists(options),
	...durationChecks(['options.maximumWait'], {
		'/mode': [{ _cnd: { not: 'debounce' } }],
		...NOT_DEDUPLICATING,
	}),
	...durationChecks(['options.delay', 'options.waitForResult', 'options.rememberFor']),
];
