import type { IExecuteFunctions } from 'n8n-workflow';

import type { Holdings } from '../../core/claims/holdings';
import { fateOf } from '../../core/claims/holds';
import type { Holder } from '../../core/claims/store';
import type { Ending } from '../../core/ending';
import type { Assignment, Run } from '../../core/jobs/assignment';
import { Keeper } from '../../core/keeper';
import {
	doubtIn,
	ledgerOf,
	liveAssignments,
	nodesWithOpenWork,
	unfinishedJobTest,
	type Ledger,
} from './ledger';
import type { NodeRun } from './nodeRun';

/** What an execution holds, from its start or resumption until it ends or suspends. */
export class Stint {
	/** Its claims, by store. */
	readonly holdings = new Map<string, Holdings>();
	/** Its jobs, if a queue started it. */
	run?: Run;
	/** What else is to be done at its end. These must not throw. */
	readonly alsoAtEnd: Array<(ending: Ending) => Promise<void> | void> = [];

	constructor(
		readonly holder: Holder,
		readonly keeper: Keeper,
		private readonly ledger: Ledger,
	) {}

	async end(ending: Ending): Promise<void> {
		const { holdings, ledger } = this;
		const jobIsUnfinished = unfinishedJobTest(ledger);
		await Promise.all(
			[...holdings.values()].map(async (each) => await each.end(ending, jobIsUnfinished)),
		);
		// Claims that were not taken up again after a Wait are completed by whoever meets them next.
		const doubt = doubtIn(
			ledger,
			(hold, { storeId, terms }) =>
				!holdings.has(storeId) &&
				fateOf(hold, terms, ending, { jobUnfinished: jobIsUnfinished(hold) }) === 'complete',
		);
		// After the claims, since one that stays unfinished keeps its job from being done.
		await this.run?.end(ending, doubt);
		for (const finish of this.alsoAtEnd) await finish(ending);
		// Last, because what is still being settled needs its lease.
		this.keeper.stop();
	}
}

export function holderOf(context: IExecuteFunctions): Holder {
	return { executionId: context.getExecutionId(), workflowId: context.getWorkflow().id ?? '' };
}

/** Lets the Guards in the sub-workflows that this execution calls see its jobs. */
export function shareWithSubWorkflows({ holder, alsoAtEnd }: Stint, assignment: Assignment): void {
	liveAssignments.set(holder.executionId, assignment);
	alsoAtEnd.push(() => void liveAssignments.delete(holder.executionId));
}

const stints = new WeakMap<object, Stint>();

/** The first call ties the stint to the execution's end. */
export function stintOf(run: NodeRun): Stint {
	const { context, engine } = run;
	const known = stints.get(engine.stint);
	for (const lost of known?.keeper.lost ?? []) run.warn(`This execution has lost ${lost}.`);
	if (known) return known;

	const { logger } = context;
	const signal = context.getExecutionCancelSignal();
	// The end has been announced already, so nothing would stop what is started from here on.
	signal?.throwIfAborted();
	const holder = holderOf(context);
	const keeper = new Keeper((message) =>
		logger.warn(`Idempotency Guard: ${message}`, { ...holder }),
	);
	const ledger = ledgerOf(context);
	const stint = new Stint(holder, keeper, ledger);

	const stopRenewing = (): void => keeper.stop();
	signal?.addEventListener('abort', stopRenewing);
	engine.onEnd(async (ending, execution) => {
		signal?.removeEventListener('abort', stopRenewing);
		await stint.end(ending);
		execution.checkOnRetry(nodesWithOpenWork(ledger));
	});
	stints.set(engine.stint, stint);
	return stint;
}
