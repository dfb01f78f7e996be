// The signatures that need more than their parts.

import { createPublicKey, hash, verify, type BinaryLike, type KeyObject } from 'node:crypto';
import { parse as parseQuery, stringify as toQuery } from 'node:querystring';

import { isSameSecret } from '../secrets';
import { isForm } from './body';
import type { WebhookRequest } from './request';
import {
	headerReader,
	hmac,
	hmacSignature,
	signedBy,
	type Signature,
	type SignatureParts,
} from './signatures';

export const HOUR_MS = 3_600_000;
/** Its fields are sorted before anything is known of who sent it, which takes long for a large one. */
const LARGEST_TWILIO_FORM_BYTES = 256 * 1024;

function publicKeyIf(input: Parameters<typeof createPublicKey>[0]): KeyObject | undefined {
	try {
		return createPublicKey(input);
	} catch {
		return undefined;
	}
}

/** Signed with a private key. The secret is the public one. */
function publicKeySignature(
	parts: SignatureParts,
	keyOf: (secret: string) => KeyObject | undefined,
): Signature {
	return signedBy(parts, (secret, text, given) => {
		const key = keyOf(secret);
		if (!key) return false;
		const signed = Buffer.concat(text.map((part) => Buffer.from(part)));
		return given.some((one) =>
			verify(parts.algorithm, signed, key, Buffer.from(one, parts.encoding)),
		);
	});
}

export function sendGridKeyOf(secret: string): KeyObject | undefined {
	const der = Buffer.from(secret.replace(/-----[A-Z ]+-----/g, ''), 'base64');
	const key = publicKeyIf({ key: der, format: 'der', type: 'spki' });
	return key?.asymmetricKeyType === 'ec' ? key : undefined;
}

export const sendGrid = publicKeySignature(
	{
		header: 'X-Twilio-Email-Event-Webhook-Signature',
		encoding: 'base64',
		algorithm: 'sha256',
		signedText: '{time}{body}',
		time: { header: 'X-Twilio-Email-Event-Webhook-Timestamp' },
		toleranceMs: 25 * HOUR_MS,
	},
	sendGridKeyOf,
);

const STANDARD: SignatureParts = {
	header: 'Webhook-Signature|Svix-Signature',
	prefix: 'v1,',
	encoding: 'base64',
	signedText: '{header:Webhook-Id|Svix-Id}.{time}.{body}',
	time: { header: 'Webhook-Timestamp|Svix-Timestamp' },
};

/** Most senders decode their secret, and some sign with its text. Supabase shows it after "v1,". */
export function standardKeysOf(secret: string): BinaryLike[] {
	const text = secret.replace(/^v1a?,/, '');
	// Anybody may know a public key, and could make an HMAC with it.
	if (text.startsWith('whpk_')) return [];
	const encoded = text.replace(/^whsec_/, '');
	// Decoding skips other characters, and what is left could be short enough to guess.
	return /^[\w+/-]{22,}=*$/.test(encoded) ? [Buffer.from(encoded, 'base64'), text] : [text];
}

export function standardPublicKeyOf(secret: string): KeyObject | undefined {
	const [, encoded] = /^(?:v1a?,)?whpk_(.*)/.exec(secret) ?? [];
	if (!encoded) return undefined;
	const x = Buffer.from(encoded, 'base64').toString('base64url');
	return publicKeyIf({ key: { kty: 'OKP', crv: 'Ed25519', x }, format: 'jwk' });
}

/** The key of a secret's that the request was signed with, unless it is a public one. */
export function standardKeyFor(request: WebhookRequest, secret: string): BinaryLike | undefined {
	return standardKeysOf(secret).find((key) =>
		hmacSignature(STANDARD, () => [key]).secretOf(request, [secret]),
	);
}

const standardHmac = hmacSignature(STANDARD, standardKeysOf);
const standardEd25519 = publicKeySignature({ ...STANDARD, prefix: 'v1a,' }, standardPublicKeyOf);

export const standardWebhooks: Signature = {
	...standardHmac,
	secretOf: (request, secrets) =>
		standardHmac.secretOf(request, secrets) ?? standardEd25519.secretOf(request, secrets),
};

const hubSpotHmac = hmacSignature({
	header: 'X-HubSpot-Signature-v3',
	encoding: 'base64',
	signedText: '{method}{url}{body}{time}',
	time: { header: 'X-HubSpot-Request-Timestamp' },
	toleranceMs: 25 * HOUR_MS,
});

export const hubSpot: Signature = {
	...hubSpotHmac,
	secretOf(request, secrets) {
		// HubSpot decodes the escapes of :/?@!$'()*,; and no others.
		const url = request.url.replace(/%(3A|2F|3F|40|21|24|27|28|29|2A|2C|3B)/gi, decodeURIComponent);
		return hubSpotHmac.secretOf({ ...request, url }, secrets);
	},
};

/** What Twilio signs after the URL. Gives nothing for a body that its signature would not cover. */
function twilioFields(request: WebhookRequest): string | undefined {
	const { bytes, query } = request;
	if (query.bodySHA256 !== undefined)
		return query.bodySHA256 === hash('sha256', bytes) ? '' : undefined;
	if (bytes.length > (isForm(request) ? LARGEST_TWILIO_FORM_BYTES : 0)) return undefined;
	const fields = parseQuery(bytes.toString(), '&', '=', { maxKeys: 0 });
	return Object.keys(fields)
		.sort()
		.flatMap((name) => [...new Set([fields[name]].flat())].sort().map((value) => name + value))
		.join('');
}

/** Twilio's products differ in whether they sign the port, and in what they escape in the query. */
function twilioUrls(url: string): string[] {
	const { protocol, hostname, port, search } = new URL(url);
	const [, path, query] = /^\w+:\/\/[^/]*([^?]*)(.*)/.exec(url)!;
	const queries = new Set([query, search, search && `?${toQuery(parseQuery(search.slice(1)))}`]);
	return [hostname, `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`].flatMap((host) =>
		[...queries].map((each) => `${protocol}//${host}${path}${each}`),
	);
}

const twilioHeader = headerReader('X-Twilio-Signature');
const twilioSettings = headerReader('X-Twilio-Webhooks-Signature-Settings');

export const twilio: Signature = {
	header: 'X-Twilio-Signature',
	coversUrl: true,
	isOn: (request) => twilioHeader(request) !== '',
	secretOf(request, secrets) {
		const fields = twilioFields(request);
		if (fields === undefined) return undefined;
		const algorithm = /algorithm=HMAC_SHA256/i.test(twilioSettings(request)) ? 'sha256' : 'sha1';
		const urls = twilioUrls(request.url);
		return secrets.find((secret) =>
			urls.some((url) =>
				isSameSecret(
					twilioHeader(request),
					hmac(secret, [url, fields], algorithm).toString('base64'),
				),
			),
		);
	},
};
