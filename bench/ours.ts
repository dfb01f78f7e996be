// What the nodes do for one execution, less n8n's own part: the same calls, in the same order.

import assert from 'node:assert/strict';

import { admit } from '../core/claims/admit';
import { Holdings } from '../core/claims/holdings';
import type { Hold, Terms } from '../core/claims/holds';
import { judge } from '../core/claims/verdict';
import { randomToken } from '../core/ids';
import { Run } from '../core/jobs/assignment';
import { pack, unpack } from '../core/jobs/parcel';
import type { EnqueueRequest, Newcomer } from '../core/jobs/store';
import { Keeper } from '../core/keeper';
import { identifyingText, toKey } from '../core/keys/key';
import { encodeInput } from '../core/payloads';
import { toScope } from '../core/scope';
import type { Store } from '../stores';
import type { Event } from './measure';

export const KEEP_MS = 30 * 86_400_000;
export const HOLDER = { workflowId: 'Zq3vT8kLm2Xw9RbN', executionId: '1048576' };
const LEASES = { leaseMs: 30_000, longestWaitMs: 0, graceMs: 0 };
const POLICY = { maxAttempts: 5, backoffMs: 10_000, maxBackoffMs: 3_600_000, retryCrashed: true };
const SUCCESS = { kind: 'success', partial: false } as const;

export const keyOf = ({ id }: Event) => toKey(identifyingText(id, 'The key'), false);

/** A Guard claims new events, and the execution's success completes them. */
export async function guardEvents(
	store: Store,
	events: Event[],
	{ keepInput = false, keepMs = KEEP_MS } = {},
): Promise<void> {
	const terms: Terms = {
		...LEASES,
		scope: toScope('bench', 'claims'),
		doneBy: 'success',
		ephemeral: false,
		keepMs,
	};
	const keys = events.map((event) => ({
		...keyOf(event),
		input: keepInput ? encodeInput(event) : undefined,
	}));
	const [keeper, token] = [new Keeper((message) => assert.fail(message)), randomToken()];
	await store.connection.ready();
	const holdings = new Holdings(store.claims, HOLDER, keeper);
	await store.scopes.add(terms.scope);
	holdings.keepAlive(terms);
	const records = await admit(
		store.claims,
		terms.scope.id,
		{
			keys,
			token,
			holder: HOLDER,
			lease: holdings.lease,
			leaseMs: terms.leaseMs,
			keepMs,
			ephemeral: false,
			markDone: false,
			takeOver: [],
			extendOnSight: true,
		},
		{ waitMs: 0 },
	);
	const verdictOf = judge(records, token, []);
	const holds = keys.map((key): Hold => {
		assert.equal(verdictOf(key).status, 'new');
		return { digest: key.digest, token, key: key.text };
	});
	holdings.add({ terms, holds });
	await holdings.end(SUCCESS);
	keeper.stop();
}

export const queueNamed = (name: string) => toScope(name, 'jobs');

/** Dedup Enqueue stores new events, in its default mode. */
export async function enqueueEvents(
	store: Store,
	name: string,
	events: Event[],
	changes: Partial<Newcomer> = {},
	keepMs = KEEP_MS,
): Promise<void> {
	const queue = queueNamed(name);
	await store.connection.ready();
	const newcomers = events.map((event): Newcomer => {
		const { digest, text } = keyOf(event);
		return {
			event: digest,
			labels: { key: text },
			priority: 0,
			delayMs: 0,
			...pack({ json: event as never, files: new Map() }),
			...changes,
		};
	});
	await store.queues.add(queue);
	const request: EnqueueRequest = {
		token: randomToken(),
		rule: 'append',
		keepMs,
		blocksLane: false,
		newcomers,
	};
	assert((await store.jobs.enqueue(queue.id, request)).every(({ outcome }) => outcome === 'added'));
}

/** The trigger takes a batch, and the execution's success finishes it. Returns how many there were. */
export async function runJobs(
	store: Store,
	name: string,
	batchSize: number,
	wakeUp = randomToken(),
	onItems?: (items: object[]) => void,
): Promise<number> {
	const [queue, run, keeper] = [
		queueNamed(name),
		randomToken(),
		new Keeper((message) => assert.fail(message)),
	];
	await store.connection.ready();
	const { jobs } = await store.jobs.take(queue.id, {
		concurrency: 10,
		batchSize,
		policy: POLICY,
		run,
		holder: HOLDER,
		leaseMs: LEASES.leaseMs,
		wakeUp,
	});
	if (jobs.length === 0) return 0;
	const held = new Run(
		store.jobs,
		{
			...LEASES,
			queue,
			run,
			token: run,
			doneBy: 'success',
			isTest: false,
			forerunners: [],
			jobs: jobs.map(({ id, enqueuedAt }) => ({ id, enqueuedAt })),
		},
		keeper,
	);
	const items = jobs.map((job) => unpack(job).json);
	onItems?.(items);
	await held.end(SUCCESS, () => undefined);
	keeper.stop();
	return items.length;
}
