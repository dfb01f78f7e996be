import { ClaimTracker } from '../../core/claims/claimTracker';
import type { ClaimBatch, SentBy } from '../../core/claims/heldClaims';
import { executionStateOf, placeOf } from '../node/executionState';
import { itemJobs, tracedJobs } from '../node/itemJobs';
import type { NodeRun } from '../node/nodeRun';
import { openStore } from '../node/openStore';
import { storeIdOf } from '../node/storeId';
import { watchSuspendedClaims } from './endedWaits';
import { sessionOf } from './executionSession';
import { SavedExecutions } from './savedExecutions';

export function batchOf(run: NodeRun, guardName: string, runIndex: number): ClaimBatch | undefined {
	return executionStateOf(run.context).claims[placeOf(guardName, runIndex)];
}

/** Records what this run of a Guard has claimed, to be settled by a follow-up node or at the end. */
export function recordBatch(run: NodeRun, tracker: ClaimTracker, batch: ClaimBatch): void {
	const { node, runIndex } = run.engine;
	const { claims, jobs: jobBatch } = executionStateOf(run.context);
	const stored = { ...batch, storeId: storeIdOf(node) };
	claims[placeOf(node.name, runIndex)] = stored;
	tracker.add(stored);
	if (!jobBatch) return;

	const jobsOf = tracedJobs(run, jobBatch);
	for (const [index, claim] of Object.entries(batch.holds))
		claim.jobIds = jobsOf(Number(index))?.map(({ id }) => id);
}

/** What the execution already holds in this node's store, without connecting. */
export function existingClaimTracker(run: NodeRun): ClaimTracker | undefined {
	return sessionOf(run).claimTrackers.get(storeIdOf(run.engine.node));
}

/** What the execution holds in this node's store, with all that it held before a Wait or a retry. */
export async function claimTrackerOf(run: NodeRun): Promise<ClaimTracker> {
	const existing = existingClaimTracker(run);
	if (existing) return existing;

	const session = sessionOf(run);
	const storeId = storeIdOf(run.engine.node);
	const [store, executions] = [await openStore(run), new SavedExecutions(run.context)];
	const { claims, keeper } = executionStateOf(run.context);
	const tracker = new ClaimTracker(
		store.claims,
		session.holder,
		session.renewer,
		keeper && { ...keeper, job: keeper.storeId === storeId ? keeper.job : undefined },
		senderOf(run, storeId),
	);
	const batches = (): ClaimBatch[] =>
		Object.values(claims).filter((batch) => batch.storeId === storeId);
	await tracker.inherit(batches());
	session.claimTrackers.set(storeId, tracker);
	session.alsoAtEnd.push(({ kind }) => {
		if (kind !== 'waiting') return;
		for (const { terms: policy } of batches())
			if (!policy.ephemeral) watchSuspendedClaims(store, executions, policy.scope.id);
	});
	return tracker;
}

function senderOf(run: NodeRun, storeId: string): SentBy | undefined {
	const jobBatch = itemJobs(run)?.jobBatch;
	if (jobBatch?.storeId !== storeId) return undefined;
	const ids = jobBatch.jobs.map(({ id }) => id);
	return { queue: jobBatch.queue.id, first: Math.min(...ids), last: Math.max(...ids) };
}
