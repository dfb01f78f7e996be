import { toScope } from '../../../core/scope';
import { cluster } from '../jest/sites';
import { QUEUE } from '../n8n/pipeline';
import type { Site } from '../n8n/site';
import { until } from '../until';
import type { Runner, SavedExecution } from './runner';

export const runner = (): Runner => (cluster as any).runner;

async function executionOf(site: Site, id: number): Promise<SavedExecution> {
	const [{ job }] = await site.direct.jobs.find(toScope(QUEUE, 'jobs').id, [{ id }], false);
	return runner().executions.get(job!.executions.at(-1)!.executionId)!;
}

/** Ends the execution that holds a job as the death of its worker would. Only for the engine in this process. */
export async function killExecutionOf(site: Site, id = 1): Promise<void> {
	(await executionOf(site, id)).kill!();
}

/** The same, and has its lease lapse at once. A lease that is short from the start would lapse whenever this process stalls. */
export async function killAndLapse(site: Site, id = 1): Promise<void> {
	const execution = await executionOf(site, id);
	const { queue, run: leaseId, token } = execution.flowContext!().idempotency.jobs;
	execution.kill!();
	// More than once, since a write that was under way extends the lease again.
	const request = { leaseId, token, leaseMs: 1, suspended: false };
	await until(
		'the lease to lapse',
		async () => (await site.direct.jobs.extend(queue.id, request)).size === 0,
	);
}
