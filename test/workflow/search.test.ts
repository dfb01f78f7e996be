// Searching with List Jobs, and what Dedup Queue says of names that have changed or are mistyped.

import { cluster, onSite } from '../support/jest/sites';
import { publishDashboard } from '../support/n8n/dashboard';
import { behindWebhook } from '../support/n8n/durable';
import { deliver, intake } from '../support/n8n/intake';
import { askQueue, QUEUE, rows } from '../support/n8n/pipeline';
import type { Site } from '../support/n8n/site';
import { seedQueue } from '../support/seeds';
import { STORES } from '../support/servers';
import { names } from '../support/stores';

const details = async (site: Site, operation: string, parameters = {}) =>
	(await askQueue(site, operation, parameters)).map(({ idempotency }) => idempotency);

describe.each(STORES)('Dedup Queue on %s', (store) => {
	it.concurrent(
		'finds a finished job of Durable Run by a value in its item, but not by its token',
		onSite(store, async (site) => {
			const flow = await site.deploy(behindWebhook(['Webhook > Durable > Work']));
			const headers = { 'x-auth': 'tok-9f8e7d6c5b4a' };
			await flow.send({ order: 1001, email: 'Zoë@Example.com' }, { headers });
			await flow.send({ order: 1002 }, { headers });
			await site.provider.waitFor('/Work', 2);
			await site.drained(QUEUE);
			expect(
				await askQueue(site, 'listJobs', { filter: { search: 'ZOË@example.com' } }),
			).toMatchObject([
				{
					body: { order: 1001 },
					idempotency: {
						status: 'done',
						foundIn: 'body.email',
						searched: 'Looked at 2 jobs, and reached the end.',
					},
				},
			]);
			expect(await details(site, 'listJobs', { filter: { search: 'tok-9f' } })).toEqual([]);
		}),
	);

	it.concurrent(
		'says how far a search has got when its time is up, and goes on from there',
		onSite(store, async (site) => {
			const queue = await seedQueue(site.direct, QUEUE);
			await queue.add(['sought'], { item: { order: 'A-1001' } });
			await queue.add(names(2001));
			await queue.end();
			const filter = { search: 'a-1001', status: ['done'] };
			const [first] = await details(site, 'listJobs', {
				filter,
				options: { longestSearch: '1 ms' },
			});
			expect(first).toMatchObject({
				status: 'search_unfinished',
				searched: expect.stringMatching(
					/^Looked at [\d,]+ jobs so far, back to those that finished at 2/,
				),
			});
			expect(
				await details(site, 'listJobs', { filter, options: { startAfter: first.cursor } }),
			).toMatchObject([{ key: 'sought' }]);
		}),
	);

	it.concurrent(
		"erases only those of a tenant's jobs that a search finds, and leaves it paused",
		onSite(store, async (site) => {
			const queue = await seedQueue(site.direct, QUEUE);
			for (const name of ['ann', 'bob'])
				await queue.add([name], { tenant: 'Acme', item: { email: `${name}@example.com` } });
			await askQueue(site, 'pause', { tenant: 'Acme' });
			const filter = { tenant: 'Acme', search: 'ann@example.com' };
			expect(
				await details(site, 'eraseJobs', { findBy: 'filter', filter, onlyCount: false }),
			).toMatchObject([{ count: 1 }]);
			expect(await site.counts(QUEUE)).toMatchObject({
				waiting: 1,
				heldTenants: [{ name: 'Acme' }],
			});
		}),
	);

	it.concurrent(
		'warns of a mistyped tenant in Pause and in Resume',
		onSite(store, async (site) => {
			await (await seedQueue(site.direct, QUEUE)).add(['a'], { tenant: 'Acme' });
			const warning = async (operation: string, tenant: string) =>
				(await details(site, operation, { tenant }))[0].warning;
			expect(await warning('pause', 'Acne')).toBe(
				'No job of this queue has the tenant "Acne". Did you mean "Acme"?',
			);
			expect([await warning('resume', 'Acne'), await warning('pause', 'ACME')]).toEqual([
				undefined,
				undefined,
			]);
			expect(await warning('resume', 'Amce')).toBe(
				'The tenant "Amce" was not paused. Did you mean "ACME"?',
			);
		}),
	);

	it.concurrent(
		'finds the queue of a renamed workflow by its new name and by its old one',
		onSite(store, async (site) => {
			const flow = await site.deploy({ ...intake({}, { attempts: 1 }), name: 'Shop' });
			site.provider.answer = () => ({ status: 500 });
			await deliver(flow, JSON.stringify(rows('evt_1')[0]));
			await site.drained(flow.queue);
			const { versionId } = await cluster.api.request('GET', `/workflows/${flow.id}`);
			await cluster.api.request('PATCH', `/workflows/${flow.id}`, {
				name: 'Web / Orders',
				versionId,
			});
			for (const queue of ['web / orders / events', 'Shop / Events']) {
				expect(await details(site, 'redriveDead', { queue, jobs: 'all' })).toMatchObject([
					{ count: 1 },
				]);
				await site.drained(flow.queue);
			}
		}),
	);

	it.concurrent(
		'links to a dashboard that is still published, or to none',
		onSite(store, async (site) => {
			const [first, second] = [await publishDashboard(site), await publishDashboard(site)];
			const linked = () => site.direct.dashboardAddress.read();
			expect(await linked()).toBe(second.url());
			await second.deactivate();
			expect(await linked()).toBe(first.url());
			await first.deactivate();
			expect(await linked()).toBeUndefined();
		}),
	);
});
