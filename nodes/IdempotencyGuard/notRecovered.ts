// Why Recover has not given a key.

import type { ClaimCounts, Recovered } from '../../core/claims/unfinished';
import { MAX_KEPT_INPUT_BYTES } from '../../core/limits';
import { Problem, quote, quoteList } from '../../core/problem';
import type { NodeRun } from '../../runtime/node/nodeRun';
import { failAtEnd } from '../../runtime/session/lateFailure';
import type { Sought } from './lookup';

const WAIT = 'Run this again later, or lower "Interrupted For".';

export function whyNoneInScope({ interrupted, running }: ClaimCounts): string {
	if (interrupted.count > 0)
		return `Nothing was recovered: ${interrupted.count} claim(s) were interrupted or handed back too recently. ${WAIT}`;
	if (running.count > 0)
		return `Nothing was recovered: ${running.count} claim(s) are still held by an execution. If its worker has died, they are interrupted once their Worker Timeout is over.`;
	return 'Nothing was recovered: this scope has no interrupted claim. List Unfinished shows those of all scopes.';
}

export function explainLeftKeys(
	run: NodeRun,
	sought: Map<string, Sought>,
	taken: Recovered[],
): void {
	const digests = new Set(taken.map(({ digest }) => digest));
	for (const [digest, each] of sought) if (!digests.has(digest)) run.warn(whyNotKey(each));
}

export function reportTooLarge(run: NodeRun, claims: Recovered[]): void {
	const keys = quoteList(claims.map(({ key }) => key));
	const problem = new Problem(
		'input_not_kept',
		`The key ${keys} was not recovered: its item was over ${MAX_KEPT_INPUT_BYTES / 1024} KiB, and so was not kept`,
		'It stays interrupted. Retry the execution that failed, or release the key and have the event sent again. If the work can do without the item, turn on the option "Work Needs Only the Key".',
	);
	failAtEnd(run, problem);
}

function whyNotKey({ key, record }: Sought): string {
	const start = `The key ${quote(key.text)} was not recovered`;
	switch (record?.state) {
		case undefined:
			return `${start}: this scope has no record of it. Check "Scope" and the key's letter case.`;
		case 'done':
			return `${start}: execution ${record.holder.executionId} has done it.`;
		case 'running':
			return `${start}: execution ${record.holder.executionId} is working on it.`;
		case 'interrupted':
			return `${start}: it was interrupted too recently, or another execution has just taken it. ${WAIT}`;
	}
}
