import type { DateTime } from 'luxon';

import { canonical, canonicalText } from './keys/canonical';
import { readingsOf } from './moment';
import { Problem, quote } from './problem';

/** Reads a date and time as people and APIs write them, in milliseconds. One that names no zone is in that zone. */
export function parseRunAt(typed: unknown, zone: string): number {
	const text = canonicalText(canonical(typed) ?? '');
	const [reading, other] = readingsOf(text, zone) as Array<DateTime | undefined>;
	if (reading && !other) return Math.round(reading.toMillis());
	const [first, second] = [reading, other].map((each) => each?.toFormat('d MMMM yyyy'));
	const fault = other ? `which could mean ${first} or ${second}` : 'which is not a date';
	throw new Problem(
		'invalid_time',
		`"Run At" is ${text === '' ? 'empty or missing' : `${quote(text)}, ${fault}`}`,
		"Put the year first, as in 2030-01-31 09:00. For another time zone than the workflow's, add one such as +02:00 or Europe/Berlin.",
	);
}
