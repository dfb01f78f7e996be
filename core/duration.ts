import ms from 'ms';

import { foldName } from './ids';
import { Problem, quote } from './problem';

const LONGEST_MS = ms('100 years');
const MONTH_MS = ms('30 days');

const UNITS =
	'milliseconds?|msecs?|ms|seconds?|secs?|s|minutes?|mins?|hours?|hrs?|h|days?|d|weeks?|w|months?|mos?|years?|yrs?|y';

const inAnyCase = (words: string): string =>
	words.replace(/[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);

/**
 * Text without flags, so that the editor can test a value too. It needs a unit, since 30 could be
 * seconds or days, and has no capital M, which could be minutes or months.
 */
export const DURATION_PATTERN = String.raw`^\s*(?:0|(-?\d*\.?\d+)\s*(m|${inAnyCase(UNITS)}))\s*$`;
export const FOREVER_PATTERN = String.raw`^\s*${inAnyCase('forever')}\s*$`;

const DURATION = new RegExp(DURATION_PATTERN);

/** Reads a length of time as people type it: "30 days", "5m", "1.5 Hours". A month is 30 days. */
export function parseDurationMs(typed: unknown, label: string, shortestMs = 1000): number {
	const text = String(typed);
	const match = DURATION.exec(text);
	if (!match) throw unreadable(text, label);
	const [, amount = '0', unit = 'ms'] = match;
	const durationMs = Number(amount) * (/^mo/i.test(unit) ? MONTH_MS : ms(`1 ${unit as ms.Unit}`));
	if (durationMs < shortestMs || durationMs > LONGEST_MS) {
		throw new Problem(
			'invalid_setting',
			`"${label}" is ${quote(text)}, which is out of range`,
			`Use between ${ms(shortestMs, { long: true })} and 100 years.`,
		);
	}
	return Math.round(durationMs);
}

function unreadable(text: string, label: string): Problem {
	const [, amount, unit] = /^\s*(\d*\.?\d+)\s*(M?)\s*$/.exec(text) ?? [];
	const readings = (unit ? ['minute', 'month'] : ['second', 'minute'])
		.map((name) => `${amount} ${name}${amount === '1' ? '' : 's'}`)
		.join(' or ');
	return new Problem(
		'invalid_setting',
		`"${label}" is ${quote(text)}, which is not a length of time${amount ? `: it could mean ${readings}` : ''}`,
		'Type a number and a unit, such as "30 seconds", "5 minutes", "12 hours" or "30 days".',
	);
}

/** Like a duration, or "forever", which gives `undefined`. */
export function parseRetentionMs(typed: unknown, label: string): number | undefined {
	return foldName(String(typed)) === 'forever' ? undefined : parseDurationMs(typed, label);
}
