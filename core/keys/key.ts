import { digestOf } from '../ids';
import { MAX_KEY_BYTES, refuseTooLargeToDigest } from '../limits';
import { Problem, quote } from '../problem';
import { canonical, canonicalText, isBlank, isFields, type Fields } from './canonical';

const MOST_KEY_PARTS = 4;

export interface Key {
	/** What users see. Typed into Get or Forget, it names the same key. */
	text: string;
	digest: string;
}

export function toKey(keyText: string, ignoreCase: boolean): Key {
	const text = (ignoreCase ? keyText.toLowerCase() : keyText).trim().normalize('NFC');
	if (text === '') throw emptyKey('The key');
	const bytes = Buffer.byteLength(text);
	if (bytes > MAX_KEY_BYTES) {
		throw new Problem(
			'key_too_large',
			`The key is ${bytes} bytes, over the limit of 8 KiB`,
			'Use an ID as the key, or set "Key From" to "Whole Item", which takes larger items.',
		);
	}
	return { text, digest: digestOf(text) };
}

export function emptyKey(subject: string): Problem {
	return new Problem(
		'missing_key',
		`${subject} is empty or missing`,
		'Items without a key would all look like duplicates of each other. Check the field name, or filter such items out first. For a part that may be empty, give it a stand-in: {{ $json.note || "none" }}.',
	);
}

/** The text of a value that identifies something. Refuses one with a missing part. */
export function identifyingText(value: unknown, subject: string): string {
	refuseTooLargeToDigest(value, 'The key');
	const form = canonical(value);
	if (isBlank(form)) throw emptyKey(subject);
	if (Array.isArray(form)) {
		const position = form.findIndex(isBlank);
		if (position !== -1) throw emptyKey(`Part ${position + 1} of the key`);
	} else if (isFields(value) && isFields(form)) {
		const isMissing = (name: string): boolean =>
			form[name] === null && (value[name] === undefined || !isRecord(form));
		const name = Object.keys(form).find(isMissing);
		if (name !== undefined) throw emptyKey(`The part ${quote(name)} of the key`);
	}
	return canonicalText(form);
}

/** Whether an object is a whole record, which may have null fields, rather than a few parts of a key. */
function isRecord(fields: Fields): boolean {
	const values = Object.values(fields);
	return values.length > MOST_KEY_PARTS || values.some((each) => each && typeof each === 'object');
}

/** Tells whether a key came with other content. Unlike a key, it may hold rounded numbers. */
export function fingerprintOf(content: unknown): string {
	if (content === undefined) {
		throw new Problem(
			'missing_content',
			'The content to compare is missing',
			'Check the field names in "Content to Compare".',
		);
	}
	refuseTooLargeToDigest(content, 'The content');
	const asText = (_name: string, value: unknown): unknown =>
		typeof value === 'number' ? String(value) : value;
	return contentDigest(JSON.parse(JSON.stringify(content, asText)));
}

/** A digest of content of any size. */
export function contentDigest(value: unknown, ignoreCase = false): string {
	refuseTooLargeToDigest(value, 'The item');
	const text = canonicalText(canonical(value));
	return digestOf(ignoreCase ? text.toLowerCase() : text);
}
