import { DateTime } from 'luxon';

import { canonical, canonicalText } from './keys/canonical';
import { Problem, quote } from './problem';

/** Reads a date or ISO text. One without an offset is in that zone. */
export function parseMoment(
	moment: unknown,
	zone: string,
	subject: string,
	otherwise: string,
): DateTime {
	const text = canonicalText(canonical(moment) ?? '');
	// Digits alone could be seconds, milliseconds or a compact date.
	const time = /^\d+$/.test(text) ? undefined : DateTime.fromISO(text.replace(' ', 'T'), { zone });
	if (time?.isValid) return time;
	throw new Problem(
		'invalid_time',
		`${subject} is ${quote(text)}, which is not a date`,
		`Give a date and time such as 2030-01-31T06:00:00, or ${otherwise}.`,
	);
}
