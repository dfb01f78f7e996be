import type { IExecuteFunctions } from 'n8n-workflow';

import type { Batch, Hold } from '../../core/claims/holds';
import { isLeftUnfinished, type Assignment, type Doubt } from '../../core/jobs/assignment';

/** What an execution has claimed and taken. It is saved with it, and survives a Wait or a retry. */
export interface Ledger {
	/** By the run index and name of the Guard. */
	claims: Record<string, Batch & { storeId: string }>;
	jobs?: Assignment & { storeId: string; triggerName: string };
}

export function ledgerOf(context: IExecuteFunctions): Ledger {
	const flow = context.getContext('flow') as { idempotency?: Ledger };
	return (flow.idempotency ??= { claims: {} });
}

/** The jobs of the executions in this process, by execution ID, for the sub-workflows that they call. */
export const liveAssignments = new Map<string, Assignment>();

/** The jobs that this execution works for: its own, or those of the execution that called it. */
export function assignmentBehind(
	context: IExecuteFunctions,
	parentId = '',
): Assignment | undefined {
	return ledgerOf(context).jobs ?? liveAssignments.get(parentId);
}

/** Which jobs have a claim that is unfinished at this moment, apart from the claims to `ignore`. */
export function doubtIn(
	{ claims }: Ledger,
	ignore?: (hold: Hold, batch: Ledger['claims'][string]) => boolean,
): Doubt {
	const keys = new Map<number | 'any', string>();
	for (const batch of Object.values(claims)) {
		if (batch.terms.doneBy === 'nothing') continue;
		for (const hold of Object.values(batch.holds)) {
			if (hold.settled || ignore?.(hold, batch)) continue;
			for (const id of hold.jobIds ?? ['any' as const]) keys.set(id, hold.key);
		}
	}
	return (jobId) => keys.get(jobId) ?? keys.get('any');
}

/** Tells whether a claim belongs to a job that the workflow's own steps left unfinished. */
export function unfinishedJobTest({ jobs: assignment }: Ledger): (hold: Hold) => boolean {
	const unfinished = assignment?.jobs.filter((job) => isLeftUnfinished(job, assignment.doneBy));
	const ids = new Set(unfinished?.map(({ id }) => id));
	return ({ jobIds }) => jobIds?.some((id) => ids.has(id)) ?? ids.size > 0;
}

/** The trigger, and for each store one Guard that still has a claim or a lock open. */
export function nodesWithOpenWork({ claims, jobs }: Ledger): string[] {
	const open = Object.entries(claims).filter(([, { holds }]) =>
		Object.values(holds).some(({ settled, notTaken }) => !settled && !notTaken),
	);
	const guards = new Map(open.map(([place, { storeId }]) => [storeId, place.replace(/^\d+ /, '')]));
	return [...(jobs ? [jobs.triggerName] : []), ...guards.values()];
}
