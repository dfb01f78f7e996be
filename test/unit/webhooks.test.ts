import fc from 'fast-check';

import { parseResult } from '../../core/calls/parseResult';
import { splitWhatsApp } from '../../core/senders/batches';
import { parseJson, valueAt } from '../../core/senders/body';
import { eventsIn, typeFilter, typeName } from '../../core/senders/events';
import { withoutSecrets } from '../../core/senders/request';
import { SENDERS } from '../../core/senders/senders';

const eventOf = (sender: string, body: string | Buffer, headers = {}) =>
	eventsIn({ headers, query: {}, bytes: Buffer.from(body), receivedAt: 0 }, SENDERS[sender])[0];

describe('Event Types', () => {
	it.each([
		['*.created', 'customer.created'],
		['customer.*.deleted', 'customer.subscription.deleted'],
		['charge.failed invoice.paid', 'invoice.paid'],
		['["Invoice.Paid"]', 'invoice.paid'],
		['invoice', 'invoice.paid'],
		['[a, account[identity].updated]', 'account[identity].updated'],
		['account.*', 'account[identity].updated'],
		['push.*', 'push'],
		['orders/*', 'orders/create'],
		['/deploy, (^', '/deploy'],
	])('%j takes %s', (list, type) => expect(typeFilter(list)!(type)).toBe(true));

	it.each([
		['invoice', 'invoiceitem.created'],
		['invoice.*', 'invoiceitem.created'],
		['invoice.paid', 'invoice_paid'],
		['issues.opened', 'issues.closed'],
	])('%j leaves out %s', (list, type) => expect(typeFilter(list)!(type)).toBe(false));

	it("knows a Slack message by its subscription's name", () => {
		const body = { event: { type: 'message', channel_type: 'channel' } };
		expect(typeName(SENDERS.slack.eventType({ headers: {}, query: {}, body }))).toBe(
			'message.channels',
		);
	});
});

describe('an event without an ID', () => {
	it.each([
		['other', 'x-event', false],
		['other', 'idempotency-key', false],
		['other', 'x-request-id', true],
		['woocommerce', 'x-wc-webhook-source', false],
		['woocommerce', 'x-wc-webhook-topic', false],
		['woocommerce', 'x-wc-webhook-delivery-id', true],
	])('from %s, with another %s, is the same: %s', (sender, name, isSame) => {
		const [one, other] = ['a', 'b'].map((value) => eventOf(sender, '{"a":1}', { [name]: value }));
		expect(one.id === other.id).toBe(isSame);
	});

	it('is the same multipart form under another boundary, and keeps every file', async () => {
		const send = async (...contents: string[]) => {
			const form = new FormData();
			for (const [at, name] of ['file', 'file', 'file1'].entries())
				form.append(name, new Blob([contents[at]]));
			const encoded = new Response(form);
			return eventOf(
				'other',
				Buffer.from(await encoded.arrayBuffer()),
				Object.fromEntries(encoded.headers),
			);
		};
		const [first, again, other] = [
			await send('a', 'b', 'c'),
			await send('a', 'b', 'c'),
			await send('a', 'b', 'd'),
		];
		expect([first.files.size, again.id, other.id === first.id]).toEqual([3, first.id, false]);
	});
});

describe('parsing', () => {
	it('keeps every digit of any integer', () => {
		fc.assert(
			fc.property(fc.bigInt(), fc.constantFrom('', ' ', '\n'), (integer, space) => {
				const parsed = parseJson(`{"a":${space}${integer},"b":[${space}${integer}]}`) as any;
				expect([BigInt(parsed.a), BigInt(parsed.b[0])]).toEqual([integer, integer]);
				expect(typeof parsed.a).toBe(Number.isSafeInteger(Number(integer)) ? 'number' : 'string');
			}),
			{ seed: 1 },
		);
	});

	it.each([
		['1234567899517.1299', '1234567899517.1299'],
		['-0.12345678901234567891', '-0.12345678901234567891'],
		['9.000000000000001e2', 900.0000000000001],
		['1e-400', '1e-400'],
		['0.30000000000000004', 0.30000000000000004],
		['12.500000000000000000', 12.5],
		['0.00000000000000000000', 0],
	])('keeps every digit of %s, also in the result that a person gives', (digits, amount) => {
		const text = `{"amount": ${digits}}`;
		expect([parseJson(text), JSON.parse(parseResult(text)!)]).toEqual([{ amount }, { amount }]);
	});

	it('reads all else beside a large number as JSON.parse does', () => {
		const large = '9007199254740993';
		const tricky = fc.string({ unit: fc.constantFrom('"', '\\', ':', ',', large) });
		fc.assert(
			fc.property(fc.jsonValue(), tricky, (value, text) => {
				const rest = JSON.stringify(
					{ [text]: [text], value, ['__proto__']: { a: 1 } },
					(_name, each) =>
						typeof each === 'number' && Math.abs(each) > Number.MAX_SAFE_INTEGER ? 0 : each,
				);
				expect(JSON.stringify(parseJson(`[${rest},${large}]`))).toBe(`[${rest},"${large}"]`);
			}),
			{ seed: 1 },
		);
		for (const broken of [`{"a":1,${large} :1}`, `[0${large}]`, `[${large}-]`, `["a,${large}]`])
			expect(() => parseJson(broken)).toThrow();
	});

	it.each([
		['; charset=ISO-8859-1', 'name=Ren%E9+100%', 'René 100%'],
		['', 'charset=windows-1252&name=M%FCller+%80', 'Müller €'],
		['', 'name=M%FCller&_charset_=latin1', 'Müller'],
		['; charset=Shift_JIS', 'name=%83e%83X%83g', 'テスト'],
		['; charset=latin1', 'name=M\xFCller', 'Müller'],
		['', 'charset=none&name=M%C3%BCller', 'Müller'],
	])('reads a form in the character set that it declares: %s %s', (declared, form, name) => {
		const headers = { 'content-type': `application/x-www-form-urlencoded${declared}` };
		expect(eventOf('other', Buffer.from(form, 'latin1'), headers).item.body).toMatchObject({
			name,
		});
	});

	const MULTIPART = { 'content-type': 'multipart/form-data; boundary=b' };
	const multipart = (header: string, value: string, end = '--b--\r\n') =>
		Buffer.from(
			`--b\r\nContent-Disposition: form-data; name="name"${header}\r\n\r\n${value}\r\n${end}`,
			'latin1',
		);

	it('reads a multipart field in the character set that it declares', () => {
		const [one, other] = ['M\xFCller', 'M\xF6ller'].map((name) =>
			eventOf(
				'other',
				multipart('\r\nContent-Type: text/plain; charset=ISO-8859-1', name),
				MULTIPART,
			),
		);
		expect([one.item.body, other.item.body]).toEqual([{ name: 'Müller' }, { name: 'Möller' }]);
		expect(one.id).not.toBe(other.id);
	});

	it('keeps the name of a file, and an empty field', () => {
		const { files } = eventOf(
			'other',
			multipart('; filename="M\xC3\xBC \xE2\x82\xAC.txt"', '\xFF'),
			MULTIPART,
		);
		expect(files.get('name')).toMatchObject({
			content: Buffer.of(255),
			about: { fileName: 'Mü €.txt' },
		});
		expect(eventOf('other', multipart('', ''), MULTIPART).item.body).toEqual({ name: '' });
	});

	it.each([
		[
			Buffer.from('name=M%FCller'),
			{ 'content-type': 'application/x-www-form-urlencoded' },
			'character set',
		],
		[Buffer.from('a'), { 'content-type': 'text/plain; charset=martian' }, 'character set'],
		[multipart('', 'M\xFCller'), MULTIPART, 'character set'],
		[multipart('', 'cut', ''), MULTIPART, 'not a valid form'],
		[Buffer.from('no parts'), MULTIPART, 'not a valid form'],
	])(
		'keeps the bytes of a body that cannot be decoded, and says so: %#',
		(bytes, headers, cause) => {
			const { fault, files } = eventOf('other', bytes, headers);
			expect([fault, files.get('data')?.content]).toEqual([expect.stringContaining(cause), bytes]);
		},
	);

	it.each([[['u1', 'u2']], [['u1']]])(
		'gives WhatsApp authors who have only a user ID their own contact, of %j',
		(known) => {
			const value = {
				contacts: known.map((user_id) => ({ user_id })),
				messages: [{ from_user_id: 'u1' }, { from_user_id: 'u2' }],
			};
			expect(
				splitWhatsApp({ entry: [{ changes: [{ value }] }] }).map(({ body }) =>
					valueAt(body, 'entry.0.changes.0.value.contacts.0.user_id'),
				),
			).toEqual([known[0], known[1]]);
		},
	);

	it("never gives a WhatsApp message another author's contact", () => {
		const value = { contacts: [{ wa_id: '1' }, { wa_id: '5215' }], messages: [{ from: '525' }] };
		const [{ body }] = splitWhatsApp({ entry: [{ changes: [{ value }] }] });
		expect(valueAt(body, 'entry.0.changes.0.value.contacts')).toEqual([]);
	});
});

it.each(['a long+secret/with "marks"', 'short'])(
	'leaves out the secret %j, however it is spelled',
	(secret) => {
		const request = {
			...{ method: 'POST', url: '', bytes: Buffer.alloc(0) },
			headers: {
				'x-copy': `Bearer ${secret}`,
				'x-escaped': encodeURIComponent(secret),
				'x-auth-key': 'other',
				'x-shop': 'shorts',
			},
			query: { key: [secret.replace('+', ' ')], page: '1' },
		};
		const { headers, query } = withoutSecrets(request, [secret]);
		expect([headers, query]).toEqual([{ 'x-shop': 'shorts' }, { page: '1' }]);
	},
);
