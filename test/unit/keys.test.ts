import fc from 'fast-check';
import { DateTime } from 'luxon';

import { keyFromFields, keyFromItem, parseFieldList } from '../../core/keys/fields';
import { fingerprintOf, identifyingText, toKey } from '../../core/keys/key';
import { compileTemplate, shortcutFor } from '../../core/keys/template';
import { keyFromTimeSlot } from '../../core/keys/timeSlot';

const digest = (value: unknown, ignoreCase = false) =>
	toKey(identifyingText(value, 'The key'), ignoreCase).digest;
const itemKey = (json: any, excluded: string[] = [], fileDigests = {}) =>
	keyFromItem({ json, fileDigests }, excluded, false);
const nested = (depth: number): unknown => (depth === 0 ? 'x' : { a: nested(depth - 1) });

describe('keys', () => {
	it.each([
		[1001, '1001'],
		[1001, ' 1001 '],
		['caf\u00e9', 'cafe\u0301'],
		[
			{ a: 1, b: [2] },
			{ b: ['2'], a: ' 1' },
		],
		[{ 'caf\u00e9': 1 }, { 'cafe\u0301': 1 }],
		[new Date(0), '1970-01-01T00:00:00.000Z'],
	])('%j and %j are one key', (one, other) => {
		expect(digest(one)).toBe(digest(other));
	});

	it.each([
		['a', 'A'],
		[
			['a:b', 'c'],
			['a', 'b:c'],
		],
		['007', 7],
		['9007199254740993', '9007199254740992'],
		['\ud800', '\ud801'],
		[JSON.parse('{"__proto__":1}'), JSON.parse('{"__proto__":2}')],
		[
			{ '\u00e9': 1, 'e\u0301': 3 },
			{ '\u00e9': 2, 'e\u0301': 3 },
		],
	])('%j and %j differ', (one, other) => {
		expect(digest(one)).not.toBe(digest(other));
	});

	it('ignore letter case on request', () => {
		expect(digest('Ann@Example.com', true)).toBe(digest('ann@example.com', true));
	});

	it.each([
		[undefined, 'empty or missing'],
		[null, 'empty or missing'],
		['  ', 'empty or missing'],
		[NaN, 'empty or missing'],
		[{}, 'empty or missing'],
		[[], 'empty or missing'],
		[DateTime.invalid('no'), 'empty or missing'],
		[['a', null], 'Part 2 of the key'],
		[{ a: 1, b: undefined }, 'The part "b" of the key'],
		[{ shop: 'a', order: null }, 'The part "order" of the key'],
		[2 ** 53, 'too large to be held exactly'],
		[{ order: { id: -1e19 } }, '"order.id" is too large'],
	])('%j is refused: %s', (value, cause) => {
		expect(() => digest(value)).toThrow(cause);
	});

	it('may be 8 KiB and 256 levels deep, and no more', () => {
		expect(digest('é'.repeat(4096))).toHaveLength(32);
		expect(() => digest('é'.repeat(4097))).toThrow('over the limit of 8 KiB');
		expect(digest(nested(256))).toHaveLength(32);
		expect(() => digest(nested(257))).toThrow('more than 256 levels');
	});

	const seeded = { seed: 1001, numRuns: 500 };
	const word = fc.string({ unit: 'grapheme', minLength: 1 }).filter((text) => text.trim() !== '');

	it('do not depend on spaces, Unicode form or field order', () => {
		const property = fc.property(fc.dictionary(fc.string(), word, { minKeys: 1 }), (fields) => {
			const respelled = Object.entries(fields).map(([name, text]) => [
				name,
				`\t${text.normalize('NFD')} `,
			]);
			expect(digest(Object.fromEntries(respelled.reverse()))).toBe(digest(fields));
		});
		fc.assert(property, seeded);
	});

	it('are equal only if their parts are', () => {
		const parts = fc.array(
			fc.string({ unit: fc.constantFrom(...'a:,"\\'), minLength: 1, maxLength: 3 }),
			{ minLength: 1, maxLength: 3 },
		);
		const property = fc.property(
			fc.uniqueArray(parts, { selector: (each) => each.join('|'), size: 'medium' }),
			(lists) => {
				expect(new Set(lists.map((list) => digest(list))).size).toBe(lists.length);
			},
		);
		fc.assert(property, seeded);
	});

	it('are found again by the text that users are shown', () => {
		const property = fc.property(
			fc.oneof(word, fc.array(word, { minLength: 1 })),
			fc.boolean(),
			(value, ignoreCase) => {
				const key = toKey(identifyingText(value, ''), ignoreCase);
				expect(toKey(key.text, ignoreCase)).toEqual(key);
			},
		);
		fc.assert(property, seeded);
	});
});

describe('a key expression', () => {
	const key = (code: string, value: unknown) =>
		compileTemplate([
			{ type: 'text', text: 'order-' },
			{ type: 'code', text: code },
		])({}, () => value);

	it('tidies each part and spells objects out', () => {
		expect(key('$json.id', ' 7 ')).toBe('order-7');
		expect(key('$json.id', { n: 1 })).toBe('order-{"n":"1"}');
	});

	it('names a missing part', () => {
		expect(() => key(' $json.nope ', undefined)).toThrow(
			"The key's part {{ $json.nope }} is empty or missing",
		);
	});

	it.each(['7-undefined', 'null-7', '7_NaN', '7[object Object]'])(
		'refuses %s if code joined it, and not if it is data',
		(text) => {
			expect(() => key('$json.a + $json.b', text)).toThrow('stands for a value that is missing');
			expect(key('$json.a', text)).toBe(`order-${text}`);
		},
	);

	it('does not mistake a word or an ID that merely contains such letters', () => {
		expect(key("'x' + $json.a", 'xannulled')).toBe('order-xannulled');
		expect(key("$json.a + '-' + $json.b", '1-evt_3PNaNq9')).toBe('order-1-evt_3PNaNq9');
	});
});

describe('key fields', () => {
	const json = { id: 7, Customer: { email: 'a@b.c' }, 'a.b': 1, lines: [{ sku: 'x' }] };

	it('give one key in any order, spacing and letter case', () => {
		expect(keyFromFields(json, parseFieldList(' customer.EMAIL ,ID, '))).toBe(
			keyFromFields(json, ['id', 'Customer.email']),
		);
	});

	it.each([
		['id', '7'],
		['a.b', '1'],
		['lines[0].sku', 'x'],
	])('find %s', (path, text) => {
		expect(keyFromFields(json, [path])).toBe(text);
	});

	it('refuse a missing or ambiguous field', () => {
		expect(() => keyFromFields(json, ['id', 'constructor'])).toThrow(
			'"constructor" is empty or missing',
		);
		expect(() => keyFromFields({ ID: 1, Id: 2 }, ['id'])).toThrow('could mean "ID", "Id"');
	});
});

describe('a whole item as the key', () => {
	it('leaves out excluded fields, without changing the item', () => {
		const json = { headers: { n: 1 }, body: { id: 1, at: 1 } };
		expect(itemKey(json, ['Headers', 'body.at', 'absent'])).toBe(itemKey({ body: { id: 1 } }));
		expect(json).toEqual({ headers: { n: 1 }, body: { id: 1, at: 1 } });
	});

	it('tells items apart by their files', () => {
		expect(itemKey({}, [], { data: 'a' })).not.toBe(itemKey({}, [], { data: 'b' }));
	});

	it('may be large, but not empty', () => {
		expect(itemKey({ text: 'x'.repeat(100_000) })).toMatch(/^item:[\da-f]{32}$/);
		expect(() => itemKey({ at: 1 }, ['at'])).toThrow('empty or missing');
	});
});

describe('a fingerprint', () => {
	it('ignores spelling, and bears numbers too large for a key', () => {
		expect(fingerprintOf({ a: 1, b: 2 ** 60 })).toBe(fingerprintOf({ b: 2 ** 60, a: '1' }));
		expect(fingerprintOf({ a: 1 })).not.toBe(fingerprintOf({ a: 2 }));
	});
});

describe('the shortcut past n8n for simple expressions', () => {
	const json = { id: 0, body: { id: 'a', list: [1], none: null } };
	it.each([
		[' $json.body.id ', 'a'],
		['$json.id', 0],
	])('reads %s', (code, value) => expect(shortcutFor(code)(json)).toBe(value));

	it.each([
		'$json',
		'$json.nope.id',
		'$json.body.none',
		'$json.body.list',
		'$json.body.id.length',
		'$json.constructor.name',
		'$json.id + 1',
		'$json.Id',
	])('leaves %s to n8n', (code) => expect(shortcutFor(code)(json)).toBeUndefined());
});

describe('time slots', () => {
	it.each([
		['2030-01-01T03:00:00Z', 'day', '2029-12-31'],
		['2030-01-01 03:00:00', 'day', '2030-01-01'],
		['2030-01-01T03:00:00Z', 'week', '2030-W01'],
		['2030-11-03T05:30:00Z', 'hour', '2030-11-03T01-04:00'],
		['2030-11-03T06:30:00Z', 'hour', '2030-11-03T01-05:00'],
	] as const)('put %s in the %s %s in New York', (moment, length, slot) => {
		expect(keyFromTimeSlot(moment, length, 'America/New_York')).toBe(slot);
	});

	it.each(['soon', 20300101, undefined])('refuse %j', (moment) => {
		expect(() => keyFromTimeSlot(moment, 'day', 'UTC')).toThrow('not a date');
	});
});
