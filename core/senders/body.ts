import { compareNumber, isNumber } from 'lossless-json';

import type { Fields } from '../keys/canonical';
import { excessOf, MAX_DEPTH } from '../limits';
import type { File } from '../payloads';
import { decode, parseForm, parseMultipart } from './decoding';
import type { Delivery } from './request';

export interface Body {
	value: unknown;
	files: Map<string, File>;
	/** Why it could not be parsed. Its content is then kept as text, or as a file. */
	fault?: string;
}

const FORM = 'application/x-www-form-urlencoded';
const TEXT = /^text\/|[/+](xml|x-ndjson|jwt|graphql)$/;
const JSON_TYPE = /^application\/(.+\+)?json$/;
const BEGINS_AS_JSON = /^\s*[{[]/;
const MAY_HAVE_LARGE_NUMBER = /(?:^|[:,[])\s*-?(?:\d{16}|[\d.]{17}|[\d.]+e[+-]?\d{3})/i;
/** An escape, a quote, or a number as long as 1e400, with the colon that would make it a field's name. */
const TOKENS = /\\.|"|-?\d[\d.eE+-]{4,}(?:\s*:)?/g;

export function mediaTypeOf({ headers }: Delivery): string {
	return (headers['content-type'] ?? '').split(';')[0].trim().toLowerCase();
}

export function isForm(delivery: Delivery): boolean {
	return mediaTypeOf(delivery) === FORM;
}

export function isMultipart(delivery: Delivery): boolean {
	return mediaTypeOf(delivery) === 'multipart/form-data';
}

function charsetOf({ headers }: Delivery): string | undefined {
	return /charset="?([\w-]+)/i.exec(headers['content-type'] ?? '')?.[1];
}

/** A number that JavaScript would round becomes text, with every digit. So does one beyond its range. */
export function parseJson(text: string): unknown {
	return JSON.parse(MAY_HAVE_LARGE_NUMBER.test(text) ? quoteRoundedNumbers(text) : text);
}

/** Leaves the parsing to `JSON.parse`, since a parser in JavaScript takes many times the memory. */
function quoteRoundedNumbers(text: string): string {
	const parts: string[] = [];
	let [copiedTo, isInString] = [0, false];
	for (const { 0: token, index } of text.matchAll(TOKENS)) {
		if (token === '"') isInString = !isInString;
		if (isInString || !isNumber(token) || !isRounded(token)) continue;
		parts.push(text.slice(copiedTo, index), token);
		copiedTo = index + token.length;
	}
	return [...parts, text.slice(copiedTo)].join('"');
}

function isRounded(digits: string): boolean {
	const number = Number(digits);
	const isUnsafe = Math.abs(number) > Number.MAX_SAFE_INTEGER && /^-?\d{16}/.test(digits);
	return isUnsafe || !Number.isFinite(number) || compareNumber(digits, String(number)) !== 0;
}

/** Gives nothing for what is not JSON text. */
export function jsonIn(text: unknown): unknown {
	try {
		return typeof text === 'string' ? parseJson(text) : undefined;
	} catch {
		return undefined;
	}
}

/** The value at a path such as "entry.0.id". Senders spell their fields exactly, so letter case counts. */
export function valueAt(body: unknown, path: string): unknown {
	return path.split('.').reduce((parent, name) => (parent as Fields | undefined)?.[name], body);
}

/** The object or list in a text that was not called JSON, if it holds one that an item can take. */
export function structureIn(text: unknown): object | undefined {
	const json = typeof text === 'string' && BEGINS_AS_JSON.test(text) ? jsonIn(text) : undefined;
	return json && !excessOf([json], Infinity) ? json : undefined;
}

/** Never throws and drops nothing: what is neither JSON, a form nor text is the file "data". */
export function parseBody(delivery: Delivery): Body {
	const { bytes, headers } = delivery;
	const type = mediaTypeOf(delivery);
	const asFile = (fault?: string): Body => ({
		value: {},
		files: new Map([['data', { content: bytes, about: { mimeType: type || undefined } }]]),
		fault,
	});
	if (bytes.length === 0) return { value: {}, files: new Map() };
	const isText = type === '' || type === FORM || JSON_TYPE.test(type) || TEXT.test(type);
	try {
		if (isMultipart(delivery))
			return parseMultipart(bytes, headers['content-type']!, charsetOf(delivery));
		return isText ? { ...parseText(delivery, type), files: new Map() } : asFile();
	} catch (error) {
		const isUndecodable = String((error as { code?: string }).code).startsWith('ERR_ENCODING');
		if (!isUndecodable) return asFile('The body is not a valid form');
		return asFile(
			type &&
				'The body is not text in the character set that it names, or in UTF-8 if it names none',
		);
	}
}

function parseText(delivery: Delivery, type: string): Omit<Body, 'files'> {
	const [{ bytes }, charset] = [delivery, charsetOf(delivery)];
	// Tools such as curl call any body a form.
	if (type === FORM && !BEGINS_AS_JSON.test(bytes.toString('latin1', 0, 1024)))
		return { value: parseForm(bytes, charset) };
	const text = decode(bytes, charset);
	if (TEXT.test(type)) return { value: text };
	const json = jsonIn(text);
	if (json === undefined) {
		const fault = JSON_TYPE.test(type) ? 'The body is not valid JSON' : undefined;
		return { value: type === FORM ? parseForm(bytes, charset) : text, fault };
	}
	// One level less, because the body lies inside an item.
	return excessOf([json], Infinity)
		? { value: text, fault: `The body is nested more than ${MAX_DEPTH - 1} levels deep` }
		: { value: json };
}
