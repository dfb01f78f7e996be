// Senders of messages and calls.

import { isFields } from '../../keys/canonical';
import { fieldAt } from '../../keys/fields';
import { splitAt, splitMessenger, splitWhatsApp } from '../batches';
import { valueAt } from '../body';
import { evolutionId, messengerEvent, messengerId, slackId } from '../eventIds';
import * as handshakes from '../handshakes';
import { HOUR_MS, sendGrid, sendGridKeyOf, twilio } from '../ownSignatures';
import {
	hubSignature,
	inBody,
	inHeaders,
	inPayload,
	typeFrom,
	type EventItem,
	type Sender,
} from '../sender';
import { bodyToken, either, headerToken, hmacSignature } from '../signatures';
import { EVENT_LISTS, whatsAppIds } from '../whatsApp';

/** Slack's settings name a subscription such as "message.channels", and its events say "channel". */
function slackSubscription({ body }: EventItem): unknown {
	const kind = valueAt(body, 'event.channel_type');
	return kind === 'channel' || kind === 'group' ? `${kind}s` : kind;
}

function whatsAppType({ body }: EventItem): unknown {
	const change = valueAt(body, 'entry.0.changes.0');
	const value = valueAt(change, 'value');
	return EVENT_LISTS.find((name) => valueAt(value, name)) ?? valueAt(change, 'field');
}

function messengerType({ body }: EventItem): unknown {
	const event = messengerEvent(body);
	if (!isFields(event)) return valueAt(body, 'entry.0.changes.0.field');
	if (valueAt(event, 'message.is_echo')) return 'echo';
	const others = ['sender', 'recipient', 'timestamp'];
	return ['message', 'postback', ...Object.keys(event)].find(
		(name) => event[name] && !others.includes(name),
	);
}

/** What Meta's settings call each type. */
const MESSENGER_SUBSCRIPTIONS = new Map([
	['message', ['messages']],
	['echo', ['message_echoes']],
	['delivery', ['message_deliveries']],
	['read', ['message_reads', 'messaging_seen']],
]);

const META = {
	setUp: 'Make up a Verify Token in the credential too, and give Meta the same.',
	secretIs: "the Meta app's secret",
	isApiKey: /^(EAA|IGAA)\w{60}/,
	signature: hubSignature(),
	usesGet: true,
	unsignedHandshake: handshakes.metaSubscription,
};

const inTwilioFields =
	(...names: string[]) =>
	(event: EventItem): unknown =>
		inBody(...names)(event) ?? inBody(...names)({ body: event.query });

export const CHAT = {
	chatwoot: {
		name: 'Chatwoot',
		secretIs: 'the secret that Chatwoot shows for the webhook or the agent bot',
		afterFailures: 'Chatwoot may not send a failed event again.',
		signature: hmacSignature({
			header: 'X-Chatwoot-Signature',
			prefix: 'sha256=',
			encoding: 'hex',
			signedText: '{time}.{body}',
			time: { header: 'X-Chatwoot-Timestamp' },
		}),
		eventId: inHeaders('x-chatwoot-delivery'),
		isUnique: (event) => inBody('id')(event) && /_created$/.test(String(inBody('event')(event))),
		eventType: typeFrom(inBody('event')),
		exampleTypes: 'message_created, conversation_*',
		givesUp: true,
	},
	evolution: {
		name: 'Evolution API',
		secretIs: 'one that you make up and have Evolution send in the header X-Evolution-Secret',
		setUp:
			'If its events hold an "apikey", that can be the Secret instead. Leave "Webhook by Events" off.',
		afterFailures: 'Evolution tries ten times in about 25 minutes, but not after a wrong secret.',
		signature: either(headerToken('X-Evolution-Secret'), bodyToken('apikey')),
		eventId: evolutionId,
		isUnique: (event) => !evolutionId(event) && inBody('date_time')(event),
		eventType: typeFrom(inBody('event')),
		otherNames: (type) => [type.replace(/[.-]/g, '_')],
		exampleTypes: 'messages.upsert, connection.update',
	},
	line: {
		name: 'LINE',
		secretIs: 'the channel secret',
		afterFailures: 'LINE sends a failed event again only if you turn on "Webhook redelivery".',
		signature: hmacSignature({ header: 'X-Line-Signature', encoding: 'base64' }),
		split: splitAt('events'),
		emptyList: 'events',
		eventId: inBody('events.0.webhookEventId'),
		eventType: typeFrom(inBody('events.0.type'), inBody('events.0.message.type')),
		exampleTypes: 'message.text, follow',
		givesUp: true,
	},
	messenger: {
		...META,
		name: 'Messenger and Instagram',
		afterFailures:
			'After an hour of failures Meta switches the webhook off, and you must subscribe again.',
		split: splitMessenger,
		eventId: messengerId,
		eventType: typeFrom(messengerType),
		otherNames: (type) =>
			MESSENGER_SUBSCRIPTIONS.get(type) ?? [`${type}s`, `message_${type}s`, `messaging_${type}s`],
		exampleTypes: 'messages, messaging_postbacks',
	},
	sendgrid: {
		name: 'SendGrid',
		covers: 'The Event Webhook',
		secretIs: 'the verification key that SendGrid shows once you turn on "Signature Verification"',
		isApiKey: /^SG\./,
		isSecret: (text) => sendGridKeyOf(text) !== undefined,
		takesPublicKey: true,
		afterFailures: 'SendGrid tries again for 24 hours.',
		signature: sendGrid,
		split: splitAt(''),
		// It fills a batch up to 768 KB.
		mostEvents: 10_000,
		eventId: inBody('0.sg_event_id'),
		eventType: typeFrom(inBody('0.event')),
		exampleTypes: 'bounce, spamreport',
	},
	slack: {
		name: 'Slack',
		isApiKey: /^(xox[bp]|xapp)-/,
		secretIs: "the app's signing secret",
		afterFailures:
			"Slack tries an event three more times, and a command or a button never. It switches a busy app's events off when nearly all fail for an hour.",
		signature: hmacSignature({
			header: 'X-Slack-Signature',
			prefix: 'v0=',
			encoding: 'hex',
			signedText: 'v0:{time}:{body}',
			time: { header: 'X-Slack-Request-Timestamp' },
			toleranceMs: 25 * HOUR_MS,
		}),
		unsignedHandshake: handshakes.slackSslCheck,
		handshake: handshakes.slackChallenge,
		eventId: slackId,
		needs: '"event_id" or "trigger_id" field',
		eventType: typeFrom(inPayload('event.type', 'command', 'type'), slackSubscription),
		exampleTypes: 'app_mention, /deploy, block_actions',
		// Slack would show any text to the user who typed a command.
		answer: { status: 200 },
	},
	telegram: {
		name: 'Telegram',
		isApiKey: /^\d+:/,
		secretIs: 'the "secret_token" that you gave to setWebhook',
		isSecret: (text) => /^[\w-]{1,256}$/.test(text),
		afterFailures: 'Telegram keeps trying an update for up to 24 hours.',
		signature: headerToken('X-Telegram-Bot-Api-Secret-Token'),
		eventId: ({ body }) => fieldAt(body, 'update_id'),
		needs: '"update_id" field',
		eventType: ({ body }) => [
			isFields(body) ? Object.keys(body).find((name) => name !== 'update_id') : undefined,
		],
		exampleTypes: 'message, callback_query',
	},
	twilio: {
		name: 'Twilio',
		secretIs: "the account's auth token",
		isApiKey: /^(AC|SK)[\da-f]{32}$/,
		afterFailures:
			'Twilio does not try again after an error, unless you add #rc=3&rp=ct,rt,5xx to the URL that you give it.',
		signature: twilio,
		usesGet: true,
		eventId: inHeaders('i-twilio-idempotency-token'),
		// A call can report the same status twice, but a message is received once.
		isUnique: (event) => inBody('MessageSid')(event) && inBody('SmsStatus')(event) === 'received',
		eventType: typeFrom(inTwilioFields('EventType', 'MessageStatus', 'CallStatus', 'SmsStatus')),
		exampleTypes: 'received, delivered',
		answer: { status: 200, headers: { 'Content-Type': 'text/xml' }, body: '<Response/>' },
		givesUp: true,
	},
	whatsapp: {
		...META,
		name: 'WhatsApp',
		afterFailures: 'Meta tries again for 7 days.',
		split: splitWhatsApp,
		eventId: ({ body }) => whatsAppIds(body)[0],
		// What has no ID has its time.
		isUnique: ({ body }) => whatsAppIds(body).length === 0,
		needs: 'message, status or call with an "id"',
		countEvents: (body) => whatsAppIds(body).length,
		eventType: typeFrom(whatsAppType),
		exampleTypes: 'messages, statuses',
	},
	zoom: {
		name: 'Zoom',
		secretIs: "the app's secret token",
		afterFailures:
			'Zoom tries three more times in 85 minutes. It checks the address every 72 hours, and switches the webhook off if that keeps failing.',
		signature: hmacSignature({
			header: 'X-Zm-Signature',
			prefix: 'v0=',
			encoding: 'hex',
			signedText: 'v0:{header:X-Zm-Request-Timestamp}:{body}',
		}),
		handshake: handshakes.zoomValidation,
		isUnique: inBody('event_ts'),
		eventType: typeFrom(inBody('event')),
		exampleTypes: 'meeting.ended, recording.*',
	},
} satisfies Record<string, Sender>;
