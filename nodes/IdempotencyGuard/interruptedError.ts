// The error for keys whose earlier attempt did not finish: what went wrong then, and what to do now.

import type { ClaimRecord, Reason } from '../../core/claims/store';
import type { Key } from '../../core/keys/key';
import { Problem, quoteList } from '../../core/problem';
import type { NodeRun } from '../../runtime/node/nodeRun';
import { SavedExecutions } from '../../runtime/session/savedExecutions';

const ENDINGS: Record<Reason, string> = {
	failed: 'ended with an error, or without completing it',
	stopped: 'was stopped',
	timed_out: 'timed out',
	crashed: 'lost its worker',
	wait_expired: 'was not seen to finish after a Wait',
	not_completed: 'failed at its Complete node',
	unknown_outcome: 'got no clear answer to a call',
};

interface Failure {
	/** It names the node. */
	message: string;
	canBeRetried: boolean;
}

/** The error of the execution that left the key, if that was this workflow's and n8n has saved it. */
export async function earlierFailure(
	{ context }: NodeRun,
	{ digest }: Key,
	{ interruption }: ClaimRecord,
): Promise<Failure | undefined> {
	const { executionId, workflowId } = interruption!.holder;
	if (!executionId || workflowId !== context.getWorkflow().id) return undefined;
	// The key must be reported even if n8n's database cannot be read.
	const saved = await new SavedExecutions(context).endOf(executionId).catch(() => undefined);
	if (!saved?.state || !saved.dueAtFailure || saved.ending.kind !== 'unfinished') return undefined;
	// Another n8n on this store can have an execution with that ID.
	const holds = Object.values(saved.state.claims).flatMap((batch) => Object.values(batch.holds));
	if (!holds.some((claim) => claim.digest === digest)) return undefined;
	return { message: saved.ending.message, canBeRetried: !saved.state.jobs };
}

export function interruptedMessage(
	keys: string[],
	{ interruption }: ClaimRecord,
	failure?: Failure,
): string {
	const { holder, reason } = interruption!;
	const which =
		keys.length === 1 ? `key ${quoteList(keys)}:` : `keys ${quoteList(keys)}: for the first,`;
	const ending = failure && reason === 'failed' ? 'ended with an error' : ENDINGS[reason];
	return `An earlier attempt did not finish for the ${which} execution ${holder.executionId} ${ending}${failure ? `. ${failure.message}` : ''}`;
}

/** The shortest remedy comes first. */
function remedyFor({ interruption }: ClaimRecord, failure?: Failure): string {
	const { holder } = interruption!;
	const execution = `execution ${holder.executionId} under Executions`;
	return [
		'Check in the other service whether the work was done.',
		failure?.canBeRetried
			? `If it was not, open ${execution} and press Retry, which runs the failed node again for all its items.`
			: 'If it was not, add another Idempotency Guard node with the operation "Recover", connect it to the work, and run it.',
		'If it was, add another Idempotency Guard node with the operation "Mark Done", type in the key, and run it.',
		`In the editor, ${failure?.canBeRetried ? 'that node needs' : 'both need'} "Use Production Keys in Editor".`,
		'If this work is safe to repeat, change "After an Unfinished Attempt" in this node, and such keys run again by themselves.',
	].join(' ');
}

export function interruptedError(
	keys: string[],
	record: ClaimRecord,
	{ failure, remedy }: { failure?: Failure; remedy?: string },
): Problem {
	return new Problem(
		'interrupted',
		interruptedMessage(keys, record, failure),
		remedy ?? remedyFor(record, failure),
	);
}
