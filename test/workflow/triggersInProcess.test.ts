// A published trigger heals itself, and says in its executions when it cannot work.

import dns from 'node:dns';

import { Redis } from 'ioredis';
import { Pool } from 'pg';

import { toScope } from '../../core/scope';
import { toStoreSettings } from '../../stores/credentials';
import { cluster, onSite } from '../support/jest/sites';
import { intake, itemsRun } from '../support/n8n/intake';
import { QUEUE, resuming, rows, startingOver, trail } from '../support/n8n/pipeline';
import type { Deployed, Site } from '../support/n8n/site';
import { alertTrigger, call, queueTrigger, respond, workflow } from '../support/n8n/workflow';
import { cleanUp } from '../support/process';
import { seedJobs } from '../support/seeds';
import { HOST, PASSWORD, startServer, STORES } from '../support/servers';
import { until } from '../support/until';

const POLLING = { pollInterval: '100 ms' };
const alerts = workflow({ Alerts: alertTrigger({ options: POLLING }), Tell: call('/alerts') }, [
	'Alerts > Tell',
]);
const { api, modules } = cluster as any;
const restart = (flow: Deployed) => api.restart(flow.id);
const failures = async (flow: Deployed) =>
	(await flow.executions()).filter(({ status }) => status === 'error');

const postgres = new Pool({ ...cluster.stores.postgres.credential, max: 1 });
const redis = new Redis({ host: HOST, port: cluster.stores.redis.port, password: PASSWORD });
afterAll(() => Promise.all([postgres.end(), redis.quit()]).then(cleanUp));

/** Gives a user of the store a password, and ends that user's connections. */
const setPassword = {
	postgres: (user: string, password: string) =>
		postgres.query(`
			DO $$ BEGIN CREATE ROLE ${user} LOGIN SUPERUSER; EXCEPTION WHEN duplicate_object THEN END $$;
			ALTER ROLE ${user} PASSWORD '${password}'; COMMIT;
			SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '${user}'`),
	async redis(user: string, password: string) {
		await redis.acl('SETUSER', user, 'on', 'resetpass', `>${password}`, '~*', '&*', '+@all');
		await redis.client('KILL', 'USER', user);
	},
};

const unknownHosts = new Set<string>();
beforeAll(() => {
	const { lookup } = dns;
	jest
		.spyOn(dns, 'lookup')
		.mockImplementation(((host: string, options: any, done: any) =>
			unknownHosts.has(host)
				? setImmediate(() => done(Object.assign(new Error(host), { code: 'ENOTFOUND' })))
				: lookup(host.endsWith('.test') ? HOST : host, options, done)) as any);
});
afterAll(() => jest.restoreAllMocks());

async function runsAnEvent(site: Site, flow: Deployed, id: string) {
	expect((await flow.send({ id })).status).toBe(200);
	await until(id, () => site.provider.at('/work').some(({ body }) => body.body.id === id));
}

describe.each(STORES)('a published trigger on %s', (store) => {
	it.concurrent(
		'says so while its password is wrong, and follows its credential to a new password and a new namespace',
		onSite(store, async (site) => {
			const user = `rotated_${process.pid}`;
			await setPassword[store](user, 'first-secret');
			await site.changeCredential({ user, password: 'first-secret' });
			const [flow, watcher] = [await site.deploy(intake({}, POLLING)), await site.deploy(alerts)];

			for (const each of [flow, watcher]) {
				// Again and again, for a connection that was just being made.
				await until('a failure', async () => {
					await setPassword[store](user, 'second-secret');
					return (await failures(each)).length;
				});
				const error = await each.failure('rejected the');
				expect(error.description).toContain('keeps trying');
				expect(JSON.stringify([error.message, error.description])).not.toContain('first-secret');
			}
			await site.changeCredential({ user, password: 'second-secret' });
			await runsAnEvent(site, flow, 'evt_1');
			await seedJobs(site.direct, 'mail', ['a'], 'No such address');
			await site.provider.waitFor('/alerts');

			await site.changeCredential({ schema: `moved_${user}`, prefix: `moved_${user}` });
			await runsAnEvent(site, flow, 'evt_2');
			// An event that comes before the trigger has followed may add a failure of its own, as a webhook.
			for (const each of [flow, watcher])
				expect((await failures(each)).filter(({ mode }: any) => mode === 'trigger')).toHaveLength(
					1,
				);
		}),
	);

	it.concurrent(
		"keeps trying when n8n starts before the store's name resolves",
		onSite(store, async (site) => {
			const host = `${store}.test`;
			const flow = await site.deploy(intake({}, POLLING));
			unknownHosts.add(host);
			await site.changeCredential({ host });
			await restart(flow);
			await flow.failure('could not be resolved');
			unknownHosts.delete(host);
			await runsAnEvent(site, flow, 'evt_1');
		}),
	);

	it.concurrent(
		'whose publish was refused fails an execution then, and another for the events that it stores',
		onSite(store, async (site) => {
			const flow = await site.deploy(intake({}, { ...POLLING, attempts: 0 }), { active: false });
			await expect(flow.activate()).rejects.toThrow('"Attempts" is "0"');
			expect((await flow.failure('"Attempts" is "0"')).description).toContain('publish');

			await flow.edit(({ nodes }) => void (nodes[0].parameters.options.attempts = 1));
			await runsAnEvent(site, flow, 'evt_1');

			const other = await site.deploy(intake({}, POLLING), { active: false });
			await site.changeCredential({ password: 'wrong' });
			await expect(other.activate()).rejects.toThrow('rejected the');
			await site.changeCredential({});
			expect((await other.send({ id: 'evt_2' })).status).toBe(200);
			await other.failure('nothing is running them');
			await other.activate();
			expect(await itemsRun(site, other)).toHaveLength(2);
		}),
	);

	it.concurrent(
		'with nothing to do leaves the polling to one call for all queues',
		onSite(store, async (site) => {
			const nodes = ['a', 'b', 'c'].map((queue) => [
				queue,
				queueTrigger({ queue, options: POLLING }),
			]);
			const { connection } = modules.stores.sharedStore(toStoreSettings(store, site.credential));
			const run = jest.spyOn(connection, 'run');
			const calls = (name: string) => run.mock.calls.filter(([each]) => each === name);
			const polls = async (count: number) => {
				run.mockClear();
				await until('polls', () => calls('find_busy').length >= count);
			};
			await site.deploy(
				workflow({ ...Object.fromEntries(nodes), Work: call('/work') }, [
					'a > Work',
					'b > Work',
					'c > Work',
				]),
			);
			await polls(5);
			await polls(5);
			expect(calls('find_busy').at(-1)![2]).toEqual({
				queues: ['a', 'b', 'c'].map((name) => toScope(name, 'jobs').id),
			});
			expect(['survey', 'list_suspended', 'repair'].flatMap(calls)).toEqual([]);
		}),
	);
});

describe('a published trigger', () => {
	it.concurrent(
		'keeps trying when n8n starts while Postgres has a full disk',
		onSite('postgres', async (site) => {
			const flow = await site.deploy(intake({}, POLLING));
			const { schema } = site.credential;
			await postgres.query(`
				CREATE FUNCTION ${schema}.full() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
				CREATE TRIGGER disk BEFORE INSERT ON ${schema}.idempotency_queues EXECUTE FUNCTION ${schema}.full()`);
			await restart(flow);
			await flow.failure('(53100)');
			await postgres.query(`DROP FUNCTION ${schema}.full CASCADE`);
			await runsAnEvent(site, flow, 'evt_1');
		}),
	);

	it.concurrent('keeps trying when n8n starts while Redis lacks its replicas', async () => {
		const { port } = await startServer('redis');
		const own = new Redis({ host: HOST, port, password: PASSWORD });
		const test = async (site: Site) => {
			const flow = await site.deploy(intake({}, POLLING));
			await own.config('SET', 'min-replicas-to-write', 1);
			await restart(flow);
			await flow.failure('NOREPLICAS');
			await own.config('SET', 'min-replicas-to-write', 0);
			await runsAnEvent(site, flow, 'evt_1');
		};
		await onSite('redis', test, { port })().finally(() => own.quit());
	});

	it.concurrent.each([
		['resumes', resuming(['Jobs > A > Reply > B'], { Reply: respond() })],
		[
			'starts over',
			startingOver({
				chains: ['Jobs > A > Reply > B'],
				nodes: { A: call('/A'), Reply: respond(), B: call('/B') },
			}),
		],
	])('passes over Respond to Webhook in a job that %s, and says so', (_kind, source) =>
		onSite('redis', async (site) => {
			const flow = await site.deploy(source);
			await flow.send(rows(1));
			expect([await site.drained(QUEUE), trail(site)]).toEqual([0, 'A B']);
			const hints = (await flow.outcomes(2)).map((each) => each.hints('Jobs'));
			expect(hints.join()).toContain('Reply&quot; is skipped');
		})(),
	);
});
