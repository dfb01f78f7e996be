// The mappings in docs/other-queues.md for people who come from sidekiq-unique-jobs.

import { onSite } from '../support/jest/sites';
import {
	askQueue,
	overlaps,
	pipeline,
	QUEUE,
	through,
	type Pipeline,
} from '../support/n8n/pipeline';
import type { Site } from '../support/n8n/site';
import { call, enqueue, guard, queueStep, webhook, workflow } from '../support/n8n/workflow';
import { STORES } from '../support/servers';

const byGroup = { key: '', group: '={{ $json.id }}' };
const whilePending = { ...byGroup, mode: 'whilePending' };
const job = (n: number) => [{ id: 'report', n }];

/** Sends one job four times: first, while that waits, while it runs, and after it. Returns which ran. */
async function runsOfFour(site: Site, parts: Pipeline): Promise<number[]> {
	const flow = await site.deploy(pipeline(parts));
	await site.pause(QUEUE);
	for (const n of [1, 2]) await flow.send(job(n));
	const finish = site.provider.hold(({ path }) => path === '/work');
	await site.resume(QUEUE);
	await site.provider.waitFor('/work');
	await flow.send(job(3));
	finish();
	await site.drained(QUEUE);
	await flow.send(job(4));
	await site.drained(QUEUE);
	expect(overlaps(site.provider.at('/work'))).toEqual([]);
	return site.provider.at('/work').map(({ body }) => body.n);
}

describe.each(STORES)('sidekiq-unique-jobs on %s', (store) => {
	it.concurrent.each([
		['until_executed', whilePending, [1, 4]],
		[
			'until_executing and until_and_while_executing',
			{ ...whilePending, pendingUntil: 'started' },
			[1, 3, 4],
		],
		['until_expired', { options: { rememberFor: '1 hour' } }, [1]],
		[
			'while_executing, and the switch for tests',
			{ ...whilePending, options: { deduplicate: false } },
			[1, 2, 3, 4],
		],
		['on_conflict: replace', { ...byGroup, mode: 'latest' }, [2, 3, 4]],
		['lock_args', { ...whilePending, group: '={{ $json.id }}:{{ $json.n > 0 }}' }, [1, 4]],
	])('%s', (_name, parameters, ran) =>
		onSite(store, async (site) => {
			expect(await runsOfFour(site, { enqueue: parameters })).toEqual(ran);
		})(),
	);

	it.concurrent(
		'on_conflict: log, raise and reject',
		onSite(store, async (site) => {
			const parameters = { queue: QUEUE, ...whilePending };
			const source = through(enqueue(parameters));
			const { nodes, connections } = workflow(
				{
					Log: call('/log'),
					Reject: enqueue({ ...parameters, queue: 'rejected', options: { deduplicate: false } }),
				},
				['Node:1 > Log', 'Node:1 > Reject'],
			);
			const flow = await site.deploy({
				...source,
				nodes: [...source.nodes, ...nodes],
				connections: { ...source.connections, ...connections },
			});
			await flow.run([...job(1), ...job(2)]);
			expect(site.provider.calls).toMatchObject([
				{ body: { n: 2, idempotency: { reason: 'pending', jobId: 1 } } },
			]);
			expect(await askQueue(site, 'getCounts', { queue: 'rejected' })).toMatchObject([
				{ idempotency: { waiting: 1 } },
			]);

			const raising = await site.deploy(
				through(enqueue({ ...parameters, options: { onDuplicate: 'stop' } })),
			);
			expect((await raising.run(job(3))).error?.message).toContain('already has a pending job');
		}),
	);

	it.concurrent(
		'on_conflict: reschedule',
		onSite(store, async (site) => {
			const nodes = {
				Lock: guard({ operation: 'lock', key: '={{ $json.id }}' }),
				Later: queueStep({ operation: 'retryLater', retryAfter: '1' }),
				Note: call('/later'),
			};
			const chains = ['Jobs > Lock > Work', 'Lock:1 > Later > Note'];
			const flow = await site.deploy(
				pipeline({ enqueue: { key: '={{ $json.n }}' }, nodes, chains }),
			);
			const finish = site.provider.hold(({ path }) => path === '/work');
			await flow.send([...job(1), ...job(2)]);
			await site.provider.waitFor('/later');
			finish();
			expect(await site.drained(QUEUE)).toBe(0);
			expect(site.provider.at('/work').map(({ body }) => body.idempotency.attempt)).toEqual([1, 1]);
			expect(overlaps(site.provider.at('/work'))).toEqual([]);
		}),
	);

	it.concurrent(
		'unique_across_queues',
		onSite(store, async (site) => {
			const key = '={{ $json.body.id }}';
			for (const queue of ['high', 'low']) {
				const nodes = {
					Webhook: webhook(),
					Guard: guard({ key, afterUnfinished: 'runAgain', options: { scopeName: 'reports' } }),
					Enqueue: enqueue({ queue, key }),
				};
				await (await site.deploy(workflow(nodes, ['Webhook > Guard > Enqueue']))).run({ id: 1 });
			}
			expect([await site.counts('high'), await site.counts('low')]).toMatchObject([
				{ waiting: 1 },
				{ waiting: 0 },
			]);
		}),
	);
});
