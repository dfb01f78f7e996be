import type { Ending, LeasePolicy } from '../ending';
import type { Scope } from '../scope';
import type { Reason, Ticket } from './store';

/** How the claims of one run of one Guard are kept and settled. */
export interface ClaimPolicy extends LeasePolicy {
	scope: Scope;
	/** What marks a key done: the execution's success, a Complete node, or nothing, for a lock. */
	doneBy: 'success' | 'step' | 'nothing';
	/** Whether a duplicate reaches Retry Later too, as when a job polls for the outcome of its work. */
	duplicatesGoOn?: boolean;
	/** Locks and test keys, which are never left interrupted. */
	ephemeral: boolean;
	keepMs?: number;
	/** Set if a key runs again for other content or a newer version, so that a lost claim may be outdated. */
	hasRevisions?: boolean;
}

/** One item's claim. */
export interface HeldClaim extends Ticket {
	key: string;
	/** Taken from an interrupted attempt, to be resolved by a Complete or Release node. */
	adopted?: boolean;
	/** Adopted for work that no Complete node follows, so that the execution's success resolves it too. */
	redone?: boolean;
	/** Interrupted and left so. It is recorded only to keep its job from counting as done. */
	notTaken?: boolean;
	/** Its item found a lock taken before any work was done, so the claim can be withdrawn. */
	unused?: boolean;
	/** It has been completed or released. */
	settled?: boolean;
	/** In a queue's execution, the jobs that its item came from, if that is known. */
	jobIds?: number[];
}

/** The claims of one run of one Guard. It is saved with the execution, so its field names must not change. */
export interface ClaimBatch {
	terms: ClaimPolicy;
	/** By the index of the item in the Guard's input; for Recover, in its output. */
	holds: Record<number, HeldClaim>;
}

export type EndAction = 'suspend' | 'complete' | 'release' | 'withdraw' | Reason;

/** What an execution knows besides how it ended. */
export interface EndContext {
	/** A Complete node failed, which suggests that the effect before it happened. */
	completeFailed?: boolean;
	/** The claim's job was failed or put off, or missed its Complete node. */
	jobUnfinished?: boolean;
}

/** What becomes of a claim that is still open when its execution ends or suspends. */
export function actionAtEnd(
	claim: HeldClaim,
	policy: ClaimPolicy,
	ending: Ending,
	{ completeFailed, jobUnfinished }: EndContext,
): EndAction {
	if (ending.kind === 'waiting') return 'suspend';
	if (claim.unused) return 'withdraw';
	const isDone =
		ending.kind === 'success' &&
		!ending.partial &&
		policy.doneBy === 'success' &&
		(!jobUnfinished || policy.duplicatesGoOn);
	if (isDone && (!claim.adopted || claim.redone)) return 'complete';
	if (claim.adopted) {
		// The work may have been redone before a crash or a stop, so that reason replaces the old one.
		if (ending.kind === 'unfinished' && ending.reason !== 'failed') return ending.reason;
		return completeFailed ? 'not_completed' : 'withdraw';
	}
	if (ending.kind === 'success' && ending.partial) return policy.ephemeral ? 'release' : 'stopped';
	if (policy.ephemeral) return 'release';

	const reason = ending.kind === 'success' ? 'failed' : ending.reason;
	// A `failed` claim may run again automatically, which would repeat work that has probably happened.
	return reason === 'failed' && completeFailed ? 'not_completed' : reason;
}

/** The lease of a suspended claim names the n8n instance that knows how its execution ends. */
export function suspendedLease(instance: string): string {
	return `parked:${instance}`;
}

/** A job that resumes. It keeps its claims between attempts, and takes them again under the same tokens. */
export interface Keeper {
	/** Long enough for the next attempt to begin. */
	leaseMs: number;
	/** Absent if the job is in another store than the claims. */
	job?: { queue: string; id: number };
}

export function keptLease({ job }: Keeper, unique: string): string {
	return `job:${unique}${job ? `:${job.queue}:${job.id}` : ''}`;
}

/** Reads back what `keptLease` wrote. Gives nothing for any other lease. */
export function keeperIn(lease = ''): Pick<Keeper, 'job'> | undefined {
	const [kind, , queue, id] = lease.split(':');
	return kind === 'job' ? { job: queue ? { queue, id: Number(id) } : undefined } : undefined;
}

/** The jobs that an execution has taken and that start over, by their lowest and highest ID. */
export interface SentBy {
	queue: string;
	first: number;
	last: number;
}

/** Lets whoever finds such a job's claim interrupted see whether the queue tries it again. */
export function sentLease({ queue, first, last }: SentBy, unique: string): string {
	return `sent:${unique}:${queue}:${first}:${last}`;
}

/** Reads back what `sentLease` wrote. Gives nothing for any other lease. */
export function senderIn(lease = ''): SentBy | undefined {
	const [kind, , queue, first, last] = lease.split(':');
	return kind === 'sent' ? { queue, first: Number(first), last: Number(last) } : undefined;
}
