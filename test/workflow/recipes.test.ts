// The examples of docs/recipes.md. Only the pause between attempts is shorter than in their files.

import { useTabs } from '../support/dashboardTab';
import { startedByWebhooks } from '../support/exampleScenarios';
import { testOn } from '../support/jest/sites';
import { statusesOf } from '../support/n8n/intake';
import { busiestWindow, deadJobs, upTo } from '../support/n8n/pipeline';
import type { Deployed, Site } from '../support/n8n/site';
import { example } from '../support/n8n/workflow';
import type { Answer } from '../support/receiver';
import { detailsOf, failedWith, submit } from '../support/reportScenarios';
import { STORES } from '../support/servers';

const SOON = { options: { backoff: '10 ms' } };
const EMAIL = 'ann@example.com';

function sendOrder(flow: Deployed, number: number, lines = 1) {
	const line_items = upTo(lines).map((sku) => ({ sku, quantity: 1 }));
	const headers = { 'x-shopify-topic': 'orders/create', 'x-shopify-webhook-id': `w${number % 10}` };
	return flow.send({ order_number: number, email: EMAIL, line_items }, { headers });
}

/** Gives the first calls to a path those answers. Any other call gets its path as an ID. */
function answerFirst(site: Site, path: string, ...answers: Answer[]): void {
	site.provider.answer = (call) =>
		(call.path === path && answers.shift()) || { body: { id: call.path } };
}

const bodiesAt = (site: Site, path: string) => site.provider.at(path).map(({ body }) => body);
const paths = (site: Site) => site.provider.calls.map(({ path }) => path).join(' ');

describe.each(STORES)('the recipes on %s:', (store) => {
	const test = testOn(store);

	test('order-lines books again only the line that failed, and confirms once with all lines', async (site) => {
		const flow = await site.deploy(example('order-lines', { Orders: SOON }));
		const timesBooked = (line: number) =>
			bodiesAt(site, '/bookings').filter(({ sku }) => sku === line).length;
		site.provider.answer = ({ body: { sku } }) =>
			sku === 13 && timesBooked(13) === 1 ? { status: 500 } : { body: { id: sku } };
		const answers = await Promise.all(upTo(3).map(() => sendOrder(flow, 1001, 20)));
		expect([statusesOf(answers), await site.drained(flow.queue)]).toEqual([[200], 0]);
		expect(upTo(20).map(timesBooked)).toEqual(upTo(20).map((line) => (line === 13 ? 2 : 1)));
		expect(bodiesAt(site, '/bookings').at(-1)).toEqual({ order: 1001, sku: 13, quantity: 1 });
		expect(bodiesAt(site, '/mails')).toEqual([{ to: EMAIL, bookings: upTo(20) }]);
	});

	test('charge-ship-mail repeats only a mail that failed, however often the event comes', async (site) => {
		const flow = await site.deploy(example('charge-ship-mail', { Events: SOON }));
		answerFirst(site, '/mails', { status: 503 });
		const answers = await Promise.all(upTo(3).map(() => flow.send({ id: 'evt_1' })));
		expect([statusesOf(answers), await site.drained(flow.queue)]).toEqual([[200], 0]);
		const mail = { event: 'evt_1', charge: '/charges', shipment: '/shipments' };
		expect(site.provider.calls.map(({ body }) => body)).toEqual([
			{ event: 'evt_1' },
			{ event: 'evt_1', charge: '/charges' },
			mail,
			mail,
		]);
	});

	test('charge-ship-mail sends a charge that got no answer again, with the same key', async (site) => {
		const flow = await site.deploy(example('charge-ship-mail', { Events: SOON }));
		answerFirst(site, '/charges', { breaks: 'before' });
		await flow.send({ id: 'evt_1' });
		expect(await site.drained(flow.queue)).toBe(0);
		expect(paths(site)).toBe('/charges /charges /shipments /mails');
		const [first, second] = site.provider.calls.map(({ headers }) => headers['idempotency-key']);
		expect(first).toHaveLength(36);
		expect(second).toBe(first);
	});

	test('charge-ship-mail without its header asks about that charge, and goes on after the answer', async (site) => {
		const flow = await site.deploy(example('charge-ship-mail', { Charge: { sendHeaders: false } }));
		answerFirst(site, '/charges', { breaks: 'before' });
		await flow.send({ id: 'evt_1' });
		const { answerUrl } = detailsOf(await failedWith(flow, 'waits for your answer'));
		await submit(answerUrl, 'It happened', '{"id":"ch_1"}');
		expect(await site.drained(flow.queue)).toBe(0);
		expect(paths(site)).toBe('/charges /shipments /mails');
		expect(bodiesAt(site, '/shipments')).toEqual([{ event: 'evt_1', charge: 'ch_1' }]);
	});

	test('nightly-mailing mails each row once a night, and reads no row again to retry a mail', async (site) => {
		const source = example('nightly-mailing', { 'Durable Run': SOON });
		const flow = await site.deploy(startedByWebhooks(source));
		site.provider.answer = ({ path, body }) => {
			if (path === '/subscribers') return { body: ['a', 'b', 'c'].map((email) => ({ email })) };
			return { status: body.to === 'b' && site.provider.calls.length <= 4 ? 503 : 200 };
		};
		const night = async () => {
			const before = site.provider.calls.length;
			await flow.run({});
			expect(await site.drained(flow.queueOf('Durable Run'))).toBe(0);
			return site.provider.calls
				.slice(before)
				.map(({ body }) => body?.to ?? 'read')
				.sort();
		};
		expect(await night()).toEqual(['a', 'b', 'b', 'c', 'read']);
		expect(await night()).toEqual(['a', 'b', 'c', 'read']);
	});

	test('call-limit spreads its calls, and after a 429 adds only the contact that is left', async (site) => {
		const source = example('call-limit', { 'Durable Run': SOON });
		const flow = await site.deploy(startedByWebhooks(source));
		const contacts = upTo(30).map((number) => ({ email: `${number}@example.com` }));
		site.provider.answer = ({ path }) => {
			if (path === '/new-contacts') return { body: contacts };
			if (site.provider.at(path).length === 30)
				return { status: 429, headers: { 'retry-after': '1' } };
		};
		await flow.run({});
		expect(await site.drained(flow.queueOf('Durable Run'))).toBe(0);
		const added = site.provider.at('/members');
		expect([added.length, site.provider.calls.length]).toEqual([31, 32]);
		expect(new Set(added.map(({ body }) => body.email)).size).toBe(30);
		expect(added[30].body).toEqual(added[29].body);
		expect(added[30].startedAt - added[29].startedAt).toBeGreaterThanOrEqual(1000);
		// A busy machine bunches calls up on their way, so this leaves room.
		const moments = added.map(({ startedAt }) => startedAt);
		expect(busiestWindow(moments, 1000)).toBeLessThan(20);
	});

	async function ship(site: Site, ...answers: Answer[]) {
		const flow = await site.deploy(example('refund-unshipped', { Orders: SOON }));
		answerFirst(site, '/shipments', ...answers);
		await sendOrder(flow, 1001);
		return await deadJobs(site, flow.queue);
	}

	test('refund-unshipped refunds nothing for a passing error', async (site) => {
		expect(await ship(site, { status: 503 })).toEqual([]);
		expect(paths(site)).toBe('/charges /shipments /shipments /mails');
		expect(bodiesAt(site, '/mails')).toEqual([{ to: EMAIL, shipment: '/shipments' }]);
	});

	test('refund-unshipped refunds the charge once after three refusals', async (site) => {
		expect(await ship(site, ...upTo(3).map(() => ({ status: 422 })))).toEqual([]);
		expect(paths(site)).toBe('/charges /shipments /shipments /shipments /refunds');
		expect(bodiesAt(site, '/refunds')).toEqual([{ charge: '/charges' }]);
	});

	test('refund-unshipped asks about a parcel that may have gone out', async (site) => {
		expect(await ship(site, { status: 504 })).toMatchObject([{ callsInDoubt: [{ node: 'Ship' }] }]);
		expect(paths(site)).toBe('/charges /shipments');
	});
});

describe('the recipe for order 1001', () => {
	const inTab = useTabs();

	it(
		'finds the order in alerts-and-dashboard by its number, and shows the line that stopped it',
		inTab('postgres', async (site, tab) => {
			const flow = await site.deploy(example('order-lines', { Orders: SOON }));
			site.provider.answer = ({ body }) => ({ status: body.sku === 3 ? 422 : 200 });
			await sendOrder(flow, 1001, 3);
			await sendOrder(flow, 1002, 2);
			expect(await site.drained(flow.queue)).toBe(1);
			await tab.home();
			await tab.search('1001');
			expect(await tab.rows()).toEqual([
				expect.stringMatching(/^w1 orders\/create dead .* body.order_number: 1001\b/),
			]);
			await tab.click('w1');
			expect(await tab.text()).toMatch(/Book Line.*422/s);
			await tab.search(EMAIL);
			expect(await tab.rows()).toHaveLength(2);
		}),
	);
});
