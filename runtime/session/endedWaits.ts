// Settles what an execution held if it has ended where none of our code ran: stopped during a Wait, or lost with its worker.

import { ClaimTracker } from '../../core/claims/claimTracker';
import { keeperIn, suspendedLease } from '../../core/claims/heldClaims';
import type { ClaimRecord, Holder, Ticket } from '../../core/claims/store';
import { unfinishedPages } from '../../core/claims/unfinished';
import type { Unfinished } from '../../core/ending';
import { groupBy } from '../../core/groupBy';
import { JobTracker } from '../../core/jobs/jobTracker';
import { LeaseRenewer } from '../../core/leaseRenewer';
import { paced } from '../../core/poll';
import type { Store } from '../../stores';
import type { ExecutionState } from '../node/executionState';
import { ExecutionSession } from './executionSession';
import type { SavedExecutions } from './savedExecutions';

/** The longest pause between checks, so that an ending is noticed within a minute. */
export const CHECK_EVERY_MS = 20_000;
const PAGE = 200;

const NOT_SEEN: Unfinished = {
	kind: 'unfinished',
	reason: 'wait_expired',
	message: 'The execution has ended after its Wait, and did not say how.',
};

/** What a suspended execution holds, as the store has it. */
interface SuspendedExecution {
	holder: Holder;
	isOnThisInstance: boolean;
	/** The ID that the execution knew this store by, if the saved state is that execution's. */
	storeIdIn: (state: ExecutionState) => string | undefined;
	/** Settles it without the saved state, which n8n drops when a worker dies. */
	abandon: (ending: Unfinished) => Promise<unknown>;
}

/** Returns whether the execution had ended. */
async function settle(
	store: Store,
	executions: SavedExecutions,
	suspended: SuspendedExecution,
): Promise<boolean> {
	const { holder, isOnThisInstance } = suspended;
	const { ending, state } = (await executions.endOf(holder.executionId)) ?? {};
	if (!ending) return false;
	const storeId = state && suspended.storeIdIn(state);
	// A job that resumes settles itself if it ends well, and else its checkpoint knows more than n8n's data.
	if (!state || !storeId || state.jobs?.checkpoints) {
		if (!isOnThisInstance && !storeId) return false;
		await suspended.abandon(ending.kind === 'unfinished' ? ending : NOT_SEEN);
		return true;
	}

	const session = new ExecutionSession(holder, new LeaseRenewer(executions.warn), state);
	const tracker = new ClaimTracker(store.claims, holder, session.renewer);
	for (const batch of Object.values(state.claims))
		if (batch.storeId === storeId) tracker.add(batch);
	session.claimTrackers.set(storeId, tracker);
	if (state.jobs?.storeId === storeId)
		session.jobTracker = new JobTracker(
			store.jobs,
			{ ...state.jobs, inherited: true },
			session.renewer,
		);
	await session.end(ending);
	return true;
}

/** Settles those of a scope's records whose executions have ended. Returns whether there were any. */
export async function settleEndedClaims(
	store: Store,
	executions: SavedExecutions,
	scope: { id: string; isEphemeral?: boolean },
	records: Iterable<[string, ClaimRecord]>,
): Promise<boolean> {
	const running = [...records].filter(([, { state }]) => state === 'running');
	let settledAny = false;
	for (const group of groupBy(running, ([, { token }]) => token).values()) {
		const [[, record]] = group;
		const { holder, lease, token, suspended } = record;
		const tickets = group.map(([digest]): Ticket => ({ digest, token }));
		const abandon = async ({ reason }: Pick<Unfinished, 'reason'>): Promise<unknown> =>
			await (scope.isEphemeral
				? store.claims.release(scope.id, tickets)
				: store.claims.interrupt(scope.id, tickets, reason));
		const hasEnded = suspended
			? await settle(store, executions, {
					holder,
					isOnThisInstance: lease === suspendedLease(executions.instance),
					storeIdIn: ({ claims }) =>
						Object.values(claims).find(({ holds }) =>
							Object.values(holds).some((claim) => claim.token === token),
						)?.storeId,
					abandon,
				})
			: await hasLostItsJob(store, record);
		if (hasEnded && !suspended) await abandon({ reason: 'stopped' });
		settledAny ||= hasEnded;
	}
	return settledAny;
}

/** A job can be cancelled, replaced, given up or started over between two attempts, while it keeps its claims. */
async function hasLostItsJob(store: Store, { lease, aliveAt = 0 }: ClaimRecord): Promise<boolean> {
	const keeper = keeperIn(lease)?.job;
	if (!keeper) return false;
	const [{ job }] = await store.jobs.find(keeper.queue, [{ id: keeper.id }], false);
	return !job || job.state === 'dead' || aliveAt < (job.progress?.startedAt ?? Infinity);
}

/** Returns the IDs of the jobs that it has settled. */
export async function settleEndedJobs(
	store: Store,
	executions: SavedExecutions,
	queue: string,
	signal?: AbortSignal,
): Promise<number[]> {
	const settled: number[] = [];
	for (let after: string | undefined = ''; after !== undefined;) {
		const page = await store.jobs.listSuspended(queue, after, PAGE);
		for (const { leaseId, token, instance, jobs } of page) {
			if (signal?.aborted) return settled;
			const hasEnded = await settle(store, executions, {
				holder: jobs[0].executions.at(-1)!,
				isOnThisInstance: instance === executions.instance,
				storeIdIn: (state) => (state.jobs?.token === token ? state.jobs.storeId : undefined),
				abandon: async ({ reason, message }) =>
					await store.jobs.settle(
						queue,
						{ leaseId, token },
						jobs.map(({ id, enqueuedAt, checkpointParts }) => ({
							id,
							enqueuedAt,
							// After a crash, the records of its calls decide what may be repeated.
							outcome: reason === 'crashed' && checkpointParts > 0 ? 'failed' : 'dead',
							reason,
							message,
						})),
					),
			});
			if (hasEnded) settled.push(...jobs.map(({ id }) => id));
		}
		after = page.at(PAGE - 1)?.leaseId;
	}
	return settled;
}

const watched = new WeakMap<Store, Set<string>>();

/** Keeps checking a scope's suspended claims in the background, until none is left. */
export function watchSuspendedClaims(store: Store, executions: SavedExecutions, id: string): void {
	const scopes = watched.get(store) ?? new Set();
	if (scopes.has(id)) return;
	watched.set(store, scopes.add(id));

	async function check(): Promise<boolean> {
		let anySuspended = false;
		for await (const page of unfinishedPages(store.claimsAcrossScopes, id, { list: 'running' })) {
			const records = page.map(({ digest, record }): [string, ClaimRecord] => [digest, record]);
			await settleEndedClaims(store, executions, { id }, records);
			anySuspended ||= page.some(({ record }) => record.suspended);
		}
		return anySuspended;
	}
	async function watch(): Promise<void> {
		// Once more after a check that finds none, for a claim that was suspended during the pause.
		for (let idle = 0; idle < 2;) idle = (await paced(check, CHECK_EVERY_MS)) ? 0 : idle + 1;
	}
	void watch()
		.catch((error: Error) =>
			executions.warn(`Could not check on waiting executions: ${error.message}`),
		)
		.finally(() => scopes.delete(id));
}
