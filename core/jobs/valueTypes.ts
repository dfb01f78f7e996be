// JSON turns a date into text and a buffer into a list. A note of each lets them come back as they were.

import { types } from 'node:util';

import { DateTime } from 'luxon';

import type { Fields } from '../keys/canonical';
import { isPlain, valueAt, type Path } from '../redaction/redact';

type Type = [name: keyof typeof REVIVERS, detail?: string];

/** Where a value is, and what its JSON does not tell. This is a stored format. */
export type TypeNote = [Path, ...Type];

const REVIVERS = {
	bigint: (_json: unknown, digits: string) => BigInt(digits),
	number: (_json: unknown, name: string) => Number(name),
	date: (text: string | null) => new Date(text ?? NaN),
	buffer: ({ data }: { data: number[] }) => Buffer.from(data),
	luxon: (text: string, zone: string) => DateTime.fromISO(text, { zone }),
};

function typeOf(value: unknown): Type | undefined {
	if (typeof value === 'bigint') return ['bigint', String(value)];
	if (typeof value === 'number' && !Number.isFinite(value)) return ['number', String(value)];
	if (types.isDate(value)) return ['date'];
	if (Buffer.isBuffer(value)) return ['buffer'];
	if (DateTime.isDateTime(value) && value.isValid) return ['luxon', value.zoneName!];
	return undefined;
}

export function typeNotesOf(root: object): TypeNote[] {
	const notes: TypeNote[] = [];
	const path: Path = [];
	const ancestors = new Set<unknown>();
	function visit(value: unknown): void {
		const type = typeOf(value);
		if (type) notes.push([[...path], ...type]);
		if (!isPlain(value) || ancestors.has(value)) return;
		ancestors.add(value);
		for (const name of Object.keys(value)) {
			path.push(name);
			visit(value[name]);
			path.pop();
		}
		ancestors.delete(value);
	}
	visit(root);
	return notes;
}

/** Changes the value, which has been through JSON since the notes were made. */
export function restoreTypes(root: object, notes: TypeNote[]): void {
	for (const [path, name, detail] of notes) {
		const [parent, field] = [valueAt(root, path.slice(0, -1)) as Fields, path.at(-1)!];
		parent[field] = REVIVERS[name](parent[field] as never, detail!);
	}
}
