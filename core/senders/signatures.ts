// Signatures, as their parts describe them. Every one is checked against the bytes as they were sent.

import { createHmac, type BinaryLike } from 'node:crypto';

import { momentIn } from '../moment';
import { isSameSecret } from '../secrets';
import { jsonIn, valueAt } from './body';
import type { WebhookRequest } from './request';
import type { RefusalReason } from './requestCounts';
import { compileSignedText } from './signedText';

/** For a sender that signs each retry afresh. */
export const FIVE_MINUTES_MS = 300_000;
/** A sender lists one for each of its secrets. Without a limit, one header could ask for thousands of checks. */
const MOST_SIGNATURES = 10;

export interface Signature {
	/** The name of the header that holds it, if any does. */
	header?: string;
	/** The name of the body's field that holds the secret itself, if any does. */
	field?: string;
	isOn: (request: WebhookRequest) => boolean;
	/** The one of these secrets that the request was signed with. */
	secretOf: (request: WebhookRequest, secrets: string[]) => string | undefined;
	/** Whether the address that was called is signed too. */
	coversUrl?: boolean;
	/** When it was signed, and how far from now that may be. */
	time?: { read: (request: WebhookRequest) => string; toleranceMs: number };
}

/** A header of its own, what stands before it in the signature's header, or a field of the body. */
export type TimePlace = { header: string } | { prefix: string } | { field: string };

/** Where a header is named, "One|Other" stands for the first that the request has. */
export interface SignatureParts {
	header: string;
	/** What stands before the signature, or before each in a list such as "t=1700000000,v1=ab12,v1=cd34". */
	prefix?: string;
	encoding: 'hex' | 'base64';
	algorithm?: string;
	/** Such as "{time}.{body}". Without it, the body is signed. */
	signedText?: string;
	time?: TimePlace;
	toleranceMs?: number;
}

/** Says why a request is refused, or gives the secret that it was signed with. */
export function verify(
	{ isOn, secretOf, time }: Signature,
	request: WebhookRequest,
	{ secrets, toleranceMs }: { secrets: string[]; toleranceMs?: number },
): { refusal: RefusalReason } | { secret: string } {
	if (!isOn(request)) return { refusal: 'no_signature' };
	const secret = secretOf(request, secrets);
	if (secret === undefined) return { refusal: 'wrong_signature' };
	if (!time) return { secret };
	const ageMs = Date.now() - (momentIn(time.read(request), 'utc') ?? NaN);
	return Math.abs(ageMs) <= (toleranceMs ?? time.toleranceMs) ? { secret } : { refusal: 'stale' };
}

export function hmac(key: BinaryLike, parts: BinaryLike[], algorithm = 'sha256'): Buffer {
	return parts.reduce((mac, part) => mac.update(part), createHmac(algorithm, key)).digest();
}

/** Gives '' for a request without it. */
export function headerReader(names: string): (request: WebhookRequest) => string {
	const all = names.toLowerCase().split('|');
	return ({ headers }) => String(all.map((name) => headers[name]).find(Boolean) ?? '');
}

/** Reads what follows each occurrence of a prefix in a header. */
function listReader(header: string, prefix = ''): (request: WebhookRequest) => string[] {
	const read = headerReader(header);
	// A prefix as the user typed it has lost any space at its end.
	const entry = new RegExp(
		`(?:^|[ ,;])${prefix.replace(/\W/g, '\\$&')}${prefix && ' ?'}([^ ,;]+)`,
		'g',
	);
	return (request) =>
		[...read(request).matchAll(entry)].slice(0, MOST_SIGNATURES).map(([, value]) => value);
}

function timeReader(header: string, place: TimePlace): (request: WebhookRequest) => string {
	if ('header' in place) return headerReader(place.header);
	if ('field' in place)
		return ({ bytes }) => String(valueAt(jsonIn(bytes.toString()), place.field));
	const read = listReader(header, place.prefix);
	return (request) => read(request)[0] ?? '';
}

/** `fits` says whether the holder of a secret has given the text one of the signatures. */
export function signedBy(
	{ header, prefix, signedText = '{body}', time, toleranceMs = FIVE_MINUTES_MS }: SignatureParts,
	fits: (secret: string, text: Array<string | Buffer>, given: string[]) => boolean,
): Signature {
	const [readHeader, readSignatures] = [headerReader(header), listReader(header, prefix)];
	const readTime = time && timeReader(header, time);
	const textOf = compileSignedText(signedText);
	return {
		header: header.split('|')[0],
		isOn: (request) => readHeader(request) !== '',
		secretOf(request, secrets) {
			const text = textOf(request, () => readTime?.(request) ?? '');
			const given = readSignatures(request);
			return secrets.find((secret) => fits(secret, text, given));
		},
		coversUrl: /\{\s*url/i.test(signedText),
		time: readTime && { read: readTime, toleranceMs },
	};
}

/** `keysOf` gives the keys that a secret may stand for. */
export function hmacSignature(
	parts: SignatureParts,
	keysOf = (secret: string): BinaryLike[] => [secret],
): Signature {
	const { algorithm, encoding } = parts;
	return signedBy(parts, (secret, text, given) =>
		keysOf(secret).some((key) => {
			const right = hmac(key, text, algorithm).toString(encoding);
			return given.some((one) => isSameSecret(encoding === 'hex' ? one.toLowerCase() : one, right));
		}),
	);
}

export function headerToken(header: string): Signature {
	const read = headerReader(header);
	return {
		header,
		isOn: (request) => read(request) !== '',
		secretOf: (request, secrets) =>
			secrets.find((secret) =>
				[secret, `Bearer ${secret}`].some((right) => isSameSecret(read(request), right)),
			),
	};
}

/** The secret itself, in a field of a JSON body or of every entry of its `list`. */
export function bodyToken(field: string, list?: string): Signature {
	return {
		field,
		isOn: ({ bytes }) => bytes.includes(`"${field}"`),
		secretOf({ bytes }, secrets) {
			const body = jsonIn(bytes.toString());
			const tokens = new Set(
				[list ? valueAt(body, list) : body].flat().map((each) => valueAt(each, field)),
			);
			// A batch can mix subscriptions, and anybody can subscribe this address to events of their own.
			const isOurs = (token: unknown): boolean =>
				typeof token === 'string' && secrets.some((secret) => isSameSecret(token, secret));
			return [...tokens].every(isOurs) ? ([...tokens][0] as string | undefined) : undefined;
		},
	};
}

/** For a sender that proves itself in either way. */
export function either(one: Signature, other: Signature): Signature {
	return {
		...other,
		...one,
		isOn: (request) => one.isOn(request) || other.isOn(request),
		secretOf: (request, secrets) =>
			one.secretOf(request, secrets) ?? other.secretOf(request, secrets),
		// A token has no time, and is no less replayable than an old signature.
		time: undefined,
	};
}
