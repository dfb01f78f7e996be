import { DateTime } from 'luxon';

import { canonical, canonicalText } from './keys/canonical';
import { Problem, quote } from './problem';

const TIME = String.raw`\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m\b)?|\d{1,2} ?[ap]m\b`;
// No abbreviations of zones, since one such as IST stands for several.
const ZONE = String.raw`z|utc|gmt|(?:utc|gmt)?[+-]\d\d?(?::?\d\d)?|\[?[a-z_]+(?:/[\w+-]+)+\]?`;
const PARTS = new RegExp(
	String.raw`^(.*?\d)(?:(?:t|,? (?:at )?)(${TIME}))?(?:(?<=:\d\d|\.\d+) ?(${ZONE})| (${ZONE}))?$`,
	'i',
);

const DATE_FORMATS = [
	'yyyy M d',
	'd M yyyy',
	'M d yyyy',
	'd MMMM yyyy',
	'd MMM yyyy',
	'MMMM d yyyy',
	'MMM d yyyy',
];
const TIME_FORMATS = ['H:mm', 'H:mm:ss', 'H:mm:ss.u', 'h:mma', 'h:mm:ssa', 'ha'];

function zoneOf(typed: string): string {
	return typed
		.replace(/[[\]]/g, '')
		.replace(/^(z|gmt)$/i, 'UTC')
		.replace(
			/^(?:utc|gmt)?([+-]\d\d?):?(\d\d)?$/i,
			(_all, hours: string, minutes = '00') => `UTC${hours}:${minutes}`,
		);
}

/** Each moment that the text could mean. */
function readingsOf(text: string, workflowZone: string): DateTime[] {
	if (/^\d{10}(\.\d+)?$/.test(text)) return [DateTime.fromSeconds(Number(text))];
	if (/^\d{13}$/.test(text)) return [DateTime.fromMillis(Number(text))];
	// The usual forms first, because trying every format is slow.
	if (/^\d{4}-\d\d-\d\d/.test(text)) {
		const time = DateTime.fromISO(text.replace(' ', 'T'), { zone: workflowZone });
		if (time.isValid) return [time];
	}
	const [, date, time = '0:00', joinedZone, ownZone = joinedZone] =
		PARTS.exec(text.replace(/\s+/g, ' ')) ?? [];
	if (!date) return [];
	const options = { zone: ownZone ? zoneOf(ownZone) : workflowZone, locale: 'en-US' };
	const tidy = `${date.replace(/^[a-z]+, /i, '').replace(/[ ,./-]+/g, ' ')} ${time.replace(' ', '')}`;
	const readings = DATE_FORMATS.flatMap((dateFormat) =>
		TIME_FORMATS.map((timeFormat) =>
			DateTime.fromFormat(tidy, `${dateFormat} ${timeFormat}`, options),
		),
	);
	return [
		...new Map(
			readings.filter(({ isValid }) => isValid).map((each) => [each.toMillis(), each]),
		).values(),
	];
}

/** Reads a date and time as people and APIs write them, in milliseconds. One that names no zone is in that zone. */
export function parseRunAt(typed: unknown, zone: string): number {
	const text = canonicalText(canonical(typed) ?? '');
	const [reading, other] = (text.length > 100 ? [] : readingsOf(text, zone)) as Array<
		DateTime | undefined
	>;
	if (reading && !other) return Math.round(reading.toMillis());
	const [first, second] = [reading, other].map((each) => each?.toFormat('d MMMM yyyy'));
	const fault = other ? `which could mean ${first} or ${second}` : 'which is not a date';
	throw new Problem(
		'invalid_time',
		`"Run At" is ${text === '' ? 'empty or missing' : `${quote(text)}, ${fault}`}`,
		"Put the year first, as in 2030-01-31 09:00. For another time zone than the workflow's, add one such as +02:00 or Europe/Berlin.",
	);
}
