import { createHmac, generateKeyPairSync, sign } from 'node:crypto';

import { eventsIn } from '../../core/senders/events';
import { SENDERS } from '../../core/senders/senders';
import { Verifier } from '../../core/senders/verifier';
import { Settings } from '../../n8n/settings';
import { testIdempotencyWebhookSecret } from '../../nodes/DedupWebhookTrigger/secrets';
import { readRules, readSender } from '../../nodes/DedupWebhookTrigger/verifier';
import { SECRET, signed } from '../support/senders';

const URL = 'https://n8n.example/webhook/a';
const HOUR_MS = 3_600_000;

const verifierOf = (sender, secret = SECRET, toleranceMs?: number) =>
	new Verifier({ sender, methods: ['POST'], toleranceMs }, { secrets: [secret], verifyToken: '' });

function judge(verifier: Verifier, body: string, headers: object, url = URL): any {
	const request = { method: 'POST', url, query: {}, bytes: Buffer.from(body) };
	return verifier.judge({
		...request,
		headers: { 'content-type': 'application/json', ...headers },
	});
}

const outcomeOf = (...all: Parameters<typeof judge>) => judge(...all).refusal ?? 'accepted';

it.each([
	['linear', 7.1, 9],
	['slack', 24, 26],
	['hubspot', 24, 26],
	['calendly', 24, 26],
	['paddle', 72, 100],
	['stripe', 0.05, 0.1],
])('takes a retry from %s that was signed %d hours ago, and none after %d', (sender, ...hours) => {
	const outcomes = hours.map((age) => {
		const atMs = Math.round(Date.now() - age * HOUR_MS);
		const body = JSON.stringify({ webhookTimestamp: atMs });
		return outcomeOf(verifierOf(sender), body, signed(sender, { url: URL, body, atMs }));
	});
	expect(outcomes).toEqual(['accepted', 'stale']);
});

it("verifies Atlassian's published example", () => {
	const headers = {
		'x-hub-signature': 'sha256=a4771c39fbe90f317c7824e83ddef3caae9cb3d976c214ace1f2937e133263c9',
	};
	expect(outcomeOf(verifierOf('jira', "It's a Secret to Everybody"), 'Hello World!', headers)).toBe(
		'accepted',
	);
});

it.each([
	["O'Brien", 'O%27Brien'],
	['O%27Brien', "O'Brien"],
])('takes a URL that Twilio signed with %s and called with %s', (signedAs, calledAs) => {
	const headers = signed('twilio', { url: `${URL}?name=${signedAs}`, body: '' });
	const outcomeAt = (name) => outcomeOf(verifierOf('twilio'), '', headers, `${URL}?name=${name}`);
	expect([outcomeAt(calledAs), outcomeAt('OBrien')]).toEqual(['accepted', 'wrong_signature']);
});

describe('Standard Webhooks', () => {
	const time = String(Math.floor(Date.now() / 1000));
	const text = `id.${time}.{}`;
	const macWith = (key) => `v1,${createHmac('sha256', key).update(text).digest('base64')}`;
	const outcome = (secret: string, signature: string, sender = 'standardWebhooks') =>
		outcomeOf(verifierOf(sender, secret), '{}', {
			'webhook-id': 'id',
			'webhook-timestamp': time,
			'webhook-signature': signature,
		});
	const decoded = Buffer.from(SECRET.slice(6), 'base64');

	it.each([
		[`v1,${SECRET}`, decoded],
		[SECRET.slice(6), decoded],
		['my own secret!', 'my own secret!'],
		['aPlainSecretThatLooksLikeBase64', 'aPlainSecretThatLooksLikeBase64'],
	])('takes the secret %s', (secret, key) => {
		expect([outcome(secret, macWith(key)), outcome(secret, macWith(''))]).toEqual([
			'accepted',
			'wrong_signature',
		]);
	});

	it("is what GitLab's signing token follows", () => {
		expect(outcome(SECRET, macWith(decoded), 'gitlab')).toBe('accepted');
	});

	it('takes a public key only for a signature by its private key', () => {
		const [ours, theirs] = [1, 2].map(() => generateKeyPairSync('ed25519'));
		const raw = Buffer.from(ours.publicKey.export({ format: 'jwk' }).x!, 'base64url');
		const secret = `whpk_${raw.toString('base64')}`;
		const by = ({ privateKey }) =>
			`v1a,${sign(null, Buffer.from(text), privateKey).toString('base64')}`;
		expect(outcome(secret, `v1,other ${by(ours)}`)).toBe('accepted');
		for (const forged of [
			by(theirs),
			'v1a,cut',
			...[raw, secret, Buffer.from(secret, 'base64')].map(macWith),
		])
			expect(outcome(secret, forged)).toBe('wrong_signature');
	});
});

it("takes Evolution's apikey as the secret, and keeps it from the event", () => {
	const body = (apikey) => JSON.stringify({ event: 'call', data: 'é', apikey });
	const { delivery } = judge(verifierOf('evolution'), body(SECRET), {});
	expect(String(delivery.bytes)).toBe(body('[redacted]'));
	expect(outcomeOf(verifierOf('evolution'), body(null), {})).toBe('wrong_signature');
});

describe('a batch', () => {
	const idsIn = (sender, body) =>
		eventsIn(
			{ headers: {}, query: {}, bytes: Buffer.from(JSON.stringify(body)) },
			SENDERS[sender],
		).map(({ id }) => id);

	it('from Messenger has an event for each message, and for all else that names it', () => {
		const messaging = [
			{ message: { mid: 'm1' } },
			{ message: { mid: 'm1', is_deleted: true } },
			...[1, 2].map((timestamp) => ({ timestamp, reaction: { mid: 'm1' } })),
		];
		const entry = [
			{ messaging },
			{ standby: [{ message: { mid: 'm2' } }] },
			{ changes: [{ field: 'a' }, { field: 'b' }] },
			{ id: 1 },
		];
		expect(new Set(idsIn('messenger', { entry })).size).toBe(8);
	});

	it('from SendGrid may be as large as SendGrid makes it', () => {
		const events = Array.from({ length: 4000 }, (_each, index) => ({ sg_event_id: `e${index}` }));
		expect(new Set(idsIn('sendgrid', events)).size).toBe(4000);
	});

	it('is refused if its events would be far larger than the request', () => {
		const body = { around: 'a'.repeat(2 ** 20), events: Array(100).fill({}) };
		expect(() => idsIn('line', body)).toThrow('over the limit of 64 MiB');
	});
});

describe('a secret of the wrong form', () => {
	it.each([
		['stripe', 'my secret', 'has the wrong form'],
		['telegram', 'my secret', 'has the wrong form'],
		['sendgrid', SECRET, 'has the wrong form'],
		['standardWebhooks', 'whsec_cut', 'has the wrong form'],
		['standardWebhooks', 'whpk_cut', 'has the wrong form'],
		['standardWebhooks', 'whsk_placeholder', 'private key'],
		['hubspot', 'pat-eu1-placeholder', 'is an API key'],
		['linear', 'lin_api_placeholder', 'is an API key'],
		['other', 'whpk_placeholder', 'is a public key'],
		['github', '********', 'hide a secret'],
	])('is refused for %s: %s', (sender, secret, flaw) => {
		expect(() => verifierOf(sender, secret)).toThrow(flaw);
		expect(() => verifierOf(sender, secret)).not.toThrow(secret);
	});

	const tested = (data) => testIdempotencyWebhookSecret({ data } as any);

	it.each([
		[{ secret: 'sk_test_placeholder' }, '"Secret" looks like an API key'],
		[{ secret: 'xoxb-placeholder' }, '"Secret" looks like an API key'],
		[{ secret: URL }, '"Secret" is an address'],
		[{ secret: `"${SECRET}"` }, 'quotation marks'],
		[{ secret: SECRET, testSecret: 'whsec_••••' }, '"Secret for the Test URL" has the wrong form'],
		[{ secret: SECRET, previousSecret: 'whsec_cut' }, '"Previous Secret" begins with'],
	])("fails the credential's test: %j", async (data, message) => {
		expect(await tested(data)).toEqual({
			status: 'Error',
			message: expect.stringContaining(message),
		});
	});

	it.each([` ${SECRET}\n`, 'one that I made up', 1234, `sk_test_${'0'.repeat(40)}`])(
		'is not %j',
		async (secret) => expect((await tested({ secret })).status).toBe('OK'),
	);
});

it("says in each sender's note what it does after failures", () => {
	expect(Object.values(SENDERS).filter(({ afterFailures }) => !afterFailures)).toEqual([
		SENDERS.other,
	]);
});

describe('an event with no ID', () => {
	const MINUTE_MS = 60_000;
	const namesAt = (sender, body: string, receivedAt: number, query = {}) => {
		const [{ id, sameAs }] = eventsIn(
			{ headers: {}, query, bytes: Buffer.from(body), receivedAt },
			SENDERS[sender],
		);
		return sameAs ? [id, sameAs] : [id];
	};

	it.each(['other', 'woocommerce'])(
		'from %s is the same after 5 minutes, and another after 10',
		(sender) => {
			for (let first = 0; first < 5 * MINUTE_MS; first += 59_999) {
				const isSameAfter = (minutes: number) =>
					namesAt(sender, 'id=tr_1', first + minutes * MINUTE_MS).some((name) =>
						namesAt(sender, 'id=tr_1', first).includes(name),
					);
				expect([0, 1, 5, 10, 60].map(isSameAfter)).toEqual([true, true, true, false, false]);
			}
		},
	);

	it('from Zoom, which holds its time, is the same whatever query is added', () => {
		const [id] = namesAt('zoom', '{"event_ts":1}', HOUR_MS);
		expect(namesAt('zoom', '{"event_ts":1}', 0, { x: '1' })).toContain(id);
	});
});

describe('an event keeps the ID that the earlier release stored', () => {
	const FORM = { 'content-type': 'application/x-www-form-urlencoded' };
	const idOf = (sender, body: string, headers = {}) =>
		eventsIn({ headers, query: {}, bytes: Buffer.from(body) }, sender)[0].id;
	const whatsApp = (value) => JSON.stringify({ entry: [{ changes: [{ value }] }] });

	it.each([
		['github', '{"action":"opened","issue":{"id":1}}', { 'x-github-delivery': 'd' }, 'd'],
		['hubspot', '[{"eventId":1,"attemptNumber":2}]', {}, '66b3e43be6888a8f962163e37a65c846'],
		['linear', '{"webhookTimestamp":1}', { 'linear-delivery': 'd' }, 'd'],
		[
			'slack',
			'payload={"type":"view_closed","user":"é"}',
			FORM,
			'c9082294cd4b41f75d5e0de67bc7a7d4',
		],
		['twilio', 'MessageSid=SM1&SmsStatus=received', FORM, '3e2378d237209b825c0374919aa9571d'],
		[
			'whatsapp',
			whatsApp({ statuses: [{ id: 'wamid.a', status: 'read' }] }),
			{},
			'["wamid.a","read"]',
		],
		['whatsapp', whatsApp({ event: 'APPROVED' }), {}, 'd16f1cfc356a2592a2c0e0d211c236d7'],
		[
			'woocommerce',
			'{"id":1}',
			{ 'x-wc-webhook-topic': 'order.created' },
			'bdc9d0fc6a64ddcbb14bd859bb4fb388',
		],
		['zoom', '{"event_ts":1}', {}, 'a1274b5ac987921d419d03e4c18d57c5'],
		['other', '{"a":1}', { 'idempotency-key': 'k' }, '27676239c38046ecb7bc44eed175a466'],
	])('from %s: %s', (sender, body, headers, stored) => {
		expect(idOf(SENDERS[sender], body, headers)).toBe(stored);
	});

	it('from Other, if equal content is a duplicate for as long as IDs are remembered', () => {
		const isAsStored = (duplicateWithin: string) => {
			const typed = { sender: 'other', check: 'none', identifyBy: 'content', duplicateWithin };
			return (
				idOf(readSender(Settings.ofValues(typed)), '{"a":1}') === 'fc3a9b43dc9a9c280bd5ed71bb50fb28'
			);
		};
		expect(['30 days', '29 days'].map(isAsStored)).toEqual([true, false]);
	});
});

it("remembers Paddle's events for as long as they can be replayed, unless the user says otherwise", () => {
	const daysFor = (typed) => readRules(Settings.ofValues(typed)).keepMs! / (24 * HOUR_MS);
	const chosen = [{ sender: 'paddle' }, { sender: 'paddle', 'options.rememberFor': '7 days' }, {}];
	expect(chosen.map(daysFor)).toEqual([100, 7, 30]);
});
