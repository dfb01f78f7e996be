import type { INodeProperties } from 'n8n-workflow';

import { withMarks } from '../fields/editorMarks';
import {
	collectedNotice,
	groupField,
	ignoreGroupCaseOption,
	jobOptions,
	keepField,
	modeField,
	pendingUntilField,
	quietPeriodField,
} from '../fields/jobFields';
import { ignoreCaseOption } from '../fields/keyFields';
import { optionLists, shownOnlyIfSet, unlessInOptions } from '../fields/optionLists';
import { queueField } from '../fields/queueField';
import { retryFields, triggerOptions } from '../fields/triggerOptions';
import { groupFields } from './groupFields';
import { intakeAddressFields } from './intakeAddress';
import { webhookMarks } from './marks';
import { quietOption } from './quiet';
import { eventOptions, otherSenderFields, secretNotices, senderField } from './senderFields';

const modeDetails = [pendingUntilField, quietPeriodField, keepField];

const anySendersTypes: INodeProperties = {
	displayName: 'Event Types',
	name: 'eventTypes',
	type: 'string',
	noDataExpression: true,
	default: '',
	description: 'The types to run, separated by commas. A * stands for anything.',
	hint: 'These stay if you change the Sender',
};

const [options, ...otherLists] = optionLists([
	...eventOptions.map((option) =>
		option.name.endsWith('EventTypes') ? unlessInOptions(option, 'eventTypes') : option,
	),
	...[anySendersTypes, modeField, groupField, ...modeDetails].map(shownOnlyIfSet),
	quietOption,
	...[ignoreCaseOption, ignoreGroupCaseOption, ...jobOptions, ...triggerOptions],
	{
		...queueField,
		required: false,
		description:
			"A queue to use instead of this node's own, so that other nodes can add to it. They then share their event IDs, so these must differ between senders.",
	},
	// While this is set, n8n leaves the body unparsed. It would answer broken JSON itself otherwise.
	{ displayName: 'Raw Body', name: 'binaryData', type: 'hidden', default: true },
]);

const fields: INodeProperties[] = [
	senderField,
	...secretNotices,
	{
		displayName: 'Path',
		name: 'path',
		type: 'string',
		default: '',
		noDataExpression: true,
		placeholder: 'e.g. payments',
		hint: 'The Test URL and the Production URL are under Webhook URLs, at the top',
		description: "The end of the webhook's address. Left empty, it is one that nobody can guess.",
	},
	...intakeAddressFields,
	...otherSenderFields,
	...[modeField, ...groupFields, ...modeDetails].map((field) => unlessInOptions(field)),
	collectedNotice,
	...retryFields(),
	{ ...options, default: { binaryData: true } },
	...otherLists,
];

export const webhookFields = withMarks(fields, webhookMarks);
