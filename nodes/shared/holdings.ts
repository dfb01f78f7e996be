import { Holdings } from '../../core/claims/holdings';
import type { Batch } from '../../core/claims/holds';
import { ledgerOf } from './ledger';
import type { NodeRun } from './nodeRun';
import { tracer } from './pairing';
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

	const trace = tracer(run, ({ name }) => name === assignment.triggerName);
	for (const [index, hold] of Object.entries(batch.holds)) {
		const { origins, lostAt } = trace(Number(index));
		if (origins.length > 0 && lostAt === undefined) {
			hold.jobIds = origins.map((origin) => assignment.jobs[origin.index].id);
		}
	}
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
	const holdings = new Holdings((await openStore(run)).claims, stint.holder, stint.keeper);
	const batches = Object.values(ledgerOf(run.context).claims);
	await holdings.inherit(batches.filter((batch) => batch.storeId === storeId));
	stint.holdings.set(storeId, holdings);
	return holdings;
}
