import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';

import { readCheckpoint } from '../../core/checkpoints/readCheckpoint';
import { judgeRevisions } from '../../core/claims/claimRevisions';
import { digestOf } from '../../core/ids';
import { verificationOf } from '../../core/intake/routes';
import { jobPages, joinPages, STATUSES } from '../../core/jobs/jobFilter';
import { decodePayload } from '../../core/jobs/jobPayload';
import { fromPortable } from '../../core/senders/request';
import { parseVersion } from '../../core/version';
import { migrations } from '../../stores/postgres/migrate';
import { FORMAT } from '../../stores/redis/driver';
import { HISTORY, queueIn } from '../support/queues';
import type { StoreName } from '../support/servers';
import {
	APPROVALS,
	CLIENTS,
	DELIVERY,
	EVENTS,
	QUEUE,
	ROUTE,
	SAVED_CALLS,
	SAVED_STATE,
	SCOPE,
	VERIFICATION,
} from '../support/specimen';
import { claimOf, useServer } from '../support/stores';
import { until } from '../support/until';

const FOLDER = join(__dirname, 'formats');

describe.each(readdirSync(FOLDER))('what was stored as %s', (file) => {
	const name = file.split('-')[0] as StoreName;
	const kit = useServer(name);
	beforeAll(async () => {
		const dump = gunzipSync(readFileSync(join(FOLDER, file))).toString();
		// Less the commands that only psql knows.
		if (name === 'postgres') return void (await kit.sql(dump.replace(/^\\.*/gm, '')));
		for (const [key, value] of JSON.parse(dump))
			await kit.redis('RESTORE', key, 0, Buffer.from(value, 'base64'));
	});

	it('opens with all its claims', async () => {
		const { claims, scopes } = kit.open();
		expect(await scopes.list()).toMatchObject([SCOPE]);
		await claims.noticeLapses(SCOPE.id);
		expect(await claims.count(SCOPE.id, 0)).toMatchObject({
			interrupted: { count: 2 },
			running: { count: 1 },
		});
		const keys = ['done', 'interrupted é', 'lapsed', 'running'];
		const { records } = await claims.inspect(
			SCOPE.id,
			keys.map((key) => digestOf(key)),
		);
		expect(keys.map((key) => records.get(digestOf(key)))).toMatchObject([
			{ state: 'done', result: '{"charge":7}' },
			{ key: 'interrupted é', input: '{"id":"interrupted é"}', interruption: { reason: 'failed' } },
			{ state: 'interrupted', interruption: { reason: 'crashed' } },
			{ state: 'running', token: digestOf('token') },
		]);
		expect((await claims.claim(SCOPE.id, claimOf([...keys, 'new']))).records.size).toBe(4);
		const running = { digest: digestOf('running'), token: digestOf('token') };
		expect(await claims.release(SCOPE.id, [running])).toEqual(new Set());
	});

	it('is marked with this format, so that earlier releases refuse it', async () => {
		await kit.open().connection.ready();
		const [marked, own] =
			name === 'postgres'
				? [
						(await kit.sql('SELECT max(version) FROM idempotency.idempotency_format'))[0].max,
						migrations.length,
					]
				: [Number(await kit.redis('GET', 'idempotency:format')), FORMAT];
		expect(marked).toBe(own);
	});

	it('opens with its suspended jobs, its checkpoints and the indexes for look-ups, if its format has them', async () => {
		const { jobs } = kit.open();
		const ifHas = (expected: object[]) => (/postgres-[23]\.|redis-1\./.test(file) ? [] : expected);
		expect(await jobs.listSuspended(APPROVALS.id, '', 9)).toMatchObject(
			ifHas([{ instance: 'n8n', jobs: [{ id: 2 }] }]),
		);
		expect(await queueIn(kit.open(), APPROVALS.id).dead()).toMatchObject(
			ifHas([{ id: 1, checkpointParts: 2, progress: { resumesAt: 'Mail' } }]),
		);
		const checkpoint = readCheckpoint(await jobs.readCheckpoint(APPROVALS.id, 1));
		await checkpoint.restoreFiles({} as never);
		expect(checkpoint.state).toEqual(ifHas([SAVED_STATE])[0] ?? {});
		expect(checkpoint.entries).toEqual(
			/postgres-[2-7]\.|redis-[1-4]\./.test(file) ? new Map() : SAVED_CALLS,
		);
		const matches = await jobs.find(APPROVALS.id, [{ event: digestOf('waits') }], false);
		expect(matches.filter(({ job }) => job)).toMatchObject(ifHas([{ id: 2 }]));
	});

	it('shows the jobs that wait behind another of their group', async () => {
		expect((await kit.open().jobs.findStuck(QUEUE.id)).blockedSince).toBeGreaterThan(0);
	});

	it('opens with its history and its counters, if its format has them', async () => {
		const { history, webhooks, jobs } = kit.open();
		const [{ job }] = await history.find(EVENTS.id, [{ event: digestOf('older') }], true);
		const { totals, kept } = await history.counters(EVENTS.id);
		const found = {
			...{ job, totals, kept, item: job && decodePayload(job).json },
			requests: await webhooks.countRequests(EVENTS.id),
			dead: (await jobs.count(EVENTS.id)).dead,
		};
		const attempts = [{ outcome: 'failed', message: 'no' }, { outcome: 'done' }];
		expect(found).toMatchObject(
			/postgres-[234]\.|redis-[12]\./.test(file)
				? { job: undefined, kept: 0, requests: undefined }
				: {
						job: {
							state: 'done',
							timeline: { attempts, duplicates: 1, merged: [{ key: 'older' }] },
						},
						totals: { accepted: 3, duplicate: 1, retried: 1, done: 1, dead: 1 },
						...{ kept: 2, dead: 1, item: { id: 'newer' } },
						requests: { filtered: 2, run: { count: 3, reason: 'stale' } },
					},
		);
	});

	it('opens with its tenants, its versions and its results, if its format has them', async () => {
		const store = kit.open();
		const queue = queueIn(store, CLIENTS.id);
		const older = parseVersion(4);
		const key = { digest: digestOf('changed'), text: 'changed', revision: { version: older } };
		const { verdicts } = await judgeRevisions(store.claims, SCOPE.id, [key], {
			runsOnOtherContent: false,
			waitLimitMs: 0,
		});
		const found = [
			(await store.history.find(CLIENTS.id, [{ id: 1 }], true))[0].job?.timeline?.result,
			(await queue.take({ batchSize: 9 })).jobs.map(({ labels }) => labels.tenant),
			(await queue.counts()).heldTenants,
			(await queue.enqueue([{ payload: 'x', group: 'ann', version: older.version }]))[0].outcome,
			verdicts[0].action,
		];
		expect(found).toEqual(
			/postgres-[2-5]\.|redis-[1-3]\./.test(file)
				? [undefined, [], undefined, 'added', 'claim']
				: ['{"sent":1}', ['served'], [{ name: 'paused' }], 'stale', 'skip'],
		);
	});

	it('opens with its routes and their requests, if its format has them', async () => {
		const { routes, inbox } = kit.open();
		const found = [
			...(await routes.list()).flatMap((route) => [route, verificationOf(route, 'key')]),
			...(await inbox.read(ROUTE)).map(({ content }) => fromPortable(JSON.parse(content))),
		];
		expect(found).toMatchObject(
			/postgres-\d\.|redis-[1-5]\./.test(file) ? [] : [ROUTE, VERIFICATION, DELIVERY],
		);
	});

	it('finds its jobs by a value in their items', async () => {
		const found = async (queue: string, search: string) => {
			const pages = jobPages(kit.open().history, queue, { statuses: STATUSES, search });
			return (await joinPages(pages, () => false)).jobs.map(({ hit }) => hit);
		};
		expect(await found(QUEUE.id, 'SECOND')).toEqual([{ path: 'id', value: 'second' }]);
		expect(await found(QUEUE.id, 'OK')).toEqual([{ path: 'payloads.1.id', value: 'ok' }]);
	});

	it('opens with all its jobs, and runs them', async () => {
		const store = kit.open();
		const queue = queueIn(store, QUEUE.id);
		expect(await store.queues.list()).toMatchObject([QUEUE]);
		expect(await queue.counts()).toMatchObject({ waiting: 4, delayed: 1, dead: 1, paused: true });
		expect(await queue.dead()).toMatchObject([
			{ labels: { key: 'dead' }, message: 'No such address' },
		]);
		expect(await queue.enqueue([{ payload: 'x', event: 'crashed' }])).toMatchObject([
			{ outcome: 'seen' },
		]);

		await store.history.keep(QUEUE.id, HISTORY);
		await store.jobs.setPaused(QUEUE.id, false);
		const payloads: Array<ReturnType<typeof decodePayload>> = [];
		await until('the jobs to run', async () => {
			const run = await queue.take();
			await run.done();
			return payloads.push(...run.jobs.map(decodePayload)) === 4;
		});
		expect(payloads.map(({ json }) => json)).toEqual([
			{ id: 'crashed' },
			{ id: 'first' },
			{ id: 'second' },
			{ payloads: [{ id: 'hi' }, { id: 'ok' }] },
		]);
		expect(await store.history.counters(QUEUE.id)).toMatchObject({ kept: 4 });
		expect(payloads[0].files.get('scan')).toEqual({
			content: Buffer.of(0, 255),
			about: { fileName: 'é.png' },
		});
	});
});
