// Finding a job in the dashboard, seeing its calls, and being asked before anything is done.

import { useTabs } from '../support/dashboardTab';
import { deliver, intake } from '../support/n8n/intake';
import { QUEUE, resuming, rows, upTo } from '../support/n8n/pipeline';
import { splitOut } from '../support/n8n/workflow';
import { LONG_MS } from '../support/queues';
import { seedClaims, seedQueue } from '../support/seeds';
import { STORES } from '../support/servers';
import { sized } from '../support/sized';
import { names } from '../support/stores';

const inTab = useTabs();

describe.each(sized(STORES.slice(0, 1), [...STORES]))('the dashboard on %s', (store) => {
	it(
		'finds an event by a value in its payload, with its type, and says what it has covered',
		inTab(store, async (site, tab) => {
			const flow = await site.deploy(intake());
			for (const order of [1001, 1002]) {
				const data = { order, email: `Ann${order}@Example.com` };
				await deliver(
					flow,
					JSON.stringify({ id: `evt_${order % 10}`, type: 'invoice.paid', data }),
				);
			}
			await site.drained(flow.queue);
			await tab.home();
			await tab.search('1001');
			expect(await tab.rows()).toEqual([
				expect.stringMatching(/^evt_1 invoice.paid done .* body.data.order: 1001 /),
			]);
			await tab.search('ann1002@example.COM');
			await tab.click('evt_2');
			expect(await tab.text('dl')).toContain('Type\ninvoice.paid');
			await tab.search('1003');
			expect(await tab.text()).toMatch(
				/^Nothing found.*does not show that the event never came.*Looked at 2 jobs, and reached the end. Finished jobs are kept for 7 days/s,
			);
		}),
	);

	it(
		'looks further from where a search has stopped',
		inTab(store, async (site, tab) => {
			const queue = await seedQueue(site.direct, 'mail');
			await queue.add(names(60), { item: { email: 'ann@example.com' } });
			await queue.end();
			await tab.home();
			await tab.search('ann@');
			expect(await tab.text('.covered')).toContain(
				'Looked at 50 jobs so far, back to those that finished at',
			);
			expect(await tab.text()).toContain('The search has not reached the end.');
			await tab.click('Look further');
			expect(await tab.text()).not.toContain('has not reached the end');
			expect(await tab.rows()).toHaveLength(10);
			expect(await tab.text('.covered')).toContain('Looked at 60 jobs, and reached the end.');
		}),
	);

	it(
		"shows which of a job's calls are done, have failed and are in doubt",
		inTab(store, async (site, tab) => {
			const statuses: Record<number, number> = { 3: 422, 5: 504 };
			site.provider.answer = ({ path, body }) => ({
				body,
				status: path === '/Book' ? statuses[body.id] : 200,
			});
			const flow = await site.deploy(
				resuming(['Jobs > Charge > Rows > Book > Mail'], { Rows: splitOut() }),
			);
			await flow.send([{ id: 'order', body: rows(...upTo(6)) }]);
			await site.drained(QUEUE);
			await tab.home();
			await tab.click('order');
			expect(await tab.texts('.calls tbody tr')).toEqual([
				'"Charge" done',
				'items 1–2, 4, 6 of "Book" done',
				expect.stringMatching(/^item 3 of "Book" failed POST \S+ was answered 422$/),
				expect.stringMatching(/^item 5 of "Book" in doubt POST \S+ was answered 504$/),
			]);
		}),
	);

	it(
		'asks before it pauses a tenant that has no job',
		inTab(store, async (site, tab) => {
			await (await seedQueue(site.direct, 'mail')).add(['a'], { tenant: 'Acme' });
			await tab.home();
			await tab.click('mail');
			const pause = async (tenant: string) => {
				await tab.unfold('Paused and held tenants');
				await tab.page.getByLabel('Tenant to pause').fill(tenant);
				await tab.click('Pause tenant');
			};
			await pause('Acne');
			expect(await tab.text()).toContain(
				'No job of this queue has the tenant "Acne". Did you mean "Acme"?',
			);
			await tab.click('Back');
			await pause('acme');
			expect((await site.counts('mail')).heldTenants).toEqual([{ name: 'acme' }]);
		}),
	);

	it(
		"shows a renamed workflow's queue by its new name",
		inTab(store, async (site, tab) => {
			const flow = await site.deploy({ ...intake(), name: 'Shop' });
			await deliver(flow, JSON.stringify({ id: 'evt_1' }));
			await site.drained(flow.queue);
			const { api } = site.cluster;
			const { versionId } = await api.request('GET', `/workflows/${flow.id}`);
			await api.request('PATCH', `/workflows/${flow.id}`, { name: 'Orders', versionId });
			await tab.home();
			await tab.click('Orders / Events');
			expect(await tab.rows()).toEqual([expect.stringMatching(/^evt_1/)]);
		}),
	);

	it(
		'resolves many interrupted claims at once, but none that came after the count',
		inTab(store, async (site, tab) => {
			await seedClaims(site.direct, 'orders', 'interrupted', names(222));
			await seedClaims(site.direct, 'orders', 'running', ['at work']);
			await tab.home();
			await tab.click('orders');
			for (const box of (await tab.page.getByRole('checkbox').all()).slice(0, 2)) await box.check();
			await tab.bulk('Release', 'Selected keys');
			await tab.click('Release');
			expect(await tab.notice()).toBe('2 keys in "orders" were released.');
			await tab.bulk('Mark done');
			expect(await tab.heading()).toBe('Mark 220 keys in "orders" done?');
			await seedClaims(site.direct, 'orders', 'interrupted', ['later']);
			await tab.click('Mark done');
			expect(await tab.notice()).toBe('220 keys in "orders" were marked done.');
			expect(await tab.rows()).toEqual([expect.stringMatching(/^later/)]);
			await tab.click('running', 'at work');
		}),
	);

	it(
		'keeps the picked cause through a filter and a pause, and asks before it runs one job',
		inTab(store, async (site, tab) => {
			const queue = await seedQueue(site.direct, 'mail');
			for (const status of [429, 500]) {
				await queue.add([`ann ${status}`, `bob ${status}`]);
				await queue.end(`"Mail" failed with HTTP ${status}: No`);
			}
			await queue.add(['reminder'], { delayMs: LONG_MS });
			await tab.home();
			await tab.click('mail', '"Mail" failed with HTTP 429');
			await tab.filter({ 'payload contains': 'ann' });
			await tab.click('Pause');
			expect(await tab.rows()).toEqual([expect.stringMatching(/^ann 429/)]);

			await tab.click('ann 429', 'Redrive');
			expect(await site.counts('mail')).toMatchObject({ dead: 4 });
			await tab.click('Redrive', 'delayed 1', 'reminder', 'Run now');
			expect(await site.counts('mail')).toMatchObject({ dead: 3, delayed: 1 });
		}),
	);

	it(
		'never scrolls sideways, from a phone to a small laptop',
		inTab(store, async (site, tab) => {
			const [long, wide] = [
				'x'.repeat(90),
				'Shopify orders for the German shop / Dedup Webhook Trigger',
			];
			await seedClaims(site.direct, `${wide} ${long}`, 'interrupted', [long]);
			const queue = await seedQueue(site.direct, wide);
			const labels = { tenant: long, eventType: `customer.subscription.${long}` };
			await queue.add([long, 'b'], labels);
			await queue.end(`"${long}" failed with HTTP 500: ${long}`);
			await queue.add(['c'], labels);
			await site.direct.jobs.setPaused(queue.id, true, long);
			await site.direct.webhooks.addRequests(queue.id, {
				filtered: 1e6,
				refused: 1e6,
				reason: 'stale',
			});
			const tooWide = [];
			for (const query of ['', `queue=${queue.id}`, `queue=${queue.id}&job=1`, `find=${long}`]) {
				await tab.page.goto(`${tab.url}?${query}`);
				for (const width of [360, 673, 768, 900, 1024]) {
					await tab.page.setViewportSize({ width, height: 700 });
					if ((await tab.page.evaluate('document.documentElement.scrollWidth')) !== width)
						tooWide.push([query, width]);
				}
			}
			expect(tooWide).toEqual([]);
		}),
	);
});
