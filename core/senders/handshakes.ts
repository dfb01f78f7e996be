// The requests by which senders try an address out. They are answered, and become no job.

import { parse as parseQuery } from 'node:querystring';

import { isFields } from '../keys/canonical';
import { isSameSecret } from '../secrets';
import { isForm, jsonIn, valueAt } from './body';
import { standardKeyFor } from './ownSignatures';
import type { Answer, WebhookRequest } from './request';
import { hmac } from './signatures';

/** Anybody can send a handshake that is not signed, so a large body is not even parsed. */
const MOST_BYTES = 4096;

/** Comes before the signature is checked. `verifyTokens` are what the user gave the sender for it. */
export type UnsignedHandshake = (
	request: WebhookRequest,
	verifyTokens: string[],
) => Answer | undefined;

export type Handshake = (request: WebhookRequest, secret: string) => Answer | undefined;

const OK = { status: 200 };

function fieldsIn(request: WebhookRequest): unknown {
	const text = request.bytes.length > MOST_BYTES ? '' : request.bytes.toString();
	return jsonIn(text) ?? (isForm(request) ? { ...parseQuery(text) } : undefined);
}

/** Where the sender puts a value that it wants back, and whether as JSON under the same name. */
export interface EchoParts {
	from: 'query' | 'body' | 'header';
	name: string;
	asJson?: boolean;
}

const MOST_HANDSHAKE_FIELDS = 5;

/** An event can have a field or a header of the same name, and would be lost if it were taken for a handshake. */
function challengeIn(request: WebhookRequest, { from, name }: EchoParts): unknown {
	const body = request.bytes.length === 0 ? {} : fieldsIn(request);
	if (!isFields(body)) return undefined;
	const fields = Object.entries(body).filter(
		([, value]) => !(Array.isArray(value) && value.length === 0),
	);
	if (from === 'body') {
		const isEvent =
			fields.length > MOST_HANDSHAKE_FIELDS ||
			fields.some(
				([each, value]) =>
					// Twitch, for one, says which subscription it is trying out.
					![name.split('.')[0], 'subscription'].includes(each) &&
					(/^(event_?)?id$/i.test(each) || isFields(value) || Array.isArray(value)),
			);
		return isEvent ? undefined : valueAt(body, name);
	}
	if (fields.length > 0) return undefined;
	return from === 'query' ? request.query[name] : request.headers[name.toLowerCase()];
}

/** Sends back only what it was given, so it needs no signature. */
export function echo(parts: EchoParts): UnsignedHandshake {
	const { from, name, asJson } = parts;
	return (request) => {
		const challenge = challengeIn(request, parts);
		if (typeof challenge !== 'string' && typeof challenge !== 'number') return undefined;
		if (from === 'header') return { status: 200, headers: { [name]: String(challenge) } };
		return {
			status: 200,
			body: asJson ? { [name.split('.').at(-1)!]: challenge } : String(challenge),
		};
	};
}

/** A batch with no events, by which senders such as LINE see that the address works. */
export function isEmptyBatch(request: WebhookRequest, path: string): boolean {
	const body = fieldsIn(request);
	// Another of its lists may hold events of another kind.
	return Array.isArray(path === '' ? body : valueAt(body, path)) && !hasEntries(body);
}

function hasEntries(value: unknown): boolean {
	if (Array.isArray(value)) return value.length > 0;
	return isFields(value) && Object.values(value).some(hasEntries);
}

export const slackSslCheck: UnsignedHandshake = (request) =>
	isForm(request) && valueAt(fieldsIn(request), 'ssl_check') === '1' ? OK : undefined;

export const wooCommercePing: UnsignedHandshake = ({ bytes }) =>
	bytes.length < MOST_BYTES && /^webhook_id=\d+$/.test(bytes.toString()) ? OK : undefined;

export const metaSubscription: UnsignedHandshake = ({ method, query }, verifyTokens) => {
	if (method !== 'GET') return undefined;
	const [token, challenge] = [query['hub.verify_token'], query['hub.challenge']];
	const isOurs =
		query['hub.mode'] === 'subscribe' &&
		typeof token === 'string' &&
		verifyTokens.some((each) => isSameSecret(each, token.trim()));
	return isOurs && typeof challenge === 'string'
		? { status: 200, body: challenge }
		: { status: 401, body: 'The verify token is not the one in the credential' };
};

export const slackChallenge: Handshake = (request) => {
	const body = fieldsIn(request);
	if (valueAt(body, 'type') !== 'url_verification') return undefined;
	return { status: 200, body: { challenge: valueAt(body, 'challenge') } };
};

export const gitHubPing: Handshake = ({ headers }) =>
	headers['x-github-event'] === 'ping' ? OK : undefined;

/** Only after verifying, because the answer would otherwise sign any text for anybody. */
export const zoomValidation: Handshake = (request, secret) => {
	const body = fieldsIn(request);
	const plainToken = valueAt(body, 'payload.plainToken');
	if (valueAt(body, 'event') !== 'endpoint.url_validation' || typeof plainToken !== 'string')
		return undefined;
	const encryptedToken = hmac(secret, [plainToken]).toString('hex');
	return { status: 200, body: { plainToken, encryptedToken } };
};

export const standardChallenge: Handshake = (request, secret) => {
	const challenge = request.headers['webhook-challenge'];
	if (challenge === undefined) return undefined;
	const key = standardKeyFor(request, secret);
	if (!key) return OK;
	const proof = hmac(hmac(key, ['wev-v1']), [challenge]).toString('base64');
	return { status: 200, headers: { 'webhook-challenge-response': `v1,${proof}` } };
};

/** Notion's first request brings the secret. It is signed with that, which proves nothing. */
export function notionTokenIn(request: WebhookRequest): string | undefined {
	const token = valueAt(fieldsIn(request), 'verification_token');
	return typeof token === 'string' && /^[!-~]{1,200}$/.test(token) ? token : undefined;
}
