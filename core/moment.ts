// The one reader of dates and times, as people and APIs write them.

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

/** A JavaScript date's text and a mail's date end in one, after the offset. */
const ZONE_NAME = /(?<=[+-]\d{4}) \(.*\)$/;
const WEEKDAY = /^([a-z]+,|(mon|tue|wed|thu|fri|sat|sun)[a-z]*) /i;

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
export function readingsOf(text: string, workflowZone: string): DateTime[] {
	if (text.length > 100) return [];
	// As .NET writes it. The number is in UTC, whatever offset follows.
	const [, dotNetMs] = /^\\?\/?Date\((-?\d{1,15})(?:[+-]\d{4})?\)\\?\/?$/i.exec(text) ?? [];
	if (dotNetMs) return [DateTime.fromMillis(Number(dotNetMs))];
	if (/^\d{10}(\.\d+)?$/.test(text)) return [DateTime.fromSeconds(Number(text))];
	if (/^\d{13}$/.test(text)) return [DateTime.fromMillis(Number(text))];
	// The usual forms first, because trying every format is slow.
	if (/^\d{4}-\d\d-\d\d/.test(text)) {
		const iso = text
			.replace(' ', 'T')
			.replace(/ (?=[+-])/, '')
			.replace(/ ?UTC$/i, 'Z');
		const time = DateTime.fromISO(iso, { zone: workflowZone });
		if (time.isValid) return [time];
	}
	const [, date, time = '0:00', joinedZone, ownZone = joinedZone] =
		PARTS.exec(text.replace(/\s+/g, ' ').replace(ZONE_NAME, '')) ?? [];
	if (!date) return [];
	const options = { zone: ownZone ? zoneOf(ownZone) : workflowZone, locale: 'en-US' };
	const tidy = `${date.replace(WEEKDAY, '').replace(/[ ,./-]+/g, ' ')} ${time.replace(' ', '')}`;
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

/** In milliseconds. Gives nothing unless the text has exactly one meaning. */
export function momentIn(text: string, zone: string): number | undefined {
	const readings = readingsOf(text, zone);
	return readings.length === 1 ? readings[0].toMillis() : undefined;
}

/** Reads a date. One without an offset is in that zone. */
export function parseMoment(
	moment: unknown,
	zone: string,
	subject: string,
	otherwise: string,
): DateTime {
	const text = canonicalText(canonical(moment) ?? '');
	// Digits alone could be seconds, milliseconds or a compact date.
	if (!/^\d+$/.test(text)) {
		const iso = DateTime.fromISO(text.replace(' ', 'T'), { zone });
		const ms = iso.isValid ? iso.toMillis() : momentIn(text, zone);
		if (ms !== undefined) return DateTime.fromMillis(ms, { zone });
	}
	throw new Problem(
		'invalid_time',
		`${subject} is ${quote(text)}, which is not a date`,
		`Give a date and time such as 2030-01-31T06:00:00, or ${otherwise}.`,
	);
}
