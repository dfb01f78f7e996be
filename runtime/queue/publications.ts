// Whoever publishes a workflow has often repaired it, so the jobs that are backing off are tried at once.

import { isBackingOff } from '../../core/jobs/attention';
import { jobPages } from '../../core/jobs/jobFilter';
import { rest } from '../../core/poll';
import type { Scope } from '../../core/scope';
import { publishedVersionOf } from '../../n8n/host';
import { isUnattended } from './dispatch';
import { boundedPollMs } from './pollTimes';
import type { Tasks } from './tasks';

/**
 * n8n 2 restarts a trigger only if that node has changed, so this also looks at the published version
 * while the queue has jobs. Returns what to call after each survey.
 */
export function retryOnPublishing(
	tasks: Tasks,
	queue: Scope,
	pollMs: number,
): (hasJobs: boolean) => void {
	const { context, store } = tasks;
	const retry = async (signal: AbortSignal): Promise<void> => {
		for await (const { jobs } of jobPages(store.history, queue.id, { statuses: ['delayed'] })) {
			const ids = jobs.filter(isBackingOff).map(({ id }) => id);
			if (ids.length > 0) await store.jobs.promote(queue.id, ids);
			if (signal.aborted) return;
		}
	};
	if (!isUnattended(context) && !retried.has(context)) tasks.onDemand('publishing', retry)();
	retried.add(context);

	let isNeeded = false;
	const follow = tasks.onDemand('publishing', async (signal) => {
		const restMs = boundedPollMs(pollMs);
		let known = await publishedVersionOf(context);
		while ((await rest(restMs, signal)) && isNeeded) {
			const version = (await publishedVersionOf(context)) ?? known;
			// n8n notes a version a moment before executions get it.
			if (known && version !== known && (await rest(restMs, signal))) await retry(signal);
			known = version;
		}
	});
	return (hasJobs) => {
		isNeeded = hasJobs;
		if (hasJobs) follow();
	};
}

/** The triggers whose own publication has been dealt with. Their tasks also start again after a fault. */
const retried = new WeakSet<object>();
