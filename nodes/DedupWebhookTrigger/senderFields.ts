import escapeHtml from 'escape-html';
import type { INodeProperties } from 'n8n-workflow';

import { SENDERS } from '../../core/senders/senders';
import { eventTypesOf } from '../../n8n/optionPlaces';
import { shownIf } from '../fields/options';
import { checkFields } from './verifier';

const senders = Object.entries(SENDERS).map(([id, sender]) => ({ id, ...sender }));
const idsWhere = (test: (sender: (typeof senders)[number]) => unknown): string[] =>
	senders.filter(test).map(({ id }) => id);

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
	.filter(({ signature }) => signature)
	.map(({ id, secretIs, setUp = '' }): INodeProperties => ({
		displayName: escapeHtml(`The Secret is ${secretIs}. ${setUp}`),
		name: 'secretNotice',
		type: 'notice',
		default: '',
		displayOptions: { show: { sender: [id] } },
	}));

const eventIdField: INodeProperties = {
	displayName: 'Event ID',
	name: 'eventId',
	type: 'string',
	default: '',
	placeholder: 'e.g. {{ $json.body.id }}',
	description: 'What is the same each time that an event is sent, and differs for any other event',
};

export const otherSenderFields: INodeProperties[] = [
	...shownIf(
		{ sender: ['other'] },
		{
			displayName: 'HTTP Method',
			name: 'httpMethod',
			type: 'options',
			noDataExpression: true,
			options: ['DELETE', 'GET', 'PATCH', 'POST', 'PUT'].map((name) => ({ name, value: name })),
			default: 'POST',
		},
		{
			...eventIdField,
			hint: 'Left empty, a request with the same body and query as an earlier one is a duplicate',
		},
	),
	...checkFields,
];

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
		description: "How far from n8n's clock the time in a signature may be",
		displayOptions: { show: { '/sender': idsWhere(({ signature }) => signature?.time) } },
	},
];
