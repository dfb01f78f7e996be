import { configure } from 'safe-stable-stringify';

import { excessOf, tooDeep } from '../limits';
import {
	redactionsIn,
	withoutSecrets,
	withSecretsApart,
	type File,
	type Payload,
} from '../payloads';
import { redactItem, restore } from '../redaction/redact';
import type { Job } from './store';
import { restoreTypes, typeNotesOf, type TypeNote } from './valueTypes';

/** An item with its files, as a job carries it. */
export interface JobPayload {
	json: Record<string, unknown>;
	files: Map<string, File>;
	/** Those that the item may have besides what its request's headers and query give away. */
	secrets?: string[];
	/** For a job of Durable Run: the execution up to that node. */
	before?: object;
}

interface Stored {
	json: JobPayload['json'];
	files?: Array<{ name: string; about: File['about']; base64: string }>;
	/** Set if `json` has the item and `before` side by side, so that both are kept without their secrets. */
	hasBefore?: true;
	/** Of the values in those two, since the nodes after Durable Run must get what they would without it. */
	types?: TypeNote[];
}

/**
 * Follows the item, as white space that JSON.stringify never writes. A store searches only up to it, and not at
 * all in an earlier release's payload, which lacks it. Otherwise the time that a search takes would give secrets away.
 */
const END_OF_ITEM = '\t';

/** Unlike JSON.stringify, it takes a big integer. */
const jsonOf = configure({ deterministic: false });

const sideBySide = ({ json, before }: Pick<JobPayload, 'json' | 'before'>): string =>
	`{"json":${jsonOf(json)}${END_OF_ITEM},"before":${jsonOf(before)}}`;

/** Takes any size, since that is checked where an item or a request comes in. */
export function encodePayload({ json, files, secrets, before }: JobPayload): {
	payload: Payload;
	bytes: number;
} {
	if (excessOf(json, Infinity)) throw tooDeep('The item');
	const text = before
		? withSecretsApart({ json, before }, secrets, sideBySide)
		: withSecretsApart(json, secrets);
	const item = withoutSecrets(text);
	let bytes = Buffer.byteLength(text);
	for (const { content } of files.values()) bytes += content.length;
	const stored: Stored['files'] = [...files].map(([name, { about, content }]) => ({
		name,
		about,
		base64: content.toString('base64'),
	}));
	const types = before ? typeNotesOf({ json, before }) : [];
	// Put together by hand, so that the item is serialised once.
	const rest =
		(stored.length > 0 ? `,"files":${JSON.stringify(stored)}` : '') +
		(before ? ',"hasBefore":true' : '') +
		(types.length > 0 ? `,"types":${JSON.stringify(types)}` : '');
	return { payload: `{"json":${item}${END_OF_ITEM}${rest}}${text.slice(item.length)}`, bytes };
}

/**
 * A job's item. A collecting job's is a list, with each file named for its payload's index.
 * With its secrets it is for the work, and so has its types back too.
 */
export function decodePayload(
	{ payloads, collects }: Pick<Job, 'payloads' | 'collects'>,
	{ withSecrets = false } = {},
): JobPayload {
	const parts = payloads.map((payload): Stored & Pick<JobPayload, 'before'> => {
		const { json: stored, files, hasBefore, types } = JSON.parse(withoutSecrets(payload)) as Stored;
		// An earlier release left the secrets in the item.
		const json = withSecrets ? restore(stored, redactionsIn(payload)) : redactItem(stored).redacted;
		if (types && withSecrets) restoreTypes(json, types);
		return hasBefore
			? { files, ...(json as Pick<JobPayload, 'json' | 'before'>) }
			: { files, json };
	});
	const files = parts.flatMap(({ files = [] }, index) =>
		files.map(({ name, about, base64 }): [string, File] => [
			collects ? `${name}_${index}` : name,
			{ about, content: Buffer.from(base64, 'base64') },
		]),
	);
	const json = collects ? { payloads: parts.map((part) => part.json) } : (parts[0]?.json ?? {});
	return { json, files: new Map(files), ...(parts[0]?.before && { before: parts[0].before }) };
}
