import stringify from 'safe-stable-stringify';

import { MAX_DEPTH, tooDeep } from '../limits';
import { Problem, quote } from '../problem';

export type Canonical = string | null | Canonical[] | { [name: string]: Canonical };

export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
	return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/**
 * Gives every spelling of a value one form: each scalar becomes trimmed, composed text, and what is
 * missing becomes null.
 */
export function canonical(value: unknown, path = '', depth = 0): Canonical {
	if (typeof value === 'string') return value.trim().normalize('NFC');
	if (typeof value === 'number') return canonicalNumber(value, path);
	if (typeof value === 'boolean' || typeof value === 'bigint') return String(value);
	if (typeof value !== 'object' || value === null) return null;
	if (depth >= MAX_DEPTH) throw tooDeep('The key');
	if ('toJSON' in value && typeof value.toJSON === 'function') {
		return canonical((value as { toJSON(): unknown }).toJSON(), path, depth + 1);
	}
	if (Array.isArray(value) || value instanceof Set || value instanceof Map) {
		return Array.from<unknown, Canonical>(value, (child, index) =>
			canonical(child, `${path}[${index}]`, depth + 1),
		);
	}
	return Object.fromEntries(
		Object.entries(value).map(([name, child]) => {
			const composed = name.normalize('NFC');
			return [
				// Two fields must not merge because their names are spellings of one text.
				Object.hasOwn(value, composed) ? name : composed,
				canonical(child, path ? `${path}.${name}` : name, depth + 1),
			];
		}),
	);
}

function canonicalNumber(value: number, path: string): string | null {
	if (isRounded(value)) throw roundedNumber(value, path);
	return Number.isFinite(value) ? String(value) : null;
}

/** Whether a value is a number whose last digits were lost when its JSON was parsed. */
export function isRounded(value: unknown): value is number {
	return Number.isFinite(value) && Math.abs(value as number) > Number.MAX_SAFE_INTEGER;
}

export function roundedNumber(value: number, path: string): Problem {
	return new Problem(
		'inexact_key',
		`The number ${value}${path && ` in ${quote(path)}`} is too large to be held exactly, so different IDs could look the same`,
		'Its last digits were lost before it reached this node, and turning it into text does not bring them back. Have the source send this ID as text, or use another field as the key.',
	);
}

/** Every text and number inside a value. */
export function scalarsIn(value: unknown, depth = 0): unknown[] {
	if (typeof value !== 'object' || value === null) return [value];
	if (depth >= MAX_DEPTH) throw tooDeep('The item');
	return Object.values(value).flatMap((child) => scalarsIn(child, depth + 1));
}

/** Whether a value holds nothing that could tell two items apart. */
export function isBlank(value: Canonical): boolean {
	if (value === null || typeof value === 'string') return !value;
	return Object.values(value).every(isBlank);
}

export function canonicalText(value: Canonical): string {
	return typeof value === 'string' ? value : stringify(value);
}
