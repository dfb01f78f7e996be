import { Problem } from './problem';

const KIB = 1024;

export const MAX_KEY_BYTES = 8 * KIB;
export const MAX_KEPT_INPUT_BYTES = 64 * KIB;
export const MAX_RESULT_BYTES = 1024 * KIB;
export const MAX_JOB_BYTES = 16 * 1024 * KIB;
export const MAX_DEPTH = 256;

/** How long what a run from the editor wrote is remembered, at most. */
export const TEST_KEEP_MS = 5 * 60_000;

export function tooDeep(subject: string): Problem {
	return new Problem(
		'too_deep',
		`${subject} is nested more than ${MAX_DEPTH} levels deep`,
		'Use only the fields you need.',
	);
}

/** Whether a value passes the nesting limit. A circular one does, so this always returns. */
export function isTooDeep(value: unknown, depth = 0): boolean {
	if (typeof value !== 'object' || value === null || 'toJSON' in value) return false;
	return depth >= MAX_DEPTH || Object.values(value).some((child) => isTooDeep(child, depth + 1));
}
