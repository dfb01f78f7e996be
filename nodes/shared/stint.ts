import type { IExecuteFunctions } from 'n8n-workflow';

import type { Holdings } from '../../core/claims/holdings';
import type { Holder } from '../../core/claims/store';
import type { Ending } from '../../core/ending';
import type { Run } from '../../core/jobs/assignment';
import { Keeper } from '../../core/keeper';
import { doubtIn, ledgerOf, type Ledger } from './ledger';
import type { NodeRun } from './nodeRun';

/** What an execution holds, from its start or resumption until it ends or suspends. */
export class Stint {
	/** Its claims, by store. */
	readonly holdings = new Map<string, Holdings>();
	/** Its jobs, if a queue started it. */
	run?: Run;
	/** Settles what else it holds. Must not throw. */
	alsoAtEnd?: (ending: Ending) => Promise<void>;

	constructor(
		readonly holder: Holder,
		readonly keeper: Keeper,
		private readonly ledger: Ledger,
	) {}

	async end(ending: Ending): Promise<void> {
		await Promise.all([...this.holdings.values()].map(async (each) => await each.end(ending)));
		// After the claims, since one that stays unfinished keeps its job from being done.
		await this.run?.end(ending, doubtIn(this.ledger));
		await this.alsoAtEnd?.(ending);
		// Last, because what is still being settled needs its lease.
		this.keeper.stop();
	}
}

export function holderOf(context: IExecuteFunctions): Holder {
	return { executionId: context.getExecutionId(), workflowId: context.getWorkflow().id ?? '' };
}

const stints = new WeakMap<object, Stint>();

/** The first call ties the stint to the execution's end. */
export function stintOf({ context, engine }: NodeRun): Stint {
	const known = stints.get(engine.stint);
	if (known) return known;

	const { logger } = context;
	const signal = context.getExecutionCancelSignal();
	// The end has been announced already, so nothing would stop what is started from here on.
	signal?.throwIfAborted();
	const holder = holderOf(context);
	const keeper = new Keeper((message) =>
		logger.warn(`Idempotency Guard: ${message}`, { ...holder }),
	);
	const stint = new Stint(holder, keeper, ledgerOf(context));

	const stopRenewing = (): void => keeper.stop();
	signal?.addEventListener('abort', stopRenewing);
	engine.onEnd(async (ending) => {
		signal?.removeEventListener('abort', stopRenewing);
		await stint.end(ending);
	});
	stints.set(engine.stint, stint);
	return stint;
}
