// Finding jobs and acting on them with the Dedup Queue node.

import { cluster, onSite } from '../support/jest/sites';
import { deployDashboard } from '../support/n8n/dashboard';
import {
	ask,
	failFirst,
	idsOf,
	pipeline,
	QUEUE,
	resuming,
	rows,
	version1Pipeline,
} from '../support/n8n/pipeline';
import type { Site } from '../support/n8n/site';
import {
	call,
	enqueue,
	example,
	queueStep,
	version1,
	type Workflow,
} from '../support/n8n/workflow';
import { LONG_MS } from '../support/queues';
import { seedJobs, seedQueue } from '../support/seeds';
import { STORES } from '../support/servers';
import { sized } from '../support/sized';
import { names } from '../support/stores';
import { until } from '../support/until';

const details = async (site: Site, operation: string, parameters = {}, items?: object[]) =>
	(await ask(site, queueStep({ operation, queue: QUEUE, ...parameters }), items)).map(
		({ idempotency }) => idempotency,
	);
const byEvent = (key: string) => ({ findBy: 'event', key });
const matching = (filter: object, onlyCount = false) => ({
	findBy: 'filter',
	jobs: 'filter',
	filter,
	onlyCount,
});
const keysIn = (found: any[]) => found.map(({ key }) => key);

function alerts(options = {}): Workflow {
	const source = example('alerts-and-dashboard', {
		Alerts: { options: { pollInterval: '200 ms', ...options } },
	});
	return { ...source, nodes: source.nodes.filter(({ name }) => name !== 'Dashboard') };
}

describe.each(STORES)('history on %s', (store) => {
	it.concurrent(
		'tells what happened to an event, and runs it again once it is forgotten',
		onSite(store, async (site) => {
			const flow = await site.deploy(resuming(['Jobs > Charge > Mail']));
			failFirst(site, '/Mail');
			for (let time = 0; time < 3; time++) await flow.send(rows('a'));
			await site.drained(QUEUE);
			const [first, second] = site.provider
				.at('/Mail')
				.map(({ headers }) => headers.execution as string);
			expect(await details(site, 'getJob', byEvent('a'))).toMatchObject([
				{
					...{
						status: 'done',
						payload: { id: 'a' },
						duplicates: 2,
						finishedAt: expect.any(String),
					},
					attempts: [
						{
							outcome: 'failed',
							node: 'Mail',
							executionId: first,
							message: expect.stringContaining('500'),
						},
						{
							outcome: 'done',
							executionUrl: `${cluster.api.url}/workflow/${flow.id}/executions/${second}`,
						},
					],
				},
			]);
			const oldGetJob = version1(queueStep({ operation: 'getJob', queue: QUEUE, ...byEvent('a') }));
			expect(await ask(site, oldGetJob)).toMatchObject([{ idempotency: { status: 'gone' } }]);

			expect(await details(site, 'forgetEvent', byEvent('a'))).toMatchObject([
				{ status: 'forgotten' },
			]);
			await flow.send(rows('a'));
			expect(await site.provider.waitFor('/Charge', 2)).toHaveLength(2);
		}),
	);

	it.concurrent.each([
		[{}, 'gone', 'not_found'],
		[{ keepHistory: '1 day' }, 'done', 'replayed'],
		[{ historyWithPayloads: false }, 'done', 'unchanged'],
	])('a trigger of version 1 with %j leaves a job %s, and a replay %s', (trigger, status, replay) =>
		onSite(store, async (site) => {
			await (await site.deploy(version1Pipeline({ trigger }))).send(rows('a'));
			await site.drained(QUEUE);
			expect(await details(site, 'getJob', { jobId: '1' })).toMatchObject([{ status }]);
			expect(await details(site, 'replayJobs', { jobId: '1' })).toMatchObject([{ status: replay }]);
		})(),
	);

	it.concurrent(
		'runs the newest job in Latest at once, and never replays an older one over it',
		onSite(store, async (site) => {
			const Enqueue = enqueue({ queue: QUEUE, mode: 'latest', group: '={{ $json.site }}' });
			const flow = await site.deploy(
				resuming(['Jobs > Build > Deploy'], { Enqueue }, { backoff: '1 hour' }),
			);
			failFirst(site, '/Deploy');
			await flow.send([{ id: 1, site: 'shop' }]);
			await site.provider.waitFor('/Deploy');
			await flow.send([{ id: 2, site: 'shop' }]);
			await site.drained(QUEUE);
			expect(await details(site, 'replayJobs', { jobId: '1' })).toMatchObject([
				{ status: 'unchanged', was: 'replaced' },
			]);
			const all = matching({ status: ['done', 'replaced'] });
			expect(await details(site, 'replayJobs', all)).toMatchObject([{ count: 1 }]);
			await site.drained(QUEUE);
			expect(site.provider.at('/Build').map(({ body }) => body.id)).toEqual([1, 2, 2]);
		}),
	);

	it.concurrent.each([
		[false, 'outdated'],
		[true, 'redriven'],
	])('a dead job with an older version, holding its group: %s, is %s', (blockOnDead, status) =>
		onSite(store, async (site) => {
			const options = { version: '={{ $json.id }}', blockOnDead };
			const Enqueue = enqueue({
				queue: QUEUE,
				key: '={{ $json.id }}',
				group: '={{ $json.site }}',
				options,
			});
			const flow = await site.deploy(resuming(['Jobs > Save'], { Enqueue }, { attempts: 1 }));
			failFirst(site, '/Save');
			await flow.send([1, 2].map((id) => ({ id, site: 'shop' })));
			await until('its death', async () => (await site.counts(QUEUE)).dead === 1);
			expect(await details(site, 'redriveDead', { jobId: '1' })).toMatchObject([{ status }]);
			await site.drained(QUEUE);
			expect(idsOf(site.provider.calls)).toEqual(blockOnDead ? [1, 1, 2] : [1, 2]);
		})(),
	);

	it.concurrent(
		"replays a group's jobs of a time range once, in order, marked and under new keys",
		onSite(store, async (site) => {
			const Enqueue = enqueue({
				queue: QUEUE,
				key: '={{ $json.id }}',
				group: '={{ $json.group }}',
			});
			const flow = await site.deploy(
				resuming(['Jobs > Work'], { Enqueue, Work: call('/work') }, { includeDetails: true }),
			);
			const run = async (group: string, ...ids: string[]) => {
				await flow.send(ids.map((id) => ({ id, group })));
				await site.drained(QUEUE);
			};
			await run('ann', 'early');
			await run('bob', 'other');
			const from = new Date(await site.direct.claims.now()).toISOString();
			await run('ann', 'a', 'b', 'c');
			const originals = site.provider.calls.splice(0).slice(2);

			expect(
				await details(site, 'replayJobs', { findBy: 'filter', filter: { group: 'ann', from } }),
			).toMatchObject([{ status: 'counted', count: 3 }]);
			await details(site, 'replayJobs', matching({ group: 'ann', from }), [{}, {}]);
			await site.drained(QUEUE);
			const { calls } = site.provider;
			expect(idsOf(calls)).toEqual(['a', 'b', 'c']);
			expect(calls.map(({ body }) => body.idempotency.replayOf)).toEqual(
				originals.map(({ body }) => body.idempotency.jobId),
			);
			expect(
				new Set([...calls, ...originals].map(({ body }) => body.idempotency.providerKey)).size,
			).toBe(6);
		}),
	);

	it.concurrent(
		"lists, brings forward, cancels and erases by each item's filter",
		onSite(store, async (site) => {
			const queue = await seedQueue(site.direct, QUEUE);
			await queue.add(['done'], { tenant: 'Acme' });
			await queue.end();
			const options = { tenant: '={{ $json.tenant }}', delay: '1 day' };
			const jobs = Object.entries({ a: 'Acme', b: 'Acme', c: 'Other', d: 'Third' }).map(
				([id, tenant]) => ({ id, tenant }),
			);
			await ask(site, enqueue({ queue: QUEUE, key: '={{ $json.id }}', options }), jobs);

			const page = (startAfter = '') =>
				details(site, 'listJobs', {
					filter: { tenant: 'acme' },
					limit: 2,
					options: { startAfter },
				});
			const first = await page();
			expect(keysIn([...first, ...(await page(first[1].cursor))])).toEqual(['a', 'b', 'done']);
			expect(await details(site, 'runNow', byEvent('a'))).toMatchObject([{ status: 'due' }]);
			expect(await details(site, 'cancelJob', matching({ keyContains: 'THIRD' }))).toMatchObject([
				{ count: 1 },
			]);
			const tenants = [{ tenant: 'Acme' }, { tenant: 'Nobody' }];
			expect(
				await details(site, 'eraseJobs', matching({ tenant: '={{ $json.tenant }}' }), tenants),
			).toMatchObject([
				{ status: 'erased', count: 3 },
				{ status: 'erased', count: 0 },
			]);
			expect(await details(site, 'listJobs')).toMatchObject([
				{ key: 'c', status: 'delayed' },
				{ key: 'd', status: 'cancelled' },
			]);
		}),
	);

	it.concurrent(
		'refuses a condition that is empty or unreadable, and changes nothing',
		onSite(store, async (site) => {
			await (await seedQueue(site.direct, QUEUE)).add(['a']);
			for (const [parameters, cause] of [
				[matching({ tenant: '={{ $json.missing }}' }), '"Tenant" gave nothing'],
				[matching({ group: ' ' }), '"Group" is empty'],
				[matching({ from: 'yesterday' }), '"From" is "yesterday", which is not a date'],
				[matching({ status: '=lost' }), '"lost" is not a status'],
				[{ findBy: 'group', key: 'ann' }, 'only the newest job'],
			] as const)
				await expect(details(site, 'eraseJobs', parameters)).rejects.toThrow(cause);
			const merging = {
				queue: QUEUE,
				mode: 'latest',
				key: '={{ $json.id }}',
				group: '={{ "ann" }}',
			};
			await ask(site, enqueue(merging), rows('older', 'newer'));
			expect(await details(site, 'eraseJobs', byEvent('older'))).toMatchObject([
				{ status: 'unchanged' },
			]);
			expect(await site.counts(QUEUE)).toMatchObject({ waiting: 2 });
		}),
	);

	it.concurrent(
		'redrives many dead jobs by cause, while the queue keeps moving',
		onSite(store, async (site) => {
			const [queue, count] = [await seedQueue(site.direct, QUEUE), sized(1500, 50_000)];
			await queue.add(names(count));
			await queue.end('"Mail" failed with HTTP 429: Slow down');
			await queue.add(['other']);
			await queue.end('"Ship" failed: No address');
			expect(
				await details(site, 'redriveDead', matching({ errorContains: 'http 429' }, true)),
			).toMatchObject([{ count }]);

			const redriving = details(site, 'redriveDead', matching({ errorContains: 'http 429' }));
			// Each job that is taken dies again, and must not be redriven twice.
			await until('a redriven job', async () => {
				const run = await queue.take();
				await run.settle({ outcome: 'dead', reason: 'failed', message: 'HTTP 429' });
				return run.jobs.length > 0;
			});
			expect(await redriving).toMatchObject([{ status: 'redriven', count }]);
			expect(await site.counts(QUEUE)).toMatchObject({ waiting: count - 1, dead: 2 });
		}),
		LONG_MS,
	);

	it.concurrent(
		'alerts to a backlog that grows old, and to a queue with jobs and no trigger',
		onSite(store, async (site) => {
			await seedJobs(site.direct, 'forgotten', ['a']);
			await site.pause(QUEUE);
			await (await site.deploy(pipeline())).send(rows('a', 'b'));
			await site.deploy(alerts({ backlogAge: '1 second' }));
			expect(
				(await site.provider.waitFor('/alerts', 2)).map(({ body }) => body.text).sort(),
			).toEqual([
				expect.stringMatching(/"forgotten" has 1 waiting job.*no published trigger takes them$/),
				expect.stringMatching(/"work" has 2 waiting job.*it is paused$/),
			]);
		}),
	);
});

// Both stores side by side, since most of the time is spent waiting.
describe('the alert trigger', () => {
	it.concurrent.each(STORES)(
		'delivers each of a burst of alerts once to a receiver that throttles, with a link to its page, on %s',
		(store) =>
			onSite(store, async (site) => {
				const [url, count] = [await deployDashboard(site), sized(12, 60)];
				await seedJobs(site.direct, 'mail', names(count), 'no');
				const delivered: string[] = [];
				let windowEndsAt = 0;
				site.provider.answer = ({ body }) => {
					if (Date.now() < windowEndsAt) return { status: 429 };
					if (delivered.push(body.link) % (count / 3) === 0 && delivered.length < count / 2)
						windowEndsAt = Date.now() + 1000;
				};
				await site.deploy(alerts({ groupByCause: false }));
				await until('the alerts', () => delivered.length >= count);
				expect(site.provider.calls.length).toBeGreaterThan(count);
				expect(delivered.map((link) => link.replace(/queue=\w+/, '')).sort()).toEqual(
					names(count)
						.map((_name, at) => `${url}?&job=${at + 1}`)
						.sort(),
				);
			})(),
	);
});
