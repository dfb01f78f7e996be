import type { INodeExecutionData } from 'n8n-workflow';

import { PartlyEnqueued } from '../../core/jobs/partlyEnqueued';
import type { EnqueueResult, NewJob } from '../../core/jobs/newJob';
import { TEST_KEEP_MS } from '../../core/limits';
import { valueForItem } from '../../n8n/settings';
import type { NodeRun } from '../../runtime/node/nodeRun';
import { openStore } from '../../runtime/node/openStore';
import { payloadOf } from '../../runtime/queue/jobItems';
import { jobFor, jobOptionsReader, readJobRules, warningAbout } from '../../runtime/queue/jobRules';
import type { WorkingQueue } from '../../runtime/queue/queueOptions';
import type { Store } from '../../stores';
import { namedQueue } from '../fields/queueField';
import { identityReader } from './identity';
import { refuseTakenQueue } from './ownQueue';
import type { IdentityParameters } from './versions';
import { warnOfNoTrigger, warnOfTimesInGroup } from './warnings';

/** The items of a tool's jobs, and all that tells one of its calls from another. */
export interface ToolCalls {
	items: INodeExecutionData[];
	callOf: (index: number) => unknown;
}

/** An input item's job, and what became of it. */
export interface Placed extends EnqueueResult {
	index: number;
	job: NewJob;
}

/** Enqueues a job for each input item, and rejects those for which it cannot. */
export async function storeJobs(
	run: NodeRun,
	{ queue, isTest }: WorkingQueue,
	parameters: IdentityParameters,
	tool?: ToolCalls,
): Promise<Placed[]> {
	const { settings } = run;
	const rules = readJobRules(settings, isTest);
	const warning = warningAbout(rules);
	if (warning) run.warn(warning);
	if (parameters.group) warnOfTimesInGroup(run);

	const store = await openStore(run);
	const arrivals = await readArrivals(run, store, parameters, tool);
	if (arrivals.length === 0) return [];
	if (!isTest) await refuseTakenQueue(run, store, queue);
	await store.queues.add(namedQueue(settings));
	await warnOfNoTrigger(run, store, namedQueue(settings));
	if (isTest) await store.jobs.dropStale(queue.id, TEST_KEEP_MS);
	const jobs = arrivals.map(({ job }) => job);
	const results = await store.jobs
		.enqueue(queue.id, { ...rules, token: run.token, jobs })
		.catch((error: unknown) => {
			if (!(error instanceof PartlyEnqueued)) throw error;
			for (const { index } of arrivals.slice(error.placed.length)) run.reject(index, error);
			return error.placed;
		});
	return results.map((result, position) => ({ ...arrivals[position], ...result }));
}

async function readArrivals(
	run: NodeRun,
	{ claims }: Store,
	parameters: IdentityParameters,
	tool?: ToolCalls,
): Promise<Array<Pick<Placed, 'index' | 'job'>>> {
	const { settings, context } = run;
	const readIdentity = await identityReader(run, parameters, {
		now: async () => await claims.now(),
		...tool,
	});
	const readOptions = jobOptionsReader(settings, {
		zone: context.getTimezone(),
		hasGroup: parameters.group !== undefined,
	});
	return await run.readEach(async (index) => {
		// First, because a key may read the files, which this refuses if they are too large.
		const payload = await payloadOf(run, (tool ?? run).items[index]);
		const identity = await readIdentity(index);
		const options = readOptions((parameter) => valueForItem(context, parameter, index));
		const job = jobFor(settings, identity, payload, options);
		if (tool) job.labels.keepsResult = true;
		return { index, job };
	});
}
