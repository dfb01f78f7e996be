import escapeHtml from 'escape-html';
import type { INodeProperties } from 'n8n-workflow';

import { SENDERS } from '../../core/senders/senders';
import { eventTypesOf } from '../../n8n/optionPlaces';
import { eventIdField } from './otherFields';

const senders = Object.entries(SENDERS).map(([id, sender]) => ({ id, ...sender }));
const idsWhere = (test: (sender: (typeof senders)[number]) => unknown): string[] =>
	senders.filter(test).map(({ id }) => id);

export { otherSenderFields } from './otherFields';

export const SUBTITLE = `={{ (${JSON.stringify(Object.fromEntries(senders.map(({ id, name }) => [id, name])))})[$parameter.sender] }}`;

export const senderField: INodeProperties = {
	displayName: 'Sender',
	name: 'sender',
	type: 'options',
	noDataExpression: true,
	options: senders.map(({ id, name, covers }) => ({ name, value: id, description: covers })),
	default: 'stripe',
	description: 'Decides how requests are verified and answered, and what the event ID is',
};

export const secretNotices = senders
	.filter(({ id }) => id !== 'other')
	.map(({ id, secretIs, setUp, afterFailures }): INodeProperties => ({
		displayName: escapeHtml(
			[secretIs && `The Secret is ${secretIs}.`, setUp, afterFailures].filter(Boolean).join(' '),
		),
		name: 'secretNotice',
		type: 'notice',
		default: '',
		displayOptions: { show: { sender: [id] } },
	}));

export const eventOptions: INodeProperties[] = [
	{
		...eventIdField,
		hint: "Replaces the sender's own ID",
		displayOptions: { hide: { '/sender': ['other'] } },
	},
	...senders.map(({ id, exampleTypes }): INodeProperties => ({
		displayName: 'Event Types',
		name: eventTypesOf(id),
		type: 'string',
		noDataExpression: true,
		default: '',
		placeholder: `e.g. ${exampleTypes}`,
		description:
			'The types to run, separated by commas. A * stands for anything. Other events are answered and counted, but not stored.',
		displayOptions: { show: { '/sender': [id] } },
	})),
	{
		displayName: 'Event Type From',
		name: 'eventType',
		type: 'string',
		default: '',
		placeholder: 'e.g. {{ $json.body.kind }}',
		description:
			'What Event Types is compared with. Without this option, the body\'s "type", "event_type" or "event".',
		displayOptions: { show: { '/sender': ['other'] } },
	},
	{
		displayName: 'Signature Tolerance',
		name: 'signatureTolerance',
		type: 'string',
		default: '5 minutes',
		description:
			"How far from n8n's clock the time in a signature may be. Without this option, it is 5 minutes, or as long as the sender's retries can take.",
		displayOptions: {
			show: { '/sender': idsWhere(({ id, signature }) => signature?.time ?? id === 'other') },
		},
	},
	{
		displayName: 'Answer Status',
		name: 'answerStatus',
		type: 'number',
		noDataExpression: true,
		typeOptions: { minValue: 200, maxValue: 299, numberPrecision: 0 },
		default: 200,
		description: 'The HTTP status that tells the sender that its event has arrived',
		displayOptions: { show: { '/sender': ['other'] } },
	},
	{
		displayName: 'Answer Text',
		name: 'answerText',
		type: 'string',
		noDataExpression: true,
		default: '',
		placeholder: 'e.g. OK',
		hint: 'Leave it empty for an empty answer',
		description:
			'The text, JSON or XML that the sender is answered with, in place of {"received":true}. The status is under Tuning, on the Settings tab.',
		displayOptions: { show: { '/sender': ['other'] } },
	},
];
