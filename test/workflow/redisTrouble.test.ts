import { Redis } from 'ioredis';

import { toScope } from '../../core/scope';
import { onSite } from '../support/jest/sites';
import { askQueue, idsOf, pipeline, QUEUE, rows, through } from '../support/n8n/pipeline';
import { alertTrigger, call, guard, workflow } from '../support/n8n/workflow';
import { cleanUp } from '../support/process';
import { seedJobs } from '../support/seeds';
import { HOST, PASSWORD, startServer, type Server } from '../support/servers';
import { until } from '../support/until';

// A server of its own, since its memory limit is the whole server's.
let server: Server;
let redis: Redis;
beforeAll(async () => {
	server = await startServer('redis');
	redis = new Redis({ host: HOST, port: server.port, password: PASSWORD });
});
afterEach(() =>
	redis.config('SET', 'maxmemory', 0, 'maxmemory-policy', 'noeviction', 'appendonly', 'yes'),
);
afterAll(() => redis.quit().then(cleanUp));

const onOwnServer = (test: Parameters<typeof onSite>[1]) => () =>
	onSite('redis', test, { port: server.port })();
const alerts = workflow(
	{
		Alerts: alertTrigger({ options: { pollInterval: '200 ms' } }),
		Tell: call('/alerts'),
	},
	['Alerts > Tell'],
);
const Guard = guard({ key: '={{ $json.id }}' });

describe('Redis', () => {
	it(
		'at its memory limit costs no attempt, and still pauses, redrives, deletes and alerts',
		onOwnServer(async (site) => {
			const flow = await site.deploy(
				pipeline({ trigger: { attempts: 1 }, nodes: { Guard }, chains: ['Jobs > Guard > Work'] }),
			);
			await site.pause(QUEUE);
			await flow.run(rows(1, 2));
			await seedJobs(site.direct, 'mail', ['a', 'b'], 'No such address');
			await redis.config('SET', 'maxmemory', 1);

			await askQueue(site, 'resume');
			await until(
				'each job to be refused twice',
				async () =>
					(await flow.executions()).filter(({ status }) => status === 'error').length >= 4,
			);
			await site.deploy(alerts);
			await until('the alert', () =>
				site.provider
					.at('/alerts')
					.some(({ body }) => body.idempotency.count === 2 && body.idempotency.status === 'dead'),
			);
			await askQueue(site, 'pause', { queue: 'mail' });
			await askQueue(site, 'redriveDead', { queue: 'mail', jobId: 1 });
			await askQueue(site, 'deleteDead', { queue: 'mail', jobId: 2 });
			expect(await site.counts('mail')).toMatchObject({ paused: true, waiting: 1, dead: 0 });

			await redis.config('SET', 'maxmemory', 0);
			expect(await site.drained(QUEUE)).toBe(0);
			const calls = site.provider.at('/work');
			expect(idsOf(calls).sort()).toEqual([1, 2]);
			expect(calls.map(({ body }) => body.idempotency.attempt)).toEqual([1, 1]);
		}),
	);

	it(
		"that has lost one of a queue's keys runs the jobs, and an alert says what was lost",
		onOwnServer(async (site) => {
			await seedJobs(site.direct, QUEUE, ['a', 'b']);
			await redis.del(`${site.credential.prefix}:{${toScope(QUEUE, 'jobs').id}}:ready`);
			await site.deploy(pipeline());
			await site.provider.waitFor('/work', 2);
			await site.deploy(alerts);
			expect((await site.provider.waitFor('/alerts'))[0].body.idempotency).toMatchObject({
				status: 'lost',
				summary: expect.stringContaining(
					'"work", Redis has lost at least 2 place(s) of jobs in line',
				),
			});
		}),
	);

	it.each([
		['evicts keys', ['maxmemory', '1gb', 'maxmemory-policy', 'allkeys-lru']],
		['has no append-only file', ['appendonly', 'no']],
	])('that %s is reported by production runs and by an alert', (cause, settings) =>
		onOwnServer(async (site) => {
			await redis.call('CONFIG', 'SET', ...settings);
			expect((await (await site.deploy(through(Guard))).run(rows(1))).hints('Node')).toContain(
				cause,
			);
			expect(site.cluster.logs).toContain(`Node: This Redis ${cause}`);
			await site.deploy(alerts);
			expect((await site.provider.waitFor('/alerts'))[0].body.idempotency.status).toBe(
				'unsafe_store',
			);
		})(),
	);
});
