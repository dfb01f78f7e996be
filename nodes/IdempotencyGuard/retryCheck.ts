import { Problem, quoteList } from '../../core/problem';
import { claimTrackerOf } from '../shared/execution/claimTrackers';
import type { NodeRun } from '../shared/execution/nodeRun';

/** "Retry execution" resumes past the Guard. This takes its keys back first, or stops the retry. */
export async function reclaimForRetry(run: NodeRun): Promise<void> {
	const lost = await (await claimTrackerOf(run)).reclaim();
	if (lost.size === 0) return;
	const keys = [...new Set([...lost].map(({ key }) => key))];
	throw new Problem(
		'claim_lost',
		`This execution no longer holds the ${keys.length === 1 ? 'key' : 'keys'} ${quoteList(keys)}, so it was not retried`,
		'Since it failed, another execution has done that work or is doing it now. Use the Get operation or the dashboard to see which.',
	);
}
