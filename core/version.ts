import { canonical, canonicalText } from './keys/canonical';
import { momentIn } from './moment';
import { Problem, quote } from './problem';

/**
 * A version as it is stored: "<number>:<time>", each as digits of a fixed width, or empty. A number that
 * could be a Unix time has both, so that it compares with other numbers and with dates.
 */
export type Version = `${string}:${string}`;

const NUMBER_DIGITS = 30;
/** Of microseconds, which databases put into the time of an update. */
const TIME_DIGITS = 18;

function microsecondsOf(wholeMs: number, fraction: string): string {
	return (String(wholeMs) + fraction.padEnd(3, '0').slice(0, 3)).padStart(TIME_DIGITS, '0');
}

function fromNumber(whole: string, fraction: string): Version | undefined {
	const number = whole.padStart(NUMBER_DIGITS, '0');
	// Seconds and milliseconds of the years 2001 to 2286.
	if (whole.length === 10) {
		const wholeMs = Number(whole + fraction.padEnd(3, '0').slice(0, 3));
		return `${number}:${microsecondsOf(wholeMs, fraction.slice(3))}`;
	}
	if (whole.length === 13) return `${number}:${microsecondsOf(Number(whole), fraction)}`;
	// As a number 1.10 is below 1.9, and as a version above it.
	return /^0*$/.test(fraction) && fraction.length < 2 ? `${number}:` : undefined;
}

function fromDate(text: string): Version | undefined {
	// UTC, because a zone with summer time has an hour that comes twice.
	const ms = momentIn(text, 'utc');
	if (ms === undefined || ms < 0) return undefined;
	return `:${microsecondsOf(ms, /[:T]\d+[.,]\d{3}(\d+)/i.exec(text)?.[1] ?? '')}`;
}

/** Reads a whole number, a Unix time in seconds or milliseconds, or a date. */
export function parseVersion(typed: unknown): { text: string; version: Version } {
	const text = canonicalText(canonical(typed) ?? '');
	const [, whole, fraction = ''] = /^0*(\d{1,30})(?:\.(\d+))?$/.exec(text) ?? [];
	const version = whole ? fromNumber(whole, fraction) : fromDate(text);
	if (version) return { text, version };
	throw new Problem(
		'invalid_version',
		`"Version" is ${text === '' ? 'empty or missing' : `${quote(text)}, which is neither a whole number nor a time`}`,
		'Use a field that grows with each change of the record: a number such as 17, a time such as 2030-01-31T06:00:00Z, or a Unix time.',
	);
}

/** Negative if the first is older, and `undefined` if one is a date and the other no time at all. */
export function compareVersions(one: Version, other: Version): number | undefined {
	const [ones, others] = [one.split(':'), other.split(':')];
	const part = [1, 0].find((each) => ones[each] && others[each]);
	if (part === undefined) return undefined;
	return Number(ones[part] > others[part]) - Number(ones[part] < others[part]);
}
