// Picks a job up where its checkpoint left it, at the start of an attempt and after a long Wait.

import { readCheckpoint } from '../../../core/checkpoints/readCheckpoint';
import { randomToken } from '../../../core/ids';
import type { HeldJob } from '../../../core/jobs/heldJobs';
import { JobTracker } from '../../../core/jobs/jobTracker';
import type { Job, JobStore } from '../../../core/jobs/store';
import { Problem, quote, quoteList, StoreFault } from '../../../core/problem';
import { sessionOf, shareWithSubWorkflows } from '../execution/executionSession';
import { executionStateOf, guardsWithOpenWork } from '../execution/executionState';
import { fileStorageOf } from '../execution/fileStorage';
import type { NodeRun } from '../execution/nodeRun';
import { nextNodeOf, renameNodes, restoreRun, type SavedRun } from '../execution/savedRun';
import { openStore } from '../store/openStore';
import { changeAlong, presentNames } from '../wiring/route';
import { Checkpointer, giveUp, jobLost, type SavedJob } from './checkpointer';

const START_OVER = 'redrive the job with Start Over, which repeats the nodes that have run';

/** Has the execution go on from the job's checkpoint, if it has one, and write further ones. */
export async function resume(
	run: NodeRun,
	store: JobStore,
	tracker: JobTracker,
	job: Job,
): Promise<void> {
	const checkpointer = new Checkpointer(run, tracker);
	if (job.checkpointParts === 0) return checkpointer.start();

	const { engine, context } = run;
	let saved: SavedRun;
	try {
		const parts = await store.readCheckpoint(tracker.jobBatch.queue.id, job.id);
		saved = await load(run, job, parts);
	} catch (error) {
		// Not thrown, because the trigger's error output would then start the workflow from the top.
		const problem = problemOf(error as Error, tracker);
		return checkpointer.start(() => engine.due.failAt(engine.node, problem));
	}

	const next = nextNodeOf(saved);
	const restored = quoteList(Object.keys(saved.runData));
	run.hint(
		`This attempt resumes ${next === undefined ? 'at the end' : `at ${quote(next)}`}. Restored from the checkpoint, and not run again: ${restored}.`,
	);
	if (next) context.getWorkflowDataProxy(0).$execution.customData.set('resumedAt', next);
	checkpointer.start(() => {
		const state = executionStateOf(context);
		restoreRun(engine, state, saved);
		for (const name of guardsWithOpenWork(state))
			engine.due.detour(engine.graph.named(name)!, { kind: 'resume' });
	});
}

async function load({ engine, context }: NodeRun, job: Job, parts: string[]): Promise<SavedRun> {
	if (parts.length !== job.checkpointParts) {
		throw new Problem(
			'lost',
			`Redis has lost the checkpoint of job ${job.id}, so it is not known which nodes have run`,
			`Check its maxmemory-policy. Then look at the job's last execution, and delete the job or ${START_OVER}.`,
		);
	}
	const checkpoint = readCheckpoint(parts);
	const { run, route } = checkpoint.state as SavedJob;
	const change = changeAlong(route, engine.graph);
	if (change) {
		throw new Problem(
			'workflow_changed',
			`Job ${job.id} cannot resume, because the workflow has changed since its last attempt: ${change}`,
			`Restore the earlier version of the workflow and redrive the job. Or ${START_OVER}.`,
		);
	}
	await checkpoint.restoreFiles(fileStorageOf(context));
	return renameNodes(run, presentNames(route, engine.graph));
}

function problemOf(error: Error, { jobBatch }: JobTracker): Problem {
	if (error instanceof StoreFault) {
		jobBatch.storeFailed = true;
		return error;
	}
	if (error instanceof Problem) return giveUp(jobBatch.jobs[0], error);
	return new Problem(
		'checkpoint_failed',
		`The job's checkpoint could not be restored: ${error.message}`,
		'The job is tried again after its backoff.',
	);
}

/** A resumed execution has none of the handlers from before its Wait, so this takes its job up again. */
export async function goOnAfterWait(run: NodeRun): Promise<void> {
	run.engine.due.goOnAfterWait();
	const jobBatch = executionStateOf(run.context).jobs!;
	const [job]: HeldJob[] = jobBatch.jobs;
	if (job.settled) return;

	const [session, token] = [sessionOf(run), randomToken()];
	const tracker = await session.renewer.whileLeased(jobBatch.leaseMs, async () => {
		session.jobTracker ??= new JobTracker((await openStore(run)).jobs, jobBatch, session.renewer);
		if (!(await session.jobTracker.inherit(token)).has(job.id)) throw jobLost(job);
		return session.jobTracker;
	});
	shareWithSubWorkflows(session, jobBatch);
	new Checkpointer(run, tracker).start();
}
