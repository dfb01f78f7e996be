import { DateTime } from 'luxon';

import { Problem, quote } from '../problem';
import { canonical, canonicalText } from './canonical';

// The offset tells apart the two hours that share a name when the clocks go back.
const FORMATS = {
	minute: "yyyy-MM-dd'T'HH:mmZZ",
	hour: "yyyy-MM-dd'T'HHZZ",
	day: 'yyyy-MM-dd',
	week: "kkkk-'W'WW",
	month: 'yyyy-MM',
};

export type SlotLength = keyof typeof FORMATS;

/** The slot that holds a moment, given as a date or as ISO text. */
export function keyFromTimeSlot(moment: unknown, length: SlotLength, zone: string): string {
	const text = canonicalText(canonical(moment) ?? '');
	// Digits alone could be seconds, milliseconds or a compact date.
	const time = /^\d+$/.test(text) ? undefined : DateTime.fromISO(text.replace(' ', 'T'), { zone });
	if (!time?.isValid) {
		throw new Problem(
			'invalid_time',
			`The slot's time is ${quote(text)}, which is not a date`,
			'Give a date and time such as 2030-01-31T06:00:00, or remove the option to use the present.',
		);
	}
	return time.toFormat(FORMATS[length], { locale: 'en-US' });
}
