// What the nodes do for one execution, less n8n's own part: the same calls, in the same order.

import assert from 'node:assert/strict';

import { claimKeys } from '../core/claims/claimKeys';
import { ClaimTracker } from '../core/claims/claimTracker';
import type { HeldClaim, ClaimPolicy } from '../core/claims/heldClaims';
import { outcomeReader } from '../core/claims/outcome';
import { randomToken } from '../core/ids';
import { encodePayload, decodePayload } from '../core/jobs/jobPayload';
import { JobTracker } from '../core/jobs/jobTracker';
import type { EnqueueRequest, NewJob } from '../core/jobs/newJob';
import { identifyingText, toKey } from '../core/keys/key';
import { LeaseRenewer } from '../core/leaseRenewer';
import { encodeInput } from '../core/payloads';
import { toScope } from '../core/scope';
import type { Store } from '../stores';
import type { Event } from './measure';

export const KEEP_MS = 30 * 86_400_000;
const HOLDER = { workflowId: 'Zq3vT8kLm2Xw9RbN', executionId: '1048576' };
const LEASES = { leaseMs: 30_000, longestWaitMs: 0, graceMs: 0 };
const POLICY = { maxAttempts: 5, backoffMs: 10_000, maxBackoffMs: 3_600_000, retryCrashed: true };
const SUCCESS = { kind: 'success', partial: false } as const;

const keyOf = ({ id }: Event) => toKey(identifyingText(id, 'The key'), false);

/** A Guard claims new events, and the execution's success completes them. */
export async function guardEvents(
	store: Store,
	events: Event[],
	{ keepInput = false } = {},
): Promise<void> {
	const terms: ClaimPolicy = {
		...LEASES,
		scope: toScope('bench', 'claims'),
		doneBy: 'success',
		ephemeral: false,
		keepMs: KEEP_MS,
	};
	const keys = events.map((event) => ({
		...keyOf(event),
		input: keepInput ? encodeInput(event) : undefined,
	}));
	const [renewer, token] = [new LeaseRenewer((message) => assert.fail(message)), randomToken()];
	await store.connection.ready();
	const tracker = new ClaimTracker(store.claims, HOLDER, renewer);
	await store.scopes.add(terms.scope);
	tracker.keepAlive(terms);
	const records = await claimKeys(
		store.claims,
		terms.scope.id,
		{
			keys,
			token,
			holder: HOLDER,
			lease: tracker.lease,
			leaseMs: terms.leaseMs,
			keepMs: KEEP_MS,
			ephemeral: false,
			takeOver: [],
			extendOnSight: true,
		},
		{ waitMs: 0 },
	);
	const outcomeOf = outcomeReader(records, token, []);
	const holds = keys.map((key): HeldClaim => {
		assert.equal(outcomeOf(key).status, 'new');
		return { digest: key.digest, token, key: key.text };
	});
	tracker.add({ terms, holds });
	await tracker.end(SUCCESS);
	renewer.stop();
}

export const queueNamed = (name: string) => toScope(name, 'jobs');

/** Dedup Enqueue stores new events, in its default mode. */
export async function enqueueEvents(store: Store, name: string, events: Event[]): Promise<void> {
	const queue = queueNamed(name);
	await store.connection.ready();
	const jobs = events.map((event): NewJob => {
		const { digest, text } = keyOf(event);
		return {
			event: digest,
			labels: { key: text },
			priority: 0,
			delayMs: 0,
			...encodePayload({ json: event as never, files: new Map() }),
		};
	});
	await store.queues.add(queue);
	const request: EnqueueRequest = {
		token: randomToken(),
		rule: 'append',
		keepMs: KEEP_MS,
		blocksGroup: false,
		jobs,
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
	const [queue, run, renewer] = [
		queueNamed(name),
		randomToken(),
		new LeaseRenewer((message) => assert.fail(message)),
	];
	await store.connection.ready();
	const { jobs } = await store.jobs.take(queue.id, {
		concurrency: 10,
		batchSize,
		policy: POLICY,
		leaseId: run,
		holder: HOLDER,
		leaseMs: LEASES.leaseMs,
		wakeUp,
	});
	if (jobs.length === 0) return 0;
	const held = new JobTracker(
		store.jobs,
		{
			...LEASES,
			queue,
			run,
			token: run,
			doneBy: 'success',
			isTest: false,
			earlierExecutions: [],
			jobs: jobs.map(({ id, enqueuedAt }) => ({ id, enqueuedAt })),
		},
		renewer,
	);
	const items = jobs.map((job) => decodePayload(job).json);
	onItems?.(items);
	await held.end(SUCCESS, () => undefined);
	renewer.stop();
	return items.length;
}
