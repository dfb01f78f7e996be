// What n8n's Retry button does for a job. Going on at the failed node would do the job's work beside the
// queue's own next attempt, so it has the queue run the job instead.

import { JOB_ACTIONS, jobsFor } from '../../admin/jobActions';
import { isBackingOff, needsAnswer } from '../../core/jobs/attention';
import type { Job, JobRef } from '../../core/jobs/store';
import { Problem } from '../../core/problem';
import type { Scope } from '../../core/scope';
import type { Store } from '../../stores';
import type { NodeRun } from '../node/nodeRun';
import { openStore } from '../node/openStore';
import { Reporter } from './reporter';
import { nameOfJob } from './wording';

export async function retryJobs(run: NodeRun, queue: Scope, refs: JobRef[]): Promise<void> {
	const { engine } = run;
	const reporter = new Reporter(run, queue);
	const ending = { asking: [] as Job[], message: '' };
	engine.onEnd(async (_ending, execution) => {
		// Whoever has pressed the button sees the outcome.
		execution.skipErrorWorkflow();
		if (execution.hasFailed) await reporter.explain(execution, ending.asking);
		else execution.addRun(engine.node.name, [{ message: ending.message }], ending.message);
	});

	const [store, jobs] = await Promise.all([openStore(run), reporter.find(refs)]);
	const started = await start(run, store, queue, jobs);
	ending.asking = jobs.filter(needsAnswer);
	if (ending.asking.length > 0)
		throw new Problem(
			'needs_answer',
			'Retry could repeat work that has happened',
			started.length > 0 ? `${runsNow(started)}.` : '',
		);
	// A job whose pause has ended since it was found is not among the started ones, and is due all the same.
	if (started.length > 0 || jobs.some((job) => job.state === 'ready' || isBackingOff(job)))
		await refuseHalted(store, queue);
	ending.message =
		started.length > 0
			? `${runsNow(started)}, in a new execution of the published workflow. Look there for the outcome.`
			: whyNot(jobs.at(0), refs[0]);
	engine.due.keepOnly(() => false);
}

async function start({ token }: NodeRun, store: Store, queue: Scope, jobs: Job[]): Promise<Job[]> {
	const target = { store, queue: queue.id, token };
	const { redrive, runNow } = JOB_ACTIONS;
	const dead = await jobsFor(
		redrive,
		target,
		jobs.filter((job) => !needsAnswer(job)),
	);
	const ids = [
		...(await redrive.apply(target, dead)),
		...(await runNow.apply(target, jobs.filter(isBackingOff))),
	];
	return jobs.filter(({ id }) => ids.includes(id));
}

function runsNow(jobs: Job[]): string {
	return jobs.length === 1 ? `${nameOfJob(jobs[0])} runs now` : `${jobs.length} jobs run now`;
}

/** A green execution would say that the job is on its way. */
async function refuseHalted(store: Store, { id }: Scope): Promise<void> {
	const [{ paused }, owner] = await Promise.all([store.jobs.count(id), store.owners.read(id)]);
	if (paused)
		throw new Problem(
			'paused',
			'The job is due now, but its queue is paused',
			'Resume the queue in the dashboard or with the Dedup Queue node, and it runs.',
		);
	if (owner?.hasStopped)
		throw new Problem(
			'no_trigger',
			'The job is due now, but this workflow is not published',
			'Publish it, and the job runs.',
		);
}

function whyNot(job: Job | undefined, { id }: JobRef): string {
	if (!job) return `Job ${id} has left its queue since, so nothing was run.`;
	const name = nameOfJob(job);
	if (job.timeline!.finishedAt !== undefined)
		return `${name} is ${job.state} by now, so nothing was run.`;
	if (job.state !== 'dead') return `${name} has gone on since, and needs no retry.`;
	throw new Problem(
		'outdated',
		`${name} was not redriven, because a newer job of its group has come since`,
		'It would undo the newer one. It can be deleted.',
	);
}
