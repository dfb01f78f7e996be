import type { INodeProperties, INodePropertyOptions } from 'n8n-workflow';

import { placesOf } from '../../n8n/optionPlaces';
import { hasText, matches, withMarks } from '../fields/editorMarks';
import {
	GROUP_MODES,
	groupField,
	ignoreGroupCaseOption,
	jobOptions,
	mergingGroupField,
	MODE_LABELS,
	modeField,
	pendingUntilField,
	quietPeriodField,
} from '../fields/jobFields';
import { constantMarks, jobMarks, plainTextMark } from '../fields/jobMarks';
import { ignoreCaseOption } from '../fields/keyFields';
import { optionLists, shownOnlyIfSet, unlessInOptions } from '../fields/optionLists';
import { shownIf } from '../fields/options';
import { queueField } from '../fields/queueField';
import { storeField } from '../fields/storeField';
import { triggerMarks } from '../fields/triggerMarks';
import { triggerOptions } from '../fields/triggerOptions';

const NOT_OFFERED = ['batchSize', 'maximumCount', 'deduplicate'];

/** A job here is one run, so there is nothing to collect into. */
const debounce: INodePropertyOptions = {
	name: `${MODE_LABELS.debounce} (Wait, Then Run the Newest)`,
	value: 'debounce',
	description:
		"Wait until a group's runs stop coming, then run only the newest. To collect them all, use Dedup Enqueue.",
};

const mode = {
	...modeField,
	options: (modeField.options as INodePropertyOptions[]).map((option) =>
		option.value === debounce.value ? debounce : option,
	),
	description: `What happens to a run whose Group has one already. In ${MODE_LABELS.once}, it waits its turn.`,
};

const group = {
	...groupField,
	placeholder: 'e.g. nightly',
	description:
		'Runs that have the same value here never overlap, and go in order. Type a name, or drag in a field such as the customer.',
};

const modeFields = [
	mode,
	...shownIf({ mode: ['once'] }, group),
	...shownIf(
		{ mode: GROUP_MODES },
		{ ...mergingGroupField, placeholder: 'e.g. {{ $json.chatId }}' },
	),
	pendingUntilField,
	quietPeriodField,
];

const options = [
	...[mode, group, pendingUntilField, quietPeriodField].map(shownOnlyIfSet),
	...[ignoreCaseOption, ignoreGroupCaseOption, ...jobOptions],
	...triggerOptions.map((option) =>
		option.name === 'concurrency'
			? { ...option, description: `${option.description} Without this option, 1,000.` }
			: option,
	),
	{
		...queueField,
		required: false,
		description: 'A name for its queue, by which Dedup Queue can look after the jobs',
	},
].filter(({ name }) => !NOT_OFFERED.includes(name));

const marks = [
	...triggerMarks().filter(({ name }) => name !== 'batchSizeMark'),
	...jobMarks,
	plainTextMark('eventId', 'Event ID', {}),
	// In Once a group only keeps order, so it may be a name.
	...placesOf('options.mode').flatMap((path) =>
		constantMarks('Group', { show: hasText(path), hide: matches(path, '^\\s*[Oo]nce') }),
	),
];

const fields: INodeProperties[] = [
	{
		displayName:
			'Put this node right after the trigger. If a later node fails or a worker dies, a new execution goes on where it stopped. It keeps trying for a day. In the editor, items only pass through.',
		name: 'placeNotice',
		type: 'notice',
		default: '',
	},
	storeField,
	{
		displayName: 'Run',
		name: 'run',
		type: 'options',
		noDataExpression: true,
		options: [
			{
				name: 'Once for All Items',
				value: 'allItems',
				description: 'The items stay together, as without this node',
			},
			{
				name: 'Once for Each Item',
				value: 'eachItem',
				description: 'Each has an execution of its own, so one that fails holds up no other',
			},
		],
		default: 'allItems',
	},
	{
		displayName: 'Event ID',
		name: 'eventId',
		type: 'string',
		default: '',
		placeholder: 'Optional',
		hint: 'Only for a sender that repeats itself. An ID runs once in 30 days, so do not use an e-mail address or the ID of a row.',
		description: 'What identifies one event. An item whose ID has been seen leaves by Duplicate.',
	},
	...modeFields.map((field) => unlessInOptions(field)),
	...optionLists(options),
];

export const durableRunFields = withMarks(fields, marks);
