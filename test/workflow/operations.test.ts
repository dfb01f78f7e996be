import { cluster, onSite } from '../support/jest/sites';
import { ask, askQueue, pipeline, QUEUE, rows } from '../support/n8n/pipeline';
import type { Site } from '../support/n8n/site';
import {
	alertTrigger,
	call,
	example,
	guard,
	splitOut,
	webhook,
	workflow,
} from '../support/n8n/workflow';
import { seedClaims, seedJobs } from '../support/seeds';
import { STORES } from '../support/servers';
import { names } from '../support/stores';
import { until } from '../support/until';

const askGuard = async (site: Site, operation: string, parameters = {}, items?: object[]) =>
	(await ask(site, guard({ operation, ...parameters }), items)).map(
		({ idempotency }) => idempotency,
	);
const asItems = (details: object[]) => details.map((idempotency) => ({ idempotency }));
const alertsOnly = () => {
	const source = example('alerts-and-dashboard', {
		Alerts: { options: { pollInterval: '500 ms' } },
	});
	return { ...source, nodes: source.nodes.filter(({ name }) => name !== 'Dashboard') };
};

describe.each(STORES)('an operator on %s', (store) => {
	it.concurrent(
		'lists interrupted claims, marks one done and releases another',
		onSite(store, async (site) => {
			const nodes = {
				Webhook: webhook(),
				Guard: guard({ key: '={{ $json.body.id }}' }),
				Call: call('/call'),
			};
			const flow = await site.deploy({
				...workflow(nodes, ['Webhook > Guard > Call']),
				name: 'Shop',
			});
			site.provider.answer = () => ({ status: 500 });
			const first = await flow.run({ id: 'Évt 1' });
			for (const id of ['Évt 1', 'evt 2']) await flow.run({ id });

			const listed = await askGuard(site, 'list');
			expect(listed).toMatchObject([
				{
					key: 'Évt 1',
					status: 'interrupted',
					reason: 'failed',
					attempt: 1,
					duplicates: 1,
					scopeLabel: 'Shop / Guard',
					executionUrl: `${cluster.api.url}/workflow/${flow.id}/executions/${first.id}`,
				},
				{ key: 'evt 2' },
			]);
			expect(await site.search('searchScopes', 'shop')).toEqual([
				{ name: 'Shop / Guard', value: listed[0].scope },
			]);
			expect(await askGuard(site, 'count', { scope: ' shop / guard ' })).toMatchObject([
				{ status: 'needs_attention', interrupted: 2, running: 0 },
			]);

			expect(await askGuard(site, 'get', { scope: 'Shop / Guard', key: 'evt 2' })).toMatchObject([
				{ status: 'interrupted' },
			]);
			await askGuard(site, 'markDone', { options: { result: 'by hand' } }, asItems([listed[0]]));
			await askGuard(site, 'releaseKey', {}, asItems([listed[1]]));
			await expect(askGuard(site, 'releaseKey', {}, asItems([listed[0]]))).rejects.toThrow(
				'is done, so it was not released',
			);
			site.provider.answer = () => undefined;
			expect((await flow.run({ id: 'Évt 1' })).details('Guard', 1)).toMatchObject([
				{ result: 'by hand' },
			]);
			expect((await flow.run({ id: 'evt 2' })).items('Guard')).toHaveLength(1);

			for (const line of ['1 new', '1 duplicate', '1 marked done', '1 released']) {
				expect(cluster.logs).toContain(`Idempotency Guard: ${line}`);
			}
			expect(cluster.logs).not.toContain('evt 2');
		}),
	);

	it.concurrent(
		'pages through claims by scope, state and age',
		onSite(store, async (site) => {
			await seedClaims(site.direct, 'a', 'interrupted', names(3));
			await seedClaims(site.direct, 'a', 'running', ['busy']);
			await seedClaims(site.direct, 'b', 'interrupted', ['other']);
			const page = (startAfter = '') =>
				askGuard(site, 'list', { state: 'any', limit: '3', options: { startAfter } });
			const first = await page();
			expect([...first, ...(await page(first[2].cursor))].map(({ key }) => key).sort()).toEqual([
				'busy',
				...names(3),
				'other',
			]);
			expect(
				await askGuard(site, 'list', { scope: 'B', options: { includeInput: true } }),
			).toMatchObject([{ input: { id: 'other' } }]);
			expect(await askGuard(site, 'list', { olderThan: '1 Hour' })).toEqual([]);
		}),
	);

	it.concurrent(
		'does not release a later attempt than the one that was listed',
		onSite(store, async (site) => {
			await seedClaims(site.direct, 'a', 'interrupted', ['k']);
			const listed = asItems(await askGuard(site, 'list'));
			await seedClaims(site.direct, 'a', 'running', ['k'], { takeOver: ['failed'] });
			const insist = { options: { evenIfRunning: true, includeDetails: true } };
			await expect(askGuard(site, 'releaseKey', {}, listed)).rejects.toThrow('is being worked on');
			await expect(askGuard(site, 'releaseKey', insist, listed)).rejects.toThrow('meanwhile');
			expect(await askGuard(site, 'releaseKey', { ...insist, scope: 'A', key: 'k' })).toMatchObject(
				[{ status: 'released' }],
			);
		}),
	);

	it.concurrent(
		"acts on each item's own scope when the Guard's is an expression",
		onSite(store, async (site) => {
			for (const tenant of ['a', 'b']) await seedClaims(site.direct, tenant, 'done', ['1', '2']);
			const key = '={{ $json.id }}';
			const nodes = {
				Webhook: webhook(),
				Split: splitOut(),
				Guard: guard({ key, options: { scopeName: '={{ $json.tenant }}' } }),
				Forget: guard({ operation: 'forget', key, options: { includeDetails: true } }),
			};
			const flow = await site.deploy(workflow(nodes, ['Webhook > Split > Forget']));
			const both = await flow.run([
				{ tenant: 'a', id: 1 },
				{ tenant: 'b', id: 2 },
			]);
			expect(both.details('Forget')).toMatchObject([
				{ scope: 'a', was: 'done' },
				{ scope: 'b', was: 'done' },
			]);
			expect((await flow.run([{ id: 1 }])).error?.message).toContain('gives nothing');
		}),
	);

	it.concurrent(
		'is told the cause of bad input',
		onSite(store, async (site) => {
			await seedClaims(site.direct, 'a', 'interrupted', ['k']);
			const causes: Array<[string, object, string]> = [
				['list', { olderThan: '={{ 10 }}' }, '"Older Than" is "10", which is not a length of time'],
				['list', { options: { startAfter: '2' } }, 'not a cursor of this list'],
				['recover', { scope: 'a', limit: 'many' }, '"Limit" is "many"'],
				['recover', {}, 'This workflow has no Guard'],
				['markDone', { scope: 'a', key: 'K' }, 'has no record of the key "K"'],
				['releaseKey', {}, 'This workflow has no Guard'],
			];
			for (const [operation, parameters, cause] of causes) {
				await expect(askGuard(site, operation, parameters)).rejects.toThrow(cause);
			}
		}),
	);

	it.concurrent(
		'is alerted once to each lapse and death, with no further delivery, also to those while alerts were off',
		onSite(store, async (site) => {
			const texts = () => site.provider.at('/alerts').map(({ body }) => body.text);
			await seedClaims(site.direct, 'orders', 'interrupted', ['before']);
			const alerts = await site.deploy(alertsOnly());
			await site.provider.waitFor('/alerts');
			await seedClaims(site.direct, 'orders', 'running', ['lapsing'], { leaseMs: 1000 });
			await site.provider.waitFor('/alerts', 2);

			await cluster.api.deactivate(alerts.id);
			await seedJobs(site.direct, 'mail', ['while off'], 'No such address');
			await alerts.activate();
			await site.provider.waitFor('/alerts', 3);

			const jobs = await site.deploy(pipeline({ trigger: { attempts: 1 } }));
			site.provider.answer = ({ path }) => ({ status: path === '/work' ? 400 : 200 });
			await jobs.send(rows('bad'));
			await site.provider.waitFor('/alerts', 4);
			await askQueue(site, 'redriveDead', { jobs: 'all' });
			await site.provider.waitFor('/alerts', 5);
			expect(texts()).toEqual([
				'The key "before" in "orders" is interrupted (failed)',
				'The key "lapsing" in "orders" is interrupted (crashed)',
				'Job 1 of the queue "mail", with the key "while off", is dead (rejected)',
				...Array(2).fill(`Job 1 of the queue "${QUEUE}", with the key "bad", is dead (failed)`),
			]);
		}),
	);

	it.concurrent(
		'gets an alert again if its workflow failed, and sees it in the editor without using it up',
		onSite(store, async (site) => {
			await seedClaims(site.direct, 'orders', 'interrupted', ['a']);
			const alerts = await site.deploy(alertsOnly(), { active: false });
			const tried = await alerts.runInEditor({}, { triggerToStartFrom: { name: 'Alerts' } });
			expect(tried.details('Alerts')).toMatchObject([{ status: 'interrupted', key: 'a' }]);

			const Alerts = alertTrigger({ alertOn: 'claims', scope: 'odrers' });
			await site.deploy(workflow({ Alerts }, []));
			await until('a warning', () => cluster.logs.includes('no scope called "odrers"'));

			site.provider.answer = () => ({ status: site.provider.calls.length === 2 ? 500 : 200 });
			await alerts.activate();
			const [, failed, again] = await site.provider.waitFor('/alerts', 3);
			expect(again.body).toEqual(failed.body);
		}),
	);
});
