// The form for a sender that is not on the list. Each choice shows the fields that it needs, and no others.

import type { INodeProperties } from 'n8n-workflow';

import { HAS_TIME } from '../../core/senders/signedText';
import { shownIf } from '../fields/options';

export const ALGORITHMS = ['sha1', 'sha256', 'sha384', 'sha512'];
export const SAME_CONTENT_FOR = '5 minutes';

const OTHER = { sender: ['other'] };
const WITH_TIME = { ...OTHER, check: ['hmac'], signedText: [{ _cnd: { regex: HAS_TIME } }] };

export const eventIdField: INodeProperties = {
	displayName: 'Event ID',
	name: 'eventId',
	type: 'string',
	default: '',
	placeholder: 'e.g. {{ $json.body.id }}',
	description: 'What is the same each time that an event is sent, and differs for any other event',
};

const checkFields: INodeProperties[] = [
	...shownIf(
		{ sender: ['other'] },
		{
			displayName: 'Check',
			name: 'check',
			type: 'options',
			noDataExpression: true,
			options: [
				{
					name: 'HMAC Signature',
					value: 'hmac',
					description: 'A header holds a signature that is made with the secret',
				},
				{ name: 'Header Token', value: 'token', description: 'A header holds the secret itself' },
				{ name: 'None', value: 'none', description: 'Anybody who knows the URL can send events' },
			],
			default: 'hmac',
			description: 'How a request proves that it comes from the sender',
		},
	),
	...shownIf(
		{ sender: ['other'], check: ['hmac', 'token'] },
		{
			displayName: 'Header',
			name: 'header',
			type: 'string',
			noDataExpression: true,
			default: '',
			required: true,
			placeholder: 'e.g. X-Signature',
			description: 'The name of the header that holds the signature or the token',
		},
	),
	...shownIf(
		{ sender: ['other'], check: ['hmac'] },
		{
			displayName: 'Algorithm',
			name: 'algorithm',
			type: 'options',
			noDataExpression: true,
			options: ALGORITHMS.map((value) => ({ name: value.replace('sha', 'SHA-'), value })),
			default: 'sha256',
		},
		{
			displayName: 'Encoding',
			name: 'encoding',
			type: 'options',
			noDataExpression: true,
			options: [
				{ name: 'Hex', value: 'hex' },
				{ name: 'Base64', value: 'base64' },
			],
			default: 'hex',
		},
		{
			displayName: 'Prefix',
			name: 'prefix',
			type: 'string',
			noDataExpression: true,
			default: '',
			placeholder: 'e.g. sha256=',
			description:
				'Any text that stands before the signature in the header. For a header such as t=1700000000,v1=ab12, that is v1=.',
		},
		{
			displayName: 'Signed Text',
			name: 'signedText',
			type: 'string',
			noDataExpression: true,
			default: '{body}',
			hint: 'If the sender signs a time too, type it as its manual says, such as {time}.{body}',
			description:
				'What the signature is made of. It may hold {body}, {time}, {url}, {method}, {header:Name}, {query:name} and any text between them.',
		},
	),
	...shownIf(WITH_TIME, {
		displayName: 'Time Is In',
		name: 'timeIn',
		type: 'options',
		noDataExpression: true,
		options: [
			{
				name: 'A Header of Its Own',
				value: 'header',
				description: 'Such as X-Timestamp: 1700000000',
			},
			{
				name: "The Signature's Header",
				value: 'signature',
				description: 'Such as t=1700000000,v1=ab12',
			},
		],
		default: 'header',
	}),
	...shownIf(
		{ ...WITH_TIME, timeIn: ['header'] },
		{
			displayName: 'Time Header',
			name: 'timeHeader',
			type: 'string',
			noDataExpression: true,
			default: '',
			required: true,
			placeholder: 'e.g. X-Timestamp',
			description: 'The name of the header that holds the time',
		},
	),
	...shownIf(
		{ ...WITH_TIME, timeIn: ['signature'] },
		{
			displayName: 'Time Prefix',
			name: 'timePrefix',
			type: 'string',
			noDataExpression: true,
			default: 't=',
			required: true,
			description: 'The text that stands before the time in the header',
		},
	),
];

const identityFields: INodeProperties[] = [
	...shownIf(OTHER, {
		displayName: 'Tell Events Apart By',
		name: 'identifyBy',
		type: 'options',
		noDataExpression: true,
		options: [
			{
				name: 'An ID',
				value: 'id',
				description: 'The sender gives each event its own, and keeps it in a retry',
			},
			{
				name: 'Their Content',
				value: 'content',
				description: 'An equal request soon after another is a duplicate',
			},
			{ name: 'Nothing', value: 'nothing', description: 'Every request runs, even a retry' },
		],
		default: 'id',
	}),
	...shownIf(
		{ ...OTHER, identifyBy: ['id'] },
		{
			...eventIdField,
			hint: 'Until you fill this in, only an equal request within 5 to 10 minutes is a duplicate',
		},
	),
	...shownIf(
		{ ...OTHER, identifyBy: ['content'] },
		{
			displayName: 'Duplicate Within',
			name: 'duplicateWithin',
			type: 'string',
			noDataExpression: true,
			default: SAME_CONTENT_FOR,
			hint: 'Make it longer only if two real events can never be equal',
			description:
				'An equal request is a duplicate for at least this long and at most twice as long, but never longer than Remember For',
		},
	),
];

const batchFields: INodeProperties[] = [
	...shownIf(OTHER, {
		displayName: 'Each Request Holds',
		name: 'holds',
		type: 'options',
		noDataExpression: true,
		options: [
			{ name: 'One Event', value: 'one' },
			{
				name: 'A List of Events',
				value: 'list',
				description: 'Each runs by itself, as the body of its item',
			},
		],
		default: 'one',
	}),
	...shownIf(
		{ ...OTHER, holds: ['list'] },
		{
			displayName: 'List Field',
			name: 'listField',
			type: 'string',
			noDataExpression: true,
			default: '',
			placeholder: 'e.g. events',
			hint: 'Leave it empty if the body itself is the list',
			description:
				'The field of the body that holds the list. For one inside another, type both, as in data.events.',
		},
	),
];

const handshakeFields: INodeProperties[] = [
	...shownIf(OTHER, {
		displayName: 'Handshake',
		name: 'handshake',
		type: 'options',
		noDataExpression: true,
		options: [
			{ name: 'None', value: 'none' },
			{
				name: 'Answer a GET or HEAD Request',
				value: 'ping',
				description: 'The sender only sees whether the URL exists',
			},
			{
				name: 'Send Back a Body Field',
				value: 'body',
				description: 'Such as {"challenge": "abc"}',
			},
			{ name: 'Send Back a Header', value: 'header', description: 'Such as X-Hook-Secret: abc' },
			{
				name: 'Send Back a Query Parameter',
				value: 'query',
				description: 'Such as ?validationToken=abc',
			},
		],
		default: 'none',
		description:
			'How the sender tries the URL out before it sends events. That request starts no execution.',
	}),
	...Object.entries({
		body: ['Field to Send Back', 'challenge'],
		header: ['Header to Send Back', 'X-Hook-Secret'],
		query: ['Parameter to Send Back', 'validationToken'],
	}).map(([from, [displayName, example]]): INodeProperties => ({
		displayName,
		name: `${from}ToSendBack`,
		type: 'string',
		noDataExpression: true,
		default: '',
		required: true,
		placeholder: `e.g. ${example}`,
		displayOptions: { show: { ...OTHER, handshake: [from] } },
	})),
	...shownIf(
		{ ...OTHER, handshake: ['body', 'query'] },
		{
			displayName: 'Send It Back As',
			name: 'sendBackAs',
			type: 'options',
			noDataExpression: true,
			options: [
				{ name: 'Plain Text', value: 'text', description: 'Only the value' },
				{
					name: 'JSON',
					value: 'json',
					description: 'Under the same name, such as {"challenge": "abc"}',
				},
			],
			default: 'text',
		},
	),
];

export const otherSenderFields: INodeProperties[] = [
	...shownIf(OTHER, {
		displayName: 'HTTP Method',
		name: 'httpMethod',
		type: 'options',
		noDataExpression: true,
		options: ['DELETE', 'GET', 'PATCH', 'POST', 'PUT'].map((name) => ({ name, value: name })),
		default: 'POST',
	}),
	...batchFields,
	...identityFields,
	...checkFields,
	...handshakeFields,
];
