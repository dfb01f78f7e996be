import { parseMoment } from '../moment';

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
	const time = parseMoment(moment, zone, "The slot's time", 'remove the option to use the present');
	return time.toFormat(FORMATS[length], { locale: 'en-US' });
}
