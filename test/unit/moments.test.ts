import { DateTime } from 'luxon';

import { parseMoment } from '../../core/moment';
import { parseRunAt } from '../../core/runAt';
import { compareVersions, parseVersion } from '../../core/version';

describe('Run At in a Berlin workflow', () => {
	const read = (typed) => new Date(parseRunAt(typed, 'Europe/Berlin')).toISOString();

	it.each([
		'2027-03-28 09:00',
		' 2027-03-28T09:00:00 ',
		'2027-3-28 9:00',
		'2027/03/28 9am',
		'28.03.2027 09:00',
		'3/28/2027 9:00 AM',
		'28 March 2027, 09:00',
		'march 28, 2027 at 9:00am',
		'2027-03-28T07:00:00Z',
		'2027-03-28 07:00 utc',
		'2027-03-28 12:30 +05:30',
		'2027-03-28 03:00 America/New_York',
		'2027-03-28 04:00 GMT-3',
		'Sun, 28 Mar 2027 07:00:00 GMT',
		'1806217200',
		1_806_217_200_000,
		new Date(1_806_217_200_000),
		DateTime.fromISO('2027-03-28T16:00', { zone: 'Asia/Tokyo' }),
	])('reads %j as 07:00 UTC', (typed) => {
		expect(read(typed)).toBe('2027-03-28T07:00:00.000Z');
	});

	it.each(['2027-04-04', '04/04/2027', '4-4-2027'])('reads %j as midnight there', (typed) => {
		expect(read(typed)).toBe('2027-04-03T22:00:00.000Z');
	});

	it.each(['03/04/2027', '3.4.2027 09:00', '03-04-2027'])('names both readings of %j', (typed) => {
		expect(() => read(typed)).toThrow('could mean 3 April 2027 or 4 March 2027');
	});

	it.each([
		'09:00',
		'tomorrow',
		'2027-02-30',
		'28/03/27',
		'2027-03-28 09:00 IST',
		'2027-03-28 09:00 Mars/Base',
		30,
		true,
	])('refuses %j', (typed) => expect(() => read(typed)).toThrow('not a date'));

	it.each(['', ' ', null, undefined, DateTime.invalid('no')])(
		'says that %j is missing',
		(typed) => {
			expect(() => read(typed)).toThrow('empty or missing');
		},
	);
});

it.each([
	'/Date(1812020730000+0200)/',
	'\\/Date(1812020730000)\\/',
	'Thu, 3 Jun 2027 11:05:30 GMT',
	'Thu, 03 Jun 2027 13:05:30 +0200 (CEST)',
	'Thu Jun 03 2027 13:05:30 GMT+0200 (Central European Summer Time)',
	'2027-06-03 11:05:30 UTC',
])('reads %j alike as Run At, as a Version and in a filter', (typed) => {
	const ms = Date.UTC(2027, 5, 3, 11, 5, 30);
	expect(parseRunAt(typed, 'Asia/Tokyo')).toBe(ms);
	expect(parseMoment(typed, 'Asia/Tokyo', '', '').toMillis()).toBe(ms);
	expect(compareVersions(parseVersion(typed).version, parseVersion(ms).version)).toBe(0);
});

describe('a version', () => {
	const compare = (one, other) =>
		compareVersions(parseVersion(one).version, parseVersion(other).version);

	it.each([
		['9', '10'],
		[0, 1],
		[999_999_999, 1_000_000_000],
		[9_999_999_999, 10_000_000_000],
		['18446744073709551614', '18446744073709551615'],
		['2027-01-01T12:00:00+02:00', '2027-01-01T11:00:00Z'],
		['2027-01-01 10:00:00.000001+00', '2027-01-01T10:00:00.000002Z'],
		[1_798_797_600_500, 1_798_797_601],
		['1798797600.000100', '1798797600.0002'],
		['1999-12-31', 1_798_797_600],
	])('%j is older than %j', (older, newer) => {
		expect([compare(older, newer), compare(newer, older)]).toEqual([-1, 1]);
	});

	it.each([
		' 1798797600 ',
		1_798_797_600_000,
		'2027-01-01 10:00',
		'2027-01-01 10:00:00 UTC',
		'2027-01-01 05:00:00 -0500',
		new Date(1_798_797_600_000),
	])('is the same as %j', (typed) => expect(compare(typed, '2027-01-01T10:00:00Z')).toBe(0));

	it.each(['v2', '1.10', '1.2.3', -1, '03/04/2027', '0001-01-01T00:00:00', {}, '', null])(
		'is not %j',
		(typed) => {
			expect(() => parseVersion(typed)).toThrow('"Version" is');
		},
	);
});
