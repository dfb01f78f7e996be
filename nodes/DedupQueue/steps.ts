import type { INodeProperties } from 'n8n-workflow';

import { Run, type AssignedJob } from '../../core/jobs/assignment';
import type { Outcome } from '../../core/jobs/store';
import { Problem } from '../../core/problem';
import { ledgerOf } from '../shared/ledger';
import type { Details, NodeRun } from '../shared/nodeRun';
import { allowCombinedOption, includeDetailsOption } from '../shared/options';
import { combined, noteAbsence, tracer, untraceable } from '../shared/pairing';
import { shareWithSubWorkflows, stintOf } from '../shared/stint';
import { openStore } from '../shared/store';

/** The operations that act on the execution's own jobs. */
export const STEPS = ['complete', 'fail', 'retryLater', 'confirm'];

export const stepOptions: INodeProperties[] = [includeDetailsOption, allowCombinedOption];

/** Returns a function that finds an item's jobs by following its pairing back to the trigger. */
export function jobsReader(run: NodeRun): (index: number) => AssignedJob[] {
	const assignment = ledgerOf(run.context).jobs;
	const trace = tracer(run, ({ type }) => type.endsWith('.dedupQueueTrigger'));
	const allowCombined = run.settings.flag('options.allowCombined', false);
	return (index) => {
		const ancestry = trace(index);
		const { origins } = ancestry;
		if (origins.length === 0) throw untraceable(ancestry, 'a Dedup Queue Trigger');
		if (origins.length > 1 && !allowCombined) throw combined(`${origins.length} jobs`);
		if (!assignment) noteAbsence(run, origins[0].node.name);
		return origins.flatMap((origin) => assignment?.jobs[origin.index] ?? []);
	};
}

/** The execution's hold on its jobs, taken up again if a long Wait or a retry came between. */
export async function heldRun(run: NodeRun): Promise<Run | undefined> {
	const stint = stintOf(run);
	const assignment = ledgerOf(run.context).jobs;
	if (stint.run || !assignment) return stint.run;
	const resumed = new Run((await openStore(run)).jobs, assignment, stint.keeper);
	await resumed.inherit();
	shareWithSubWorkflows(stint, assignment);
	return (stint.run = resumed);
}

export function stepDetails(status: string, jobs: AssignedJob[]): Details {
	if (jobs.length === 0) return { status: 'unchanged' };
	return jobs.length === 1
		? { status, jobId: jobs[0].id }
		: { status, jobIds: jobs.map(({ id }) => id) };
}

/** Ends each item's attempt as `read` says. Of several items from one job, the first decides. */
export async function endAttempts(
	run: NodeRun,
	status: string,
	read: (index: number) => Outcome,
): Promise<void> {
	const readJobs = jobsReader(run);
	const items = await run.readEach((index) => ({
		index,
		jobs: readJobs(index).map(unlessDone),
		outcome: read(index),
	}));
	const outcomes = new Map<AssignedJob, Outcome>();
	for (const { jobs, outcome } of items) {
		for (const job of jobs) if (!outcomes.has(job)) outcomes.set(job, outcome);
	}
	for (const [job, { outcome }] of outcomes) job.decision = outcome;
	const notHeld = await (await heldRun(run))?.settle(outcomes);
	for (const { index, jobs } of items) {
		run.send(0, index, () =>
			stepDetails(jobs.some(({ id }) => notHeld?.has(id)) ? 'not_held' : status, jobs),
		);
	}
}

function unlessDone(job: AssignedJob): AssignedJob {
	if (job.decision !== 'done' || !job.settled) return job;
	throw new Problem(
		'job_done',
		`Job ${job.id} has been completed by another of its items, so it cannot run again`,
		'When a job is split into several items, let them reach this step before any reaches Complete, or enqueue each as a job of its own.',
	);
}
