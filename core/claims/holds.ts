import type { Ending, LeaseTerms } from '../ending';
import type { Scope } from '../scope';
import type { Reason, Ticket } from './store';

/** How the claims of one run of one Guard are kept and settled. */
export interface Terms extends LeaseTerms {
	scope: Scope;
	/** What marks a key done: the execution's success, a Complete step, or nothing, for a lock. */
	doneBy: 'success' | 'step' | 'nothing';
	/** Whether a duplicate reaches Retry Later too, as when a job polls for the outcome of its work. */
	duplicatesGoOn?: boolean;
	/** Locks and test keys, which are never left interrupted. */
	ephemeral: boolean;
	keepMs?: number;
}

/** One item's claim. */
export interface Hold extends Ticket {
	key: string;
	/** Taken from an interrupted attempt, to be resolved by a Complete or Release step. */
	adopted?: boolean;
	/** Interrupted and left so. It is recorded only to keep its job from counting as done. */
	notTaken?: boolean;
	/** Its item found a lock taken before any work, so there is nothing to be in doubt about. */
	unused?: boolean;
	/** It has been completed or released. */
	settled?: boolean;
	/** In a queue's execution, the jobs that its item came from, if that is known. */
	jobIds?: number[];
}

/** Plain data, because it is saved with the execution and outlives the process. */
export interface Batch {
	terms: Terms;
	/** By the index of the item in the Guard's input; for Recover, in its output. */
	holds: Record<number, Hold>;
}

export type Fate = 'park' | 'complete' | 'release' | 'withdraw' | Reason;

/** What an execution knows besides how it ended. */
export interface Circumstances {
	/** A Complete step failed, which suggests that the effect before it happened. */
	completeFailed?: boolean;
	/** The claim's job was failed or put off, or missed its Complete step. */
	jobUnfinished?: boolean;
}

/** What becomes of a claim that is still open when its execution ends or suspends. */
export function fateOf(
	hold: Hold,
	terms: Terms,
	ending: Ending,
	{ completeFailed, jobUnfinished }: Circumstances,
): Fate {
	if (ending.kind === 'waiting') return 'park';
	if (hold.unused) return 'withdraw';
	if (hold.adopted) {
		// Its work may have been redone, so an ending that leaves that in doubt is written down.
		if (ending.kind === 'unfinished' && ending.reason !== 'failed') return ending.reason;
		return completeFailed ? 'not_completed' : 'withdraw';
	}
	if (ending.kind === 'success' && ending.partial) return terms.ephemeral ? 'release' : 'stopped';
	if (
		ending.kind === 'success' &&
		terms.doneBy === 'success' &&
		(!jobUnfinished || terms.duplicatesGoOn)
	)
		return 'complete';
	if (terms.ephemeral) return 'release';

	const reason = ending.kind === 'success' ? 'failed' : ending.reason;
	// "Failed" may be run again unasked, so it is not said of work that has probably happened.
	return reason === 'failed' && completeFailed ? 'not_completed' : reason;
}

/** The lease of a parked claim names the n8n instance that knows how its execution ends. */
export function parkedLease(instance: string): string {
	return `parked:${instance}`;
}
