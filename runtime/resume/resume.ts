// Picks a job up where its checkpoint left it, at the start of an attempt and after a long Wait.

import type { IWorkflowExecutionCustomData } from 'n8n-workflow';

import { readCheckpoint } from '../../core/checkpoints/readCheckpoint';
import { randomToken } from '../../core/ids';
import { JobTracker } from '../../core/jobs/jobTracker';
import type { Job, JobStore, RetryPolicy } from '../../core/jobs/store';
import { Problem, quote, quoteList, StoreFault } from '../../core/problem';
import { hintAt } from '../../n8n/executionData';
import { fileStorageOf } from '../../n8n/fileStorage';
import { idOf } from '../../n8n/graph';
import { callRulesOf, type Surroundings } from '../calls/callRules';
import { executionStateOf, guardsWithOpenWork } from '../node/executionState';
import type { NodeRun } from '../node/nodeRun';
import { openStore } from '../node/openStore';
import { sessionOf, shareWithSubWorkflows } from '../session/executionSession';
import { isQueueNode } from '../wiring/work';
import { renewLinks } from './approvalLinks';
import { Attempt } from './attempt';
import { Checkpointer, type Loaded, type SavedJob } from './checkpointer';
import { fit, Misfit } from './fit';
import { inPresentFormat, isFormat1, refuseToRepeat, refuseToRepeatNode } from './format1';
import { backoffsLeftMs, countCrash, giveUp, jobLost } from './jobOutcomes';
import { extendRoute, visit, type Route } from './route';
import { nextNodeOf, type SavedRun } from './savedRun';

/** How long a job's claims outlast its longest backoff, for a backlog. */
const CLAIM_SLACK_MS = 3_600_000;
const START_OVER = 'redrive the job with Start Over, which repeats the nodes that have run';

export interface Start extends Surroundings {
	policy: RetryPolicy;
	/** For Durable Run, which has no output of its own to begin with: gives the run that a job without a checkpoint begins as. */
	begin?: () => Promise<SavedRun | undefined>;
	/** For Durable Run, whose own output is in the checkpoint: brings that up to this attempt. */
	renew?: (saved: SavedRun) => SavedRun;
}

/** Has the execution go on from the job's checkpoint, if it has one, and write further ones. */
export async function resume(
	run: NodeRun,
	store: JobStore,
	tracker: JobTracker,
	job: Job,
	{ now, destinations, policy, begin, renew }: Start,
): Promise<void> {
	const { engine, context } = run;
	const { queue, storeId, checkpoints } = tracker.jobBatch;
	const { progress } = checkpoints!;
	const state = executionStateOf(context);
	progress.startedAt ??= now;
	progress.knowsKeysSince ??= now;
	progress.waitsFor = undefined;
	checkpoints!.isLast = job.attempts >= policy.maxAttempts;
	checkpoints!.retryForMs = backoffsLeftMs(policy, job.attempts);
	const leaseMs = policy.maxBackoffMs + CLAIM_SLACK_MS;
	state.keeper = { leaseMs, storeId, job: { queue: queue.id, id: job.id } };
	const rules = callRulesOf(run, tracker.jobBatch, { now, destinations });
	const afterTrigger = (step: () => void): void =>
		begin
			? step()
			: engine.afterEachNode((node) => Promise.resolve(node === engine.node ? step() : undefined));
	let loaded: Loaded;
	let first: SavedRun | undefined;
	try {
		// Stored now, since the attempt may end in the same way.
		if (countCrash(progress, job)) await tracker.checkpoint();
		await refuseToRepeat(tracker);
		const stored = await load(run, store, tracker, job.checkpointParts);
		loaded = fitted(run, stored, job);
		if (stored.wasFormat1) await refuseToRepeatNode(tracker, job, loaded.saved!.run, engine.graph);
		if (!loaded.saved) first = await begin?.();
	} catch (error) {
		// Not thrown, because the trigger's error output would then start the workflow from the top.
		const problem = problemOf(error as Error, tracker);
		return afterTrigger(() => engine.due.failAt(engine.node, problem));
	}
	const checkpointer = new Checkpointer(run, tracker, loaded);
	if (progress.review) checkpointer.log.applyAnswers(progress.review);
	progress.review = undefined;
	const attempt = new Attempt(run, tracker, checkpointer, rules);
	const { run: saved, isCompleted, waitsUntil = 0 } = loaded.saved ?? {};
	if (isCompleted) tracker.jobBatch.jobs[0].decision = 'done';
	if (saved && !begin) run.hint(announce(run, saved));
	afterTrigger(() => {
		if (saved) restore(renew?.(saved) ?? saved);
		else if (first) restore(first);
		if (saved && begin) hintAt(engine.runData, engine.node.name, announce(run, saved));
		attempt.traceRoute();
	});

	function restore(savedRun: SavedRun): void {
		const { due, graph } = engine;
		checkpointer.live.restore(savedRun);
		// What was due after such a node has run already, when the job was no longer held.
		const { next } = due;
		if (next && isQueueNode(next, 'retryLater', 'fail')) due.keepOnly((name) => name === next.name);
		// Its worker died before the job was back in its queue.
		if (waitsUntil > now) attempt.stopFor(waitsUntil - now);
		for (const name of guardsWithOpenWork(state))
			due.detour(graph.named(name)!, { kind: 'resume' });
	}
}

/** Notes where the attempt resumes, and gives a message that says so. */
function announce(run: NodeRun, saved: SavedRun): string {
	const [next, restored] = [nextNodeOf(saved), Object.keys(saved.runData)];
	const where = `This attempt resumes ${next === undefined ? 'at the end' : `at ${quote(next)}`}.`;
	const { $execution } = run.context.getWorkflowDataProxy(0) as {
		$execution?: { customData: IWorkflowExecutionCustomData };
	};
	if (next) $execution?.customData.set('resumedAt', next);
	return restored.length === 0
		? where
		: `${where} Restored from the checkpoint, and not run again: ${quoteList(restored)}.`;
}

/** `partCount` is how many parts the job should have, if that is known. */
async function load(
	run: NodeRun,
	store: JobStore,
	{ jobBatch }: JobTracker,
	partCount?: number,
): Promise<Loaded> {
	const [{ id }] = jobBatch.jobs;
	const parts = partCount === 0 ? [] : await store.readCheckpoint(jobBatch.queue.id, id);
	if (parts.length !== (partCount ?? parts.length)) {
		throw new Problem(
			'lost',
			`Redis has lost the checkpoint of job ${id}, so it is not known which nodes have run`,
			`Check its maxmemory-policy. Then look at the job's last execution, and delete the job or ${START_OVER}.`,
		);
	}
	const checkpoint = readCheckpoint(parts);
	await checkpoint.restoreFiles(fileStorageOf(run.context));
	const { state, entries } = checkpoint;
	if (!('run' in state)) return { entries };
	const saved = state as SavedJob;
	return {
		saved: { ...saved, run: inPresentFormat(saved.run) },
		wasFormat1: isFormat1(saved.run),
		entries,
	};
}

function fitted(run: NodeRun, { saved, entries }: Loaded, job: Job): Loaded {
	if (!saved) return { entries };
	const { graph, node: trigger } = run.engine;
	try {
		const savedRun = renewLinks(run, fit(saved.run, saved.route, graph, trigger));
		return {
			saved: { ...saved, run: savedRun, route: routeOf(run, savedRun, saved.route) },
			entries,
		};
	} catch (error) {
		if (!(error instanceof Misfit)) throw error;
		throw new Problem(
			'workflow_changed',
			`Job ${job.id} cannot resume, because the workflow has changed since its last attempt: ${error.message}`,
			`Restore the earlier version of the workflow and redrive the job. Or ${START_OVER}.`,
		);
	}
}

/** The route of a fitted run, along today's wires. */
function routeOf(
	{ engine: { graph, node: trigger } }: NodeRun,
	{ runData, stack }: SavedRun,
	old: Route,
): Route {
	const route: Route = {};
	extendRoute(route, graph, trigger, { data: { main: [[{ json: {} }]] } }, true);
	for (const node of graph.nodes)
		for (const task of runData[node.name] ?? [])
			if (task.data?.main) extendRoute(route, graph, node, task, !old[idOf(node)]?.isLocal);
	for (const { name } of stack) visit(route, graph.named(name)!);
	return route;
}

function problemOf(error: Error, { jobBatch }: JobTracker): Problem {
	if (error instanceof StoreFault) {
		jobBatch.failure = { outcome: 'storeFault' };
		return error;
	}
	if (error instanceof Problem) return giveUp(jobBatch.jobs[0], error);
	return new Problem(
		'checkpoint_failed',
		`The job's checkpoint could not be restored: ${error.message}`,
		'The job is tried again after a pause.',
	);
}

/** A resumed execution has none of the handlers from before its Wait, so this takes its jobs up again. */
export async function goOnAfterWait(run: NodeRun): Promise<void> {
	const jobBatch = executionStateOf(run.context).jobs!;
	const [session, token] = [sessionOf(run), randomToken()];
	const open = jobBatch.jobs.find(({ settled }) => !settled);
	if (!open) return;

	await session.renewer.whileLeased(jobBatch.leaseMs, async () => {
		const store = await openStore(run);
		const tracker = (session.jobTracker ??= new JobTracker(store.jobs, jobBatch, session.renewer));
		if ((await tracker.inherit(token)).size === 0) throw jobLost(open);
		if (!jobBatch.checkpoints) return;
		const [loaded, now] = [await load(run, store.jobs, tracker), await store.claims.now()];
		const { destinations } = store;
		await destinations.read();
		const checkpointer = new Checkpointer(run, tracker, loaded);
		new Attempt(
			run,
			tracker,
			checkpointer,
			callRulesOf(run, jobBatch, { now, destinations }),
		).traceRoute();
	});
	shareWithSubWorkflows(session, jobBatch);
}
