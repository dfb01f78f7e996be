import { Holdings } from '../../core/claims/holdings';
import type { Batch } from '../../core/claims/holds';
import { watchParkedClaims } from './endedWaits';
import { tracedJobs } from './itemJobs';
import { ledgerOf } from './ledger';
import type { NodeRun } from './nodeRun';
import { SavedExecutions } from './savedExecutions';
import { stintOf } from './stint';
import { openStore, storeIdOf } from './store';

export function batchOf(run: NodeRun, guardName: string, runIndex: number): Batch | undefined {
	return ledgerOf(run.context).claims[`${runIndex} ${guardName}`];
}

/** Records what this run of a Guard has claimed, to be settled by a step or at the end. */
export function recordBatch(run: NodeRun, holdings: Holdings, batch: Batch): void {
	const { node, runIndex } = run.engine;
	const { claims, jobs: assignment } = ledgerOf(run.context);
	claims[`${runIndex} ${node.name}`] = { ...batch, storeId: storeIdOf(node) };
	holdings.add(batch);
	if (!assignment) return;

	const jobsOf = tracedJobs(run, assignment);
	for (const [index, hold] of Object.entries(batch.holds))
		hold.jobIds = jobsOf(Number(index))?.map(({ id }) => id);
}

/** What the execution already holds in this node's store, without connecting. */
export function existingHoldings(run: NodeRun): Holdings | undefined {
	return stintOf(run).holdings.get(storeIdOf(run.engine.node));
}

/** What the execution holds in this node's store, with all that it held before a Wait or a retry. */
export async function holdingsOf(run: NodeRun): Promise<Holdings> {
	const existing = existingHoldings(run);
	if (existing) return existing;

	const stint = stintOf(run);
	const storeId = storeIdOf(run.engine.node);
	const [store, executions] = [await openStore(run), new SavedExecutions(run.context)];
	const holdings = new Holdings(store.claims, stint.holder, stint.keeper);
	const { claims } = ledgerOf(run.context);
	const batches = (): Batch[] => Object.values(claims).filter((batch) => batch.storeId === storeId);
	await holdings.inherit(batches());
	stint.holdings.set(storeId, holdings);
	stint.alsoAtEnd.push(({ kind }) => {
		if (kind !== 'waiting') return;
		for (const { terms } of batches())
			if (!terms.ephemeral) watchParkedClaims(store, executions, terms.scope.id);
	});
	return holdings;
}
