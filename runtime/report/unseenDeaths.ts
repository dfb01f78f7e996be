// The execution that tells of jobs which have died where no execution saw it.

import { messageOf } from '../../admin/jobDetails';
import { Problem } from '../../core/problem';
import type { DeadJobs } from '../../n8n/detours';
import type { NodeRun } from '../node/nodeRun';
import { Reporter } from './reporter';
import { retryJobs } from './retry';

export async function failForDeaths(run: NodeRun, { queue, jobs, count }: DeadJobs): Promise<void> {
	if (run.context.getMode() === 'retry') return await retryJobs(run, queue, jobs);
	const reporter = new Reporter(run, queue);
	const dead = (await reporter.find(jobs)).filter(({ state }) => state === 'dead');
	if (dead.length === 0) return;
	run.engine.onEnd(async (_ending, execution) => await reporter.explain(execution, dead));
	const [first] = dead;
	const isOnArrival = first.reason === 'invalid_event';
	const what = isOnArrival
		? `${count === 1 ? 'An event' : `${count} events`} could not be run`
		: `${count === 1 ? 'A job has' : `${count} jobs have`} stopped`;
	throw new Problem(
		first.reason!,
		`${what}: ${messageOf(first)}`,
		[
			isOnArrival && 'A redriven event runs as it is, in no group.',
			count > jobs.length && `Retry is for the first ${jobs.length}. The Dedup Queue node has all.`,
		]
			.filter(Boolean)
			.join(' '),
	);
}
