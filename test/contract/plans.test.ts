// Postgres plans by statistics that are missing or stale whenever a scope or a queue has just grown.
// Whatever it believes, an operation on a few records must not read the crowd around them.

import { Client } from 'pg';

import { ticketsOf } from '../../core/claims/claimKeys';
import { cursorAt } from '../../core/claims/unfinished';
import { digestOf, randomToken } from '../../core/ids';
import { parseVersion } from '../../core/version';
import type { Store } from '../../stores';
import { RemoteClaimStore } from '../../stores/claimStore';
import { HistoryStore } from '../../stores/historyStore';
import { RemoteJobStore } from '../../stores/jobStore';
import { HISTORY, LONG_MS, queueIn } from '../support/queues';
import { sized } from '../support/sized';
import { claimOf, HOLDER, names, newNamespace, useServer } from '../support/stores';

const CROWD = sized(1500, 5000);
const [OURS, OTHER] = [digestOf('ours'), digestOf('other')];

const TENANT_LIMITS = { tenantConcurrency: 5, tenantRate: { starts: 1, windowMs: LONG_MS } };

/** Claims, and jobs, in every state that has an index. */
async function crowd(store: Store, id: string) {
	await store.claims.claim(id, claimOf(names(CROWD, 'running')));
	const renewed = claimOf(names(CROWD, 'renewed'), { leaseMs: 1 });
	await store.claims.renew(id, { lease: renewed.lease, leaseMs: LONG_MS });
	await store.claims.claim(id, renewed);
	const failed = claimOf(names(CROWD, 'interrupted'));
	await store.claims.claim(id, failed);
	await store.claims.interrupt(id, ticketsOf(failed), 'failed');

	const queue = queueIn(store, id);
	await store.history.keep(id, HISTORY);
	await queue.enqueue(
		names(1000, 'done').map((event) => ({ payload: 'done', event, group: event })),
	);
	await (await queue.take({ batchSize: 1000 })).done();
	await queue.enqueue(names(1000, 'dead'));
	const stopped = await queue.take({ batchSize: 1000 });
	for (const { id } of stopped.jobs.slice(0, 600))
		await stopped.checkpoint({ place: 0, text: 'part' }, { id });
	await stopped.kill();
	await queue.enqueue(names(CROWD).map((event) => ({ payload: 'ready', event })));
	await queue.enqueue(names(1000).map((payload) => ({ payload, delayMs: LONG_MS })));
	await queue.enqueue(names(1000).map((payload) => ({ payload, group: 'long' })));

	// Tenants that are in turn, and tenants at their rate limit.
	const shared = queueIn(store, digestOf('tenants', id));
	await shared.enqueue(
		[...names(1000, 'limited'), ...names(1000, 'limited')].map((tenant) => ({
			payload: 'x',
			tenant,
		})),
	);
	await (await shared.take({ ...TENANT_LIMITS, batchSize: 1000 })).done();
	await shared.take(TENANT_LIMITS);
	await shared.enqueue(names(1000).map((tenant) => ({ payload: 'x', tenant })));
}

async function claimOperations({ claims }: Store) {
	const request = claimOf(names(3, randomToken()));
	const tickets = ticketsOf(request);
	await claims.claim(OURS, request);
	await claims.withdraw(OURS, tickets);
	await claims.claim(OURS, request);
	await claims.claim(OURS, { ...request, token: randomToken() });
	await claims.inspect(OURS, [tickets[0].digest, tickets[1].digest]);
	await claims.renew(OURS, { lease: request.lease, leaseMs: LONG_MS });
	await claims.confirm(OURS, { tickets, lease: request.lease, leaseMs: LONG_MS, suspended: false });
	await claims.interrupt(OURS, tickets, 'failed');
	for (const list of ['running', 'interrupted', 'turns'] as const) {
		await claims.list(OURS, {
			list,
			after: cursorAt(0),
			olderThanMs: 0,
			limit: 3,
			withInput: true,
		});
	}
	await claims.complete(OURS, { tickets, holder: HOLDER });
	await claims.complete(OURS, { tickets, holder: HOLDER });
	await claims.complete(OURS, { tickets, holder: HOLDER, onlyOwn: true });
	await claims.revise(OURS, [{ ...tickets[1], fingerprint: 'newer' }], randomToken());
	await claims.supersede(OURS, [{ ...tickets[0], movesTo: randomToken() }], LONG_MS);
	await claims.forget(OURS, tickets);

	// Claims that have lapsed.
	await claims.claim(OURS, claimOf(names(10, randomToken()), { leaseMs: 0 }));
	await claims.noticeLapses(OURS);

	// With no claim left to act on.
	await claims.confirm(OURS, { tickets, lease: request.lease, leaseMs: LONG_MS, suspended: false });
	await claims.interrupt(OURS, tickets, 'failed');
	await claims.withdraw(OURS, tickets);
	await claims.forget(OURS, tickets);
}

async function jobOperations(store: Store) {
	const [queue, group] = [queueIn(store, OURS), randomToken()];
	const arrivals = names(3, group).map((event) => ({ payload: event, event, priority: 1 }));
	const ids = (await queue.enqueue(arrivals)).map(({ jobId }) => jobId);
	await queue.enqueue(arrivals);
	for (const rule of ['append', 'replace', 'replace', 'collect', 'collect'] as const) {
		await queue.enqueue([{ payload: rule, group, priority: -1 }], { rule });
	}
	await store.jobs.survey(OURS, { concurrency: 100, batchSize: 1 }, [randomToken()]);
	await store.jobs.find(OURS, [{ id: ids[0] }, { event: digestOf(group) }, { group }], true);

	const first = await queue.take({ batchSize: 3 });
	await store.jobs.renew(OURS, first.ticket, LONG_MS);
	await first.extend({ suspended: true });
	await store.jobs.listSuspended(OURS, '', 3);
	await first.extend();
	for (const place of [0, 1, 0]) await first.checkpoint({ place, text: 'part' });
	await first.checkpoint({ place: 0, text: 'part' }, { id: ids[1] });
	await store.jobs.readCheckpoint(OURS, ids[0]);
	await first.fail();
	await (await queue.take({ batchSize: 3 })).kill();
	const [dead] = await queue.dead({ limit: 3 });
	await store.jobs.replaceProgress(OURS, dead, {});
	await store.jobs.redrive(OURS, ids.slice(0, 1), true);
	await store.jobs.redrive(OURS, ids);
	await store.jobs.cancel(OURS, [ids[1]]);
	await store.jobs.discard(OURS, [ids[0]], false);
	await first.done();
	await first.done();
	await store.jobs.discard(OURS, ids, false);
	await store.history.keep(OURS, HISTORY);
	await store.history.counters(OURS, 1);
	await store.history.find(
		OURS,
		[{ id: ids[0] }, { event: digestOf('done7') }, { group: digestOf('done7') }, { group }],
		true,
	);
	for (const list of [
		'delayed',
		'ready',
		'running',
		'dead',
		'finished',
		'last finished',
	] as const) {
		const request = { list, text: '', limit: 3, withPayloads: true };
		const { next } = await store.history.list(OURS, request);
		await store.history.list(OURS, { ...request, after: next });
		await store.history.list(OURS, { ...request, spellings: [''] });
	}
	await store.jobs.promote(OURS, ids);
	await store.jobs.forgetEvents(OURS, [digestOf(arrivals[0].event)]);
	await store.jobs.erase(OURS, ids);
	await store.jobs.dropStale(digestOf('empty'), 0);

	const shared = queueIn(store, digestOf('tenants', OURS));
	const timed = { payload: 'x', tenant: group, group, plainGroup: randomToken(), runAt: 1 };
	await shared.enqueue([2, 1].map((each) => ({ ...timed, version: parseVersion(each).version })));
	await shared.enqueue([2e12, 3e12].map((runAt) => ({ payload: 'x', event: group, runAt })));
	await store.jobs.survey(shared.id, { concurrency: 3, batchSize: 1, ...TENANT_LIMITS }, []);
	await (
		await shared.take({ ...TENANT_LIMITS, batchSize: 3 })
	).settle({ outcome: 'done', result: '1' });
	for (const paused of [true, false]) await store.jobs.setPaused(shared.id, paused, group);
}

describe('on Postgres, no operation on a few records reads a whole scope or queue', () => {
	const kit = useServer('postgres', () => ({ args: ['-c', 'autovacuum=off'] }));

	/** A store on one connection, which notes the most rows and index entries that each operation has read. */
	async function metered(schema: string) {
		const client = new Client(kit.server.credential);
		await client.connect();
		const readSoFar = async (): Promise<number> => {
			const { rows } = await client.query(
				`SELECT sum(pg_stat_get_xact_tuples_returned(oid) + pg_stat_get_xact_blocks_fetched(oid))
				FROM pg_class WHERE relnamespace = $1::regnamespace`,
				[schema],
			);
			return Number(rows[0].sum);
		};
		const most: Record<string, number> = {};
		const run = async (operation: string, id: string, request: object) => {
			await client.query('BEGIN');
			const before = await readSoFar();
			const { rows } = await client.query(
				`SELECT ${schema}.idempotency_${operation}($1, $2) AS reply`,
				[id, JSON.stringify(request)],
			);
			most[operation] = Math.max(most[operation] ?? 0, (await readSoFar()) - before);
			await client.query('COMMIT');
			return rows[0].reply;
		};
		const store = {
			claims: new RemoteClaimStore({ run }),
			jobs: new RemoteJobStore({ run }),
			history: new HistoryStore({ run }),
		};
		return { store: store as Store, most, client };
	}

	it.each([
		['there are no statistics', [OURS]],
		['the tables were only vacuumed', [OURS, 'VACUUM']],
		['the statistics are fresh', [OURS, 'ANALYZE']],
		['the statistics are of empty tables', ['VACUUM ANALYZE', OURS]],
		['the statistics are of another scope and queue', [OTHER, 'ANALYZE', OURS]],
		['the plans were cached while the tables were empty', ['operations', OURS]],
		['the plans were cached for a few rows', ['operations', 'VACUUM ANALYZE', 'operations', OURS]],
	])('when %s', async (_, history) => {
		const { schema } = newNamespace();
		const plain = kit.open({ schema });
		await plain.connection.ready();
		const { store, most, client } = await metered(schema);
		// Left to itself, Postgres plans a statement anew five times before it keeps one plan.
		const operations = async () => {
			for (let round = 0; round < 7; round++)
				await claimOperations(store).then(() => jobOperations(store));
		};
		try {
			for (const event of history) {
				if (event === OURS || event === OTHER) await crowd(plain, event);
				else await (event === 'operations' ? operations() : client.query(event));
			}
			// The first reader of an index clears the entries that the crowd left dead.
			await claimOperations(plain).then(() => jobOperations(plain));
			await operations();
		} finally {
			await client.end();
		}
		expect(Object.entries(most).filter(([, read]) => read === 0 || read > 500)).toEqual([]);
		// Passing over another queue's index entries counts only by the page.
		expect(most.drop_stale).toBeLessThan(30);
	});
});
