// Picks a job up where its checkpoint left it, at the start of an attempt and after a long Wait.

import type { IWorkflowExecutionCustomData } from 'n8n-workflow';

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
import { endsAttempt } from '../wiring/retries';
import { changeAlong, presentNames } from '../wiring/route';
import { renewLinks } from './approvalLinks';
import { Checkpointer, giveUp, jobLost, type SavedJob } from './checkpointer';

const START_OVER = 'redrive the job with Start Over, which repeats the nodes that have run';

/** Has the execution go on from the job's checkpoint, if it has one, and write further ones. */
export async function resume(
	run: NodeRun,
	store: JobStore,
	tracker: JobTracker,
	job: Job,
): Promise<void> {
	const { engine, context } = run;
	const checkpointer = new Checkpointer(run, tracker);
	let saved: SavedRun | undefined;
	try {
		await refuseToRepeat(tracker);
		if (job.checkpointParts > 0) saved = await load(run, store, tracker, job);
	} catch (error) {
		// Not thrown, because the trigger's error output would then start the workflow from the top.
		const problem = problemOf(error as Error, tracker);
		return checkpointer.start(() => engine.due.failAt(engine.node, problem));
	}
	if (!saved) return checkpointer.start();

	announce(run, saved);
	checkpointer.start(() => {
		const { due, graph } = engine;
		const state = executionStateOf(context);
		restoreRun(engine, state, saved);
		// What was due after such a node has run already, when the job was no longer held.
		const next = due.stack.at(0)?.node;
		if (next && endsAttempt(next)) due.keepOnly((name) => name === next.name);
		for (const name of guardsWithOpenWork(state))
			due.detour(graph.named(name)!, { kind: 'resume' });
	});
}

function announce(run: NodeRun, saved: SavedRun): void {
	const [next, restored] = [nextNodeOf(saved), Object.keys(saved.runData)];
	const where = `This attempt resumes ${next === undefined ? 'at the end' : `at ${quote(next)}`}.`;
	run.hint(
		restored.length === 0
			? where
			: `${where} Restored from the checkpoint, and not run again: ${quoteList(restored)}.`,
	);
	if (Object.keys(saved.locks).length > 0) {
		const summary =
			'A lock was free between two attempts of this job, so what was read under it may be out of date';
		run.alert(
			`${summary}. To have a retry read it again, put the reading and the writing into one sub-workflow.`,
			summary,
		);
	}
	const { $execution } = run.context.getWorkflowDataProxy(0) as {
		$execution?: { customData: IWorkflowExecutionCustomData };
	};
	if (next) $execution?.customData.set('resumedAt', next);
}

/** Refuses only once, so that a redrive goes on. */
async function refuseToRepeat(tracker: JobTracker): Promise<void> {
	const { progress } = tracker.jobBatch.checkpoints!;
	const { unguardedNodes } = progress;
	if (!unguardedNodes) return;
	progress.unguardedNodes = undefined;
	await tracker.checkpoint();
	throw new Problem(
		'partly_done',
		`Another attempt would repeat ${quoteList(unguardedNodes)}, which ran on another branch while a Guard's claim was open`,
		'Redrive the job if that may run again. To avoid this, draw that branch above the Guard, or have a Complete node settle every item before it.',
	);
}

async function load(
	run: NodeRun,
	store: JobStore,
	{ jobBatch }: JobTracker,
	job: Job,
): Promise<SavedRun> {
	const { graph, node: trigger } = run.engine;
	const parts = await store.readCheckpoint(jobBatch.queue.id, job.id);
	if (parts.length !== job.checkpointParts) {
		throw new Problem(
			'lost',
			`Redis has lost the checkpoint of job ${job.id}, so it is not known which nodes have run`,
			`Check its maxmemory-policy. Then look at the job's last execution, and delete the job or ${START_OVER}.`,
		);
	}
	const checkpoint = readCheckpoint(parts);
	const { run: saved, route, isCompleted } = checkpoint.state as SavedJob;
	const change = changeAlong(route, graph, trigger);
	if (change) {
		throw new Problem(
			'workflow_changed',
			`Job ${job.id} cannot resume, because the workflow has changed since its last attempt: ${change}`,
			`Restore the earlier version of the workflow and redrive the job. Or ${START_OVER}.`,
		);
	}
	await checkpoint.restoreFiles(fileStorageOf(run.context));
	const renewed = renewLinks(run, renameNodes(saved, presentNames(route, graph)));
	if (isCompleted) jobBatch.jobs[0].decision = 'done';
	return renewed;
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
	run.engine.continueNumbering();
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
