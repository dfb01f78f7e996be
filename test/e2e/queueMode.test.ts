// What n8n's main process and workers add to its engine.

import { cluster, onSite } from '../support/jest/sites';
import { askQueue, pipeline, QUEUE, rows, upTo } from '../support/n8n/pipeline';
import { CREDENTIAL_TYPES } from '../support/n8n/site';
import { call, released, guard, noOp, webhook, workflow } from '../support/n8n/workflow';
import { STORES } from '../support/servers';
import { sized } from '../support/sized';
import { names } from '../support/stores';
import { until } from '../support/until';

const LONG_MS = 1_800_000;
const key = '={{ $json.body.id }}';

describe.each(STORES)('queue mode on %s', (store) => {
	it(
		'lets one of fifty copies through, on an empty store',
		onSite(store, async (site) => {
			await cluster.restoreWorkers();
			const flow = await site.deploy(
				workflow({ Webhook: webhook(), Guard: guard({ key }), Call: call('/call') }, [
					'Webhook > Guard > Call',
				]),
			);
			await Promise.all(names(50).map(() => flow.send({ id: 1 })));
			const executions = await flow.settled(50);
			expect(executions.filter(({ status }) => status !== 'success')).toEqual([]);
			expect(site.provider.calls).toHaveLength(1);
			expect(site.provider.calls[0].body).not.toHaveProperty('idempotency');
			expect(
				new Set(await Promise.all(executions.map(({ id }) => cluster.workerOf(id)))).size,
			).toBe(2);
		}),
	);

	it.concurrent(
		"n8n's Test button reaches the store",
		onSite(store, async ({ credentials, credential }) => {
			const type = CREDENTIAL_TYPES[store];
			const test = (data: object) =>
				cluster.api.request('POST', '/credentials/test', {
					credentials: { ...(credentials as any)[type], type, data },
				});
			// This Postgres runs without fsync, for speed.
			expect(await test(credential)).toEqual(
				store === 'postgres'
					? { status: 'Error', message: expect.stringMatching(/^Connected, but .*fsync/) }
					: { status: 'OK', message: 'Connected' },
			);
			expect(await test({ ...credential, password: 'wrong' })).toMatchObject({
				status: 'Error',
				message: expect.stringContaining('rejected'),
			});
		}),
	);

	it.concurrent(
		"does not count a workflow's timeout as a failure to run again",
		onSite(store, async (site) => {
			const nodes = {
				Webhook: webhook(),
				Guard: guard({ key, afterUnfinished: 'runAgainIfFailed' }),
				Call: call('/call'),
				Alert: noOp(),
			};
			const flow = await site.deploy(
				workflow(nodes, ['Webhook > Guard > Call', 'Guard:2 > Alert'], { executionTimeout: 8 }),
			);
			site.provider.hold();
			await flow.run({ id: 1 });
			expect((await flow.run({ id: 1 })).details('Guard', 2)).toMatchObject([
				{ reason: 'stopped' },
			]);
		}),
	);

	it.concurrent(
		'has the recovery example complete what the provider did, and redo what it did not',
		onSite(store, async (site) => {
			const flow = await site.deploy(
				released('recovery', {
					'Every Minute': { rule: { interval: [{ field: 'seconds', secondsInterval: 2 }] } },
					Recover: { interruptedFor: '0' },
				}),
			);
			const charges = (event: string) =>
				site.provider.at('/charges').filter(({ body }) => body.event === event);
			const keyOf = (event: string) => charges(event)[0]?.headers['idempotency-key'] as string;
			let lookups = 0;
			site.provider.answer = ({ path, body }) => {
				if (path === '/charges') return { status: charges(body.event).length === 1 ? 500 : 200 };
				return {
					status: ++lookups === 1 ? 503 : 200,
					body: { charged: path.endsWith(keyOf('evt_charged')) },
				};
			};
			for (const id of ['evt_charged', 'evt_missed']) await flow.send({ id });

			await site.provider.waitFor('/charges', 3);
			const [{ id: scope }] = await site.direct.scopes.list();
			await until('both to be done', async () => {
				const { interrupted, running } = await site.direct.claims.count(scope, 0);
				return interrupted.count + running.count === 0;
			});
			expect(charges('evt_charged')).toHaveLength(1);
			expect(charges('evt_missed').map(({ headers }) => headers['idempotency-key'])).toEqual([
				keyOf('evt_missed'),
				keyOf('evt_missed'),
			]);
			expect(lookups).toBe(3);
		}),
	);

	it.concurrent(
		"a workflow's timeout does not finish a job",
		onSite(store, async (site) => {
			const settings = { executionTimeout: 12 };
			const flow = await site.deploy(pipeline({ trigger: { attempts: 1 }, settings }));
			site.provider.hold();
			await flow.send(rows(1));
			expect(await site.drained(QUEUE)).toBe(1);
			expect(await askQueue(site, 'listDead')).toMatchObject([
				{ id: 1, idempotency: { reason: expect.stringMatching(/stopped|timed_out/) } },
			]);
		}),
	);
});

describe('a busy queue', () => {
	const many = sized(60, 500);
	it.concurrent.each(STORES)(
		`${many} very short jobs at concurrency 5 drain, on %s`,
		(store) =>
			onSite(store, async (site) => {
				const flow = await site.deploy(
					pipeline({ trigger: { concurrency: 5 }, nodes: { Work: noOp() } }),
				);
				await flow.send(rows(...upTo(many)));
				expect(await site.drained(QUEUE, LONG_MS)).toBe(0);
				const executions = await flow.settled(many + 1);
				expect(executions.filter(({ status }) => status !== 'success')).toEqual([]);
				expect(executions.length).toBeLessThan(many * 1.2);
			})(),
		LONG_MS,
	);
});
