import { DateTime } from 'luxon';
import ms from 'ms';

import { foldName } from './ids';
import { Problem, quote } from './problem';

const LONGEST_MS = ms('100 years');

/** Reads a length of time as people type it: "30 days", "5m", "1.5 Hours". */
export function parseDurationMs(typed: unknown, label: string, shortestMs = 1000): number {
	const text = foldName(String(typed));
	// Without a unit there is no telling whether 30 means seconds or days.
	const durationMs = /[a-z]$|^0$/.test(text) ? ms(text as ms.StringValue) : undefined;
	if (durationMs === undefined) {
		throw new Problem(
			'invalid_setting',
			`"${label}" is ${quote(String(typed))}, which is not a length of time`,
			'Type a number and a unit, such as "30 seconds", "5 minutes", "12 hours" or "30 days".',
		);
	}
	if (durationMs < shortestMs || durationMs > LONGEST_MS) {
		throw new Problem(
			'invalid_setting',
			`"${label}" is ${quote(String(typed))}, which is out of range`,
			`Use between ${ms(shortestMs, { long: true })} and 100 years.`,
		);
	}
	return Math.round(durationMs);
}

/** Like a duration, or "forever", which gives `undefined`. */
export function parseRetentionMs(typed: unknown, label: string): number | undefined {
	return foldName(String(typed)) === 'forever' ? undefined : parseDurationMs(typed, label);
}

/** Like a duration, or as HTTP's Retry-After header has it: a number of seconds, or a date. */
export function parseRetryAfterMs(typed: unknown, label: string): number {
	const text = String(typed).trim();
	const date = DateTime.fromHTTP(text);
	if (date.isValid) return Math.max(date.toMillis() - Date.now(), 0);
	return parseDurationMs(/^[\d.]+$/.test(text) ? `${text} seconds` : text, label, 0);
}
