import type { INodeProperties } from 'n8n-workflow';

import {
	groupField,
	ignoreGroupCaseOption,
	jobOptions,
	keepField,
	modeField,
	pendingUntilField,
	quietPeriodField,
} from '../fields/jobFields';
import { ignoreCaseOption } from '../fields/keyFields';
import { optionsField } from '../fields/options';
import { queueField } from '../fields/queueField';
import { retryFields, triggerOptions } from '../fields/triggerOptions';
import { webhookMarks } from './marks';
import { eventOptions, otherSenderFields, secretNotices, senderField } from './senderFields';

const options = optionsField([
	...eventOptions,
	...[modeField, groupField, pendingUntilField, quietPeriodField, keepField],
	...[ignoreCaseOption, ignoreGroupCaseOption, ...jobOptions('mode'), ...triggerOptions],
	{
		...queueField,
		required: false,
		description:
			"A queue to use instead of this node's own, so that other nodes can add to it. They then share their event IDs, so these must differ between senders.",
	},
	// While this is set, n8n leaves the body unparsed. It would answer broken JSON itself otherwise.
	{ displayName: 'Raw Body', name: 'binaryData', type: 'hidden', default: true },
]);

export const webhookFields: INodeProperties[] = [
	senderField,
	...secretNotices,
	{
		displayName: 'Path',
		name: 'path',
		type: 'string',
		default: '',
		noDataExpression: true,
		placeholder: 'e.g. payments',
		description: "The end of the webhook's address. Left empty, it is one that nobody can guess.",
	},
	...otherSenderFields,
	...retryFields(),
	{ ...options, default: { binaryData: true } },
	...webhookMarks,
];
