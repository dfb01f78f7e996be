import type { IExecuteFunctions } from 'n8n-workflow';

import { Holdings } from '../../core/claims/holdings';
import type { Batch } from '../../core/claims/holds';
import { RemoteClaimStore } from '../../stores/claimStore';
import type { NodeRun } from './nodeRun';
import { openConnection, storeIdOf } from './store';

/** Each Guard run's claims, saved with the execution so that they survive a Wait or a retry. */
type Ledger = Record<string, Batch & { storeId: string }>;

const byStint = new WeakMap<object, Map<string, Holdings>>();

function ledgerOf(context: IExecuteFunctions): Ledger {
	const flow = context.getContext('flow') as { idempotencyClaims?: Ledger };
	return (flow.idempotencyClaims ??= {});
}

export function batchOf(run: NodeRun, guardName: string, runIndex: number): Batch | undefined {
	return ledgerOf(run.context)[`${runIndex} ${guardName}`];
}

/** Records what this run of a Guard has claimed, to be settled by a step or at the end. */
export function recordBatch(run: NodeRun, holdings: Holdings, batch: Batch): void {
	const { node, runIndex } = run.engine;
	ledgerOf(run.context)[`${runIndex} ${node.name}`] = { ...batch, storeId: storeIdOf(node) };
	holdings.add(batch);
}

/** What the execution already holds in this node's store, without connecting. */
export function existingHoldings(run: NodeRun): Holdings | undefined {
	return byStint.get(run.engine.stint)?.get(storeIdOf(run.engine.node));
}

/** What the execution holds in this node's store. The first call ties that to the execution's end. */
export async function holdingsOf(run: NodeRun): Promise<Holdings> {
	return existingHoldings(run) ?? (await begin(run));
}

async function begin(run: NodeRun): Promise<Holdings> {
	const { context, engine } = run;
	const { logger } = context;
	const storeId = storeIdOf(engine.node);
	const holder = {
		executionId: context.getExecutionId(),
		workflowId: context.getWorkflow().id ?? '',
	};
	const holdings = new Holdings(
		new RemoteClaimStore(await openConnection(run)),
		holder,
		(message) => logger.warn(`Idempotency Guard: ${message}`, holder),
	);

	const signal = context.getExecutionCancelSignal();
	// The end has been announced already, so nothing would stop what is started from here on.
	signal?.throwIfAborted();
	const stopRenewing = (): void => holdings.stopRenewing();
	signal?.addEventListener('abort', stopRenewing);
	engine.onEnd(async (ending) => {
		signal?.removeEventListener('abort', stopRenewing);
		await holdings.end(ending);
	});

	await holdings.inherit(
		Object.values(ledgerOf(context)).filter((each) => each.storeId === storeId),
	);
	const stores = byStint.get(engine.stint) ?? new Map<string, Holdings>();
	byStint.set(engine.stint, stores.set(storeId, holdings));
	return holdings;
}
