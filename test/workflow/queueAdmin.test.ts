// What people read when they look after a queue.

import { onSite } from '../support/jest/sites';
import { ask, askQueue, deadJobs, pipeline, QUEUE, rows, through } from '../support/n8n/pipeline';
import { Site } from '../support/n8n/site';
import { enqueue, queueStep, queueTrigger, workflow } from '../support/n8n/workflow';
import { queueIn } from '../support/queues';
import { seedJobs } from '../support/seeds';
import { STORES } from '../support/servers';
import { until } from '../support/until';

const key = '={{ $json.id }}';
const statusOf = async (...asked: Parameters<typeof askQueue>) =>
	(await askQueue(...asked))[0].idempotency.status;

describe.each(STORES)('looking after a queue on %s', (store) => {
	it.concurrent.each([
		{ message: '"email" is invalid' },
		{ errors: [{ field: 'email', detail: '"email" is invalid' }] },
		{ errors: { email: ['"email" is invalid'] } },
		'"email" is invalid',
	])("a dead job's message has the node, the status and the text of %j", (body) =>
		onSite(store, async (site) => {
			site.provider.answer = () => ({ status: 422, body });
			await (await site.deploy(pipeline({ trigger: { attempts: 1 } }))).send(rows(1));
			const [{ message }] = await deadJobs(site);
			expect(message).toMatch(/^"Work" failed with HTTP 422: .*"email" is invalid/);
		})(),
	);

	it.concurrent(
		'a message of our own nodes has real quotation marks, and an error in publishing its remedy',
		onSite(store, async (site) => {
			const Work = enqueue({ queue: 'next', key: 'id' });
			await (
				await site.deploy(pipeline({ trigger: { attempts: 1 }, nodes: { Work } }))
			).send(rows(1));
			expect((await deadJobs(site))[0].message).toContain('Drag a field into "Event ID"');
			await expect(site.deploy(pipeline({ trigger: { concurrency: 0 } }))).rejects.toThrow(
				'Use a whole number from 1 to 1000',
			);
		}),
	);

	it.concurrent(
		'Run Jobs and Remove Jobs do what is chosen in them',
		onSite(store, async (site) => {
			site.provider.answer = () => ({ status: 500 });
			const flow = await site.deploy(
				pipeline({ enqueue: { group: '={{ "g" + $json.id }}' }, trigger: { attempts: 1 } }),
			);
			await flow.send(rows(1, 2));
			expect(await deadJobs(site)).toHaveLength(2);
			site.provider.answer = () => ({});
			const step = async (parameters) => {
				const node = { ...queueStep({ queue: QUEUE, ...parameters }), typeVersion: 3 };
				return (await ask(site, node))[0].idempotency;
			};
			const second = { findBy: 'event', key: '2' };
			expect(await step({ operation: 'removeJobs', findBy: 'group', group: 'g1' })).toMatchObject({
				status: 'cancelled',
				was: 'dead',
			});
			expect(await step({ operation: 'runJobs', jobs: 'all' })).toMatchObject({ count: 1 });
			await site.drained(QUEUE);
			const replayed = await step({ operation: 'runJobs', whichJobs: 'replayJobs', ...second });
			expect(replayed.status).toBe('replayed');
			await site.provider.waitFor('/work', 4);
			const erased = await step({ operation: 'removeJobs', whatToDo: 'eraseJobs', ...second });
			expect(erased.status).toBe('erased');
		}),
	);

	it.concurrent(
		'a misspelt queue is refused, with the near one',
		onSite(store, async (site) => {
			for (const queue of ['orders', 'rate']) await seedJobs(site.direct, queue, ['a']);
			await expect(askQueue(site, 'getCounts', { queue: 'ordres' })).rejects.toThrow(
				'There is no queue called "ordres" in this store; did you mean "orders"?',
			);
			await expect(askQueue(site, 'pause', { queue: 'rates' })).rejects.toThrow(
				'did you mean "rate"?',
			);

			const unused = await site.deploy(
				through(queueStep({ operation: 'getCounts', queue: 'invoices' })),
			);
			expect((await unused.run([{}])).hints('Node')).toContain('There is no queue called');
			expect((await unused.runInEditor([{}])).error?.message).toContain('There is no queue called');
		}),
	);

	it.concurrent(
		'a job is found by an event ID that has expired, and a dead one by its group',
		onSite(store, async (site) => {
			const options = {
				rememberFor: '1 s',
				delay: '={{ $json.delay }}',
			};
			const flow = await site.deploy(
				pipeline({ enqueue: { group: '={{ $json.group }}', options }, trigger: { attempts: 1 } }),
			);
			site.provider.answer = () => ({ status: 500 });
			await flow.send([
				{ id: 'late', delay: '1 day', group: 'a' },
				{ id: 'bad', delay: '0', group: 'b' },
			]);
			await until('the death', async () => (await site.counts(QUEUE)).dead === 1);
			await queueIn(site.direct).clockPasses(1000);
			expect(await statusOf(site, 'getJob', { findBy: 'event', key: 'late' })).toBe('delayed');
			expect(await statusOf(site, 'getJob', { findBy: 'group', key: 'b' })).toBe('dead');
		}),
	);

	it.concurrent.each([1, 2])(
		'a job of version %i is found as its ID was sent, if letter case was ignored',
		(typeVersion) =>
			onSite(store, async (site) => {
				const add = async (id: string, ignoreCase: boolean) =>
					await (
						await site.deploy(
							through(
								enqueue(
									{ queue: QUEUE, key, options: { ignoreCase, delay: '1 day' } },
									{ typeVersion },
								),
							),
						)
					).run(rows(id));
				await add('Ann@x.test', true);
				await add('bob', false);
				const ann = { findBy: 'event', key: 'Ann@x.test' };
				expect(await statusOf(site, 'getJob', ann)).toBe('delayed');
				expect(await statusOf(site, 'removeJob', ann)).toBe('removed');
				expect(await statusOf(site, 'removeJob', ann)).toBe('not_found');
				expect(await statusOf(site, 'removeJob', { ...ann, key: 'Bob' })).toBe('not_found');
				expect(await site.counts(QUEUE)).toMatchObject({ delayed: 1 });
			})(),
	);

	it.concurrent(
		'Redrive, Pause and Resume say what happened',
		onSite(store, async (site) => {
			await seedJobs(site.direct, QUEUE, ['a'], 'No such address');
			expect(await askQueue(site, 'redriveDead', {}, await askQueue(site, 'listDead'))).toEqual([
				{ id: 'a', idempotency: { status: 'redriven', queue: QUEUE, jobId: 1 } },
			]);
			expect([await statusOf(site, 'pause'), await statusOf(site, 'resume')]).toEqual([
				'paused',
				'active',
			]);
		}),
	);

	it.concurrent(
		'a running job that is cancelled is not tried again',
		onSite(store, async (site) => {
			const finish = site.provider.hold();
			await (await site.deploy(pipeline())).send(rows(1));
			await site.provider.waitFor('/work');
			expect(await statusOf(site, 'cancelJob', { jobId: 1 })).toBe('cancelled');
			finish({ status: 500 });
			expect(await site.drained(QUEUE)).toBe(0);
			expect(await statusOf(site, 'cancelJob', { jobId: 1 })).toBe('not_found');
			expect(site.provider.calls).toHaveLength(1);
		}),
	);

	it.concurrent(
		'Dedup Enqueue says that nothing consumes its queue in this store',
		onSite(store, async (site) => {
			const other = await Site.open(
				site.cluster,
				STORES.find((each) => each !== store)!,
			);
			try {
				const consumer = workflow({ Jobs: queueTrigger({ queue: QUEUE }) }, []);
				await other.deploy(consumer);
				const producer = await site.deploy(through(enqueue({ queue: QUEUE, key })));
				for (const execution of [await producer.runInEditor(rows(1)), await producer.run(rows(1))])
					expect(execution.hints('Node')).toContain('No published Dedup Queue Trigger takes jobs');

				const Jobs = queueTrigger(
					{ queue: 'Work', store: other.store },
					{ credentials: other.credentials },
				);
				await expect(site.deploy(pipeline({ nodes: { Jobs } }))).rejects.toThrow(
					'into another store',
				);

				await site.deploy(consumer);
				expect((await producer.runInEditor(rows(2))).hints('Node')).not.toContain('No published');
			} finally {
				await other.close();
			}
		}),
	);
});
