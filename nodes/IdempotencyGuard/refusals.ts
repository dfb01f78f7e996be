// The errors that keep an item from leaving by the output of its outcome.

import type { ClaimOutcome } from '../../core/claims/outcome';
import { Problem, quote } from '../../core/problem';

export function staysInterrupted(key: string, nodeName: string): Problem {
	return new Problem(
		'interrupted',
		`The key ${quote(key)} stays interrupted, so ${quote(nodeName)} can run again for it at every delivery`,
		`If ${quote(nodeName)} does the work, add an Idempotency Guard with the operation Complete after it. Otherwise resolve the key with another Idempotency Guard node, with the operation "Mark Done" if the work was done, or else "Recover".`,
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
