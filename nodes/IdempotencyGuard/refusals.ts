// The errors that keep an item from leaving by the output of its outcome.

import type { ClaimOutcome } from '../../core/claims/outcome';
import type { ClaimRecord, Reason } from '../../core/claims/store';
import { Problem, quote, quoteList } from '../../core/problem';

const ENDINGS: Record<Reason, string> = {
	failed: 'ended with an error, or without completing it',
	stopped: 'was stopped',
	timed_out: 'timed out',
	crashed: 'lost its worker',
	wait_expired: 'was not seen to finish after a Wait',
	not_completed: 'failed at its Complete node',
	unknown_outcome: 'got no clear answer to a call',
};

export const CONNECT_INTERRUPTED =
	'Its effect may or may not have happened. Look at that execution and check with the provider. If it happened, use Mark Done. If not, use Recover to do the work with the item that was kept. If the work is safe to repeat, change "After an Unfinished Attempt".';

export function interrupted(
	keys: string[],
	{ interruption }: ClaimRecord,
	remedy: string,
): Problem {
	const { holder, reason } = interruption!;
	return new Problem(
		'interrupted',
		`An earlier attempt did not finish for the ${keys.length === 1 ? 'key' : 'keys'} ${quoteList(keys)}: ${keys.length === 1 ? '' : 'for the first, '}execution ${holder.executionId} ${ENDINGS[reason]}`,
		remedy,
	);
}

export function staysInterrupted(key: string, nodeName: string): Problem {
	return new Problem(
		'interrupted',
		`The key ${quote(key)} stays interrupted, so ${quote(nodeName)} can run again for it at every delivery`,
		`If ${quote(nodeName)} does the work, add an Idempotency Guard with the operation Complete after it. Otherwise resolve the key with Mark Done or Recover.`,
	);
}

export interface DuplicateRules {
	stopIfRunning?: boolean;
	stopOnOtherContent: boolean;
	/** The executions that have had these items before, and this execution's lease. */
	earlierExecutions: string[];
	lease: string;
}

/** Why the user's settings forbid treating an item as a duplicate, if they do. */
export function refusalOf(
	outcome: ClaimOutcome,
	text: string,
	{ stopIfRunning, stopOnOtherContent, earlierExecutions, lease }: DuplicateRules,
): Problem | undefined {
	if (outcome.status !== 'duplicate') return undefined;
	if (outcome.reason === 'content_differs' && stopOnOtherContent) {
		return new Problem(
			'content_differs',
			`The key ${quote(text)} was first seen with other content`,
			'The sender reused a key, or the key does not identify the item. Check both, or change "If Content Differs".',
		);
	}
	if (outcome.reason !== 'in_progress' || outcome.record?.lease === lease) return undefined;
	const { executionId } = outcome.record!.holder;
	// Skipping it would finish the job, and leave nobody to try again if that attempt fails.
	if (earlierExecutions.includes(executionId)) {
		return new Problem(
			'in_progress',
			`An earlier attempt of this job, execution ${executionId}, is still working on the key ${quote(text)}`,
			'The job is tried again after a pause. If this happens often, raise "Worker Timeout" under Tuning, on the trigger\'s Settings tab.',
		);
	}
	if (!stopIfRunning) return undefined;
	return new Problem(
		'in_progress',
		`The key ${quote(text)} is being worked on by execution ${executionId}`,
		'Send it again later. To treat it as a duplicate instead, change "If Still Running".',
	);
}
