// A record of every kind, to be frozen as a format stores it and read by every later release.

import { CheckpointWriter } from '../../core/checkpoints/checkpointWriter';
import { ticketsOf } from '../../core/claims/claimKeys';
import { claimRevisions } from '../../core/claims/claimRevisions';
import { lastDoneDigest } from '../../core/claims/revision';
import { digestOf } from '../../core/ids';
import { encryptVerification, type Verification } from '../../core/intake/routes';
import { encodePayload } from '../../core/jobs/jobPayload';
import { toScope } from '../../core/scope';
import { toPortable } from '../../core/senders/request';
import { parseVersion } from '../../core/version';
import type { Store } from '../../stores';
import { HISTORY, queueIn } from './queues';
import { seedClaims, seedJobs } from './seeds';
import { claimOf, HOLDER } from './stores';

export const SCOPE = toScope('orders', 'claims');
export const QUEUE = toScope('mail', 'jobs');

/** Since Postgres 4 and Redis 2. */
export const APPROVALS = toScope('approvals', 'jobs');

/** Since Postgres 5 and Redis 3. */
export const EVENTS = toScope('events', 'jobs');

/** Since Postgres 6 and Redis 4. */
export const CLIENTS = toScope('clients', 'jobs');

/** Since Postgres 10 and Redis 6. */
export const ROUTE = {
	...{ id: digestOf('route'), queue: toScope('hooks', 'jobs').id, label: 'hooks' },
	...{
		path: '/webhook/hooks',
		methods: ['POST'],
		instance: 'n8n',
		node: 'w/n',
		since: 1,
		seenAt: 2,
	},
};
export const VERIFICATION: Verification = {
	settings: { sender: 'stripe', methods: ['POST'] },
	secrets: { secrets: ['whsec_specimen'], verifyToken: '' },
	n8nUrl: 'https://n8n.example.com',
};
export const DELIVERY = { headers: { 'x-name': 'é' }, query: { a: '1' }, bytes: Buffer.of(0, 255) };

export const SAVED_STATE = {
	runs: [{ json: { name: 'é' } }, { binary: { scan: { data: 'AP8=', mimeType: 'image/png' } } }],
};

const TYPED = { at: new Date(0), big: 2n ** 64n, bytes: Buffer.of(0, 255), text: 'é'.repeat(100) };

export const SAVED_CALLS = new Map<string, object>([
	['call 1', { outcome: 'done', wrote: true, output: [[{ json: TYPED }, { json: TYPED }]] }],
	['call 2', { outcome: 'unknown', seen: 'POST example.com was answered 504' }],
]);

const CENTURY_MS = 100 * 365 * 86_400_000;
const jobOf = (id: string) =>
	encodePayload({
		json: { id },
		files: new Map([['scan', { content: Buffer.of(0, 255), about: { fileName: 'é.png' } }]]),
	});

export async function writeSpecimen(store: Store): Promise<void> {
	const forEver = { keepMs: undefined };
	const done = claimOf(['done'], forEver);
	await store.claims.claim(SCOPE.id, done);
	await store.claims.complete(SCOPE.id, {
		holder: HOLDER,
		tickets: [{ ...ticketsOf(done)[0], result: '{"charge":7}' }],
	});
	await seedClaims(store, SCOPE.name, 'interrupted', ['interrupted é'], forEver);
	await seedClaims(store, SCOPE.name, 'running', ['lapsed'], { ...forEver, leaseMs: 1 });
	await seedClaims(store, SCOPE.name, 'running', ['running'], {
		...forEver,
		leaseMs: CENTURY_MS,
		token: digestOf('token'),
	});

	const queue = queueIn(store, QUEUE.id);
	await seedJobs(store, QUEUE.name, ['dead'], 'No such address');
	await queue.enqueue([{ ...jobOf('crashed'), event: 'crashed' }], forEver);
	await queue.take({ leaseMs: 1 });
	await queue.enqueue([{ ...jobOf('delayed'), delayMs: CENTURY_MS }]);
	await queue.enqueue(['first', 'second'].map((id) => ({ ...jobOf(id), group: 'ordered' })));
	const debounce = { quietMs: 1, maxWaitMs: 1, maxCount: 9 };
	await queue.enqueue(
		['hi', 'ok'].map((id) => ({ ...jobOf(id), group: 'chat' })),
		{ rule: 'collect', debounce },
	);
	await store.jobs.setPaused(QUEUE.id, true);

	const approvals = queueIn(store, APPROVALS.id);
	await approvals.enqueue(
		['dead', 'waits'].map((event) => ({ ...jobOf(event), event, group: 'ann' })),
		{ keepMs: 1 },
	);
	const stopped = await approvals.take();
	const writer = new CheckpointWriter((part) => stopped.checkpoint(part), {} as never);
	const first = { ...SAVED_STATE, runs: SAVED_STATE.runs.slice(0, 1), gone: true };
	await writer.write({ state: first, entries: new Map([['gone', {}]]) });
	await writer.write({
		state: SAVED_STATE,
		entries: new Map<string, object | undefined>([['gone', undefined], ...SAVED_CALLS]),
	});
	await stopped.kill();
	await (await approvals.take()).extend({ suspended: true, instance: 'n8n', leaseMs: CENTURY_MS });
	await approvals.clockPasses(1);

	const events = queueIn(store, EVENTS.id);
	await store.history.keep(EVENTS.id, { ...HISTORY, keepMs: CENTURY_MS });
	const arrivals = ['older', 'newer', 'newer'].map((event) => ({
		...jobOf(event),
		event,
		group: 'ann',
		labels: { key: event },
	}));
	await events.enqueue(arrivals, { ...forEver, rule: 'replace' });
	await (await events.take()).fail();
	await (await events.take()).done();
	await events.enqueue([{ ...jobOf('broken'), fault: 'Not JSON' }]);
	await store.webhooks.addRequests(EVENTS.id, { filtered: 2, refused: 3, reason: 'stale' });

	const clients = queueIn(store, CLIENTS.id);
	await store.history.keep(CLIENTS.id, { ...HISTORY, keepMs: CENTURY_MS });
	const { version } = parseVersion(5);
	await clients.enqueue([{ ...jobOf('versioned'), group: 'ann', version }], forEver);
	await (await clients.take()).settle({ outcome: 'done', result: '{"sent":1}' });
	await clients.enqueue(['paused', 'served'].map((tenant) => ({ ...jobOf(tenant), tenant })));
	await store.jobs.setPaused(CLIENTS.id, true, 'paused');

	const encrypted = encryptVerification(ROUTE.id, VERIFICATION, 'key');
	await store.routes.write(ROUTE.id, { ...ROUTE, encrypted });
	await store.inbox.add(ROUTE, [JSON.stringify(toPortable(DELIVERY))]);

	const changes = claimOf(['changed'], forEver);
	const request = {
		...changes,
		keys: [{ ...changes.keys[0], revision: { version: parseVersion(5) } }],
	};
	await claimRevisions(
		store.claims,
		SCOPE.id,
		request,
		{ runsOnOtherContent: false, waitLimitMs: 0 },
		{ waitMs: 0 },
	);
	await store.claims.complete(SCOPE.id, { holder: HOLDER, tickets: ticketsOf(changes) });
	await store.claims.supersede(
		SCOPE.id,
		ticketsOf(changes).map((each) => ({ ...each, movesTo: lastDoneDigest(each.digest) })),
	);
}
