import type { INode, ISourceData, ITaskData } from 'n8n-workflow';

import { CheckpointWriter } from '../../../core/checkpoints/checkpointWriter';
import { forceOutcome, type CheckpointState, type HeldJob } from '../../../core/jobs/heldJobs';
import type { JobTracker } from '../../../core/jobs/jobTracker';
import type { JobReason } from '../../../core/jobs/store';
import { MAX_CHECKPOINT_BYTES } from '../../../core/limits';
import { Problem, quote, StoreFault } from '../../../core/problem';
import { executionStateOf } from '../execution/executionState';
import { fileStorageOf } from '../execution/fileStorage';
import type { NodeRun } from '../execution/nodeRun';
import { rewind } from '../execution/rewind';
import { nextNodeOf, RunReader, type SavedRun } from '../execution/savedRun';
import { idOf } from '../wiring/graph';
import { errorOutputToRetry, retryRequestOf, stops, type RetryRequest } from '../wiring/retries';
import { extendRoute, visit, type Route } from '../wiring/route';
import { doesWork, followsGuard, isFollowUp } from '../wiring/work';

/** What a checkpoint holds. */
export interface SavedJob {
	run: SavedRun;
	route: Route;
	/** Set if the job has reached its Complete node, and the store has not been told yet. */
	isCompleted?: boolean;
}

/** Makes a job dead, whatever else becomes of its execution. */
export function giveUp(job: HeldJob, problem: Problem): Problem {
	forceOutcome(job, {
		outcome: 'dead',
		reason: problem.code as JobReason,
		message: problem.withRemedy,
	});
	return problem;
}

export function jobLost({ id }: HeldJob): Problem {
	return new Problem(
		'job_lost',
		`This execution no longer holds job ${id}, so it stopped before its next node`,
		'The job has been cancelled, or its lease lapsed and the queue took it back. Use Get Job to see where it stands.',
	);
}

/** Writes a job's checkpoint after each node, and stops the execution if it cannot. */
export class Checkpointer {
	private readonly job: HeldJob;
	private readonly state: CheckpointState;
	private readonly reader: RunReader;
	private readonly writer: CheckpointWriter;
	private readonly route: Route = {};

	/** `run` is a run of the trigger. */
	constructor(
		private readonly run: NodeRun,
		private readonly tracker: JobTracker,
	) {
		[this.job] = tracker.jobBatch.jobs;
		this.state = tracker.jobBatch.checkpoints!;
		this.reader = new RunReader(run.engine, executionStateOf(run.context));
		this.writer = new CheckpointWriter(
			async (part) => await tracker.checkpoint(part),
			fileStorageOf(run.context),
		);
	}

	/** `restore` is called once the trigger has run, when n8n has made the nodes after it due. */
	start(restore?: () => void): void {
		const { engine, context } = this.run;
		const { due, node: trigger } = engine;
		const cancellation = context.getExecutionCancelSignal();
		this.traceRoute();
		engine.afterEachNode(async (node, task) => {
			if (node === trigger) {
				restore?.();
				this.noteIfStopping();
				return this.traceRoute();
			}
			// A node that was cut short can return as if it had finished.
			if (this.job.settled || cancellation?.aborted) return;
			const problem = await this.afterNode(node, task).catch((error: Error) =>
				this.problemOf(error, node),
			);
			if (problem) due.failAt(trigger, problem);
		});
		engine.onEnd(({ kind }) => {
			if (kind === 'waiting' && !engine.isPartial) due.detourAfterWait(trigger);
		});
	}

	private traceRoute(): void {
		const { graph, runData } = this.run.engine;
		for (const [name, tasks] of Object.entries(runData))
			for (const task of tasks)
				if (task.data?.main) extendRoute(this.route, graph, graph.named(name)!, task);
	}

	/** Returns what must stop the execution, if anything. */
	private async afterNode(node: INode, task: ITaskData): Promise<Problem | undefined> {
		const { graph, due, runData, isPartial } = this.run.engine;
		extendRoute(this.route, graph, node, task);
		// A Guard that has put the job off must be met again, and "Execute step" makes no node due.
		if (this.state.isPinned || this.job.forcedOutcome || isPartial)
			return await this.stayBefore(node);

		const needsComplete = this.tracker.jobBatch.doneBy === 'step' && !this.job.decision;
		const request = retryRequestOf(graph, runData, node, needsComplete);
		const errorOutput = errorOutputToRetry(graph, node, task);
		// Or the items that succeeded would go on, and be repeated with the one that failed.
		if (errorOutput !== undefined && this.reader.read())
			due.moveToFront(({ source }) => leftBy(node, [errorOutput], source?.main ?? []));
		const run = this.reader.read();
		if (request) return await this.pin(node, request, run);
		if (!run) return await this.stayBefore(node);

		const next = due.stack.at(0)?.node;
		// Next comes the end, which settles the job, or a Merge that n8n has yet to make due.
		if (!next && !needsComplete && !due.anyWaits) return undefined;
		if (!next && Object.keys(run.locks).length > 0) return await this.stayBefore(node);
		this.noteIfStopping();
		return await this.save(node, run);
	}

	/** Puts the checkpoint before the node that is to be tried again. All but the way to that waits for the next attempt. */
	private async pin(
		node: INode,
		request: RetryRequest,
		run?: SavedRun,
	): Promise<Problem | undefined> {
		const { graph, due } = this.run.engine;
		this.state.isPinned = true;
		if (!run) {
			due.keepOnly((name) => followsGuard(graph, graph.named(name)!));
			return await this.stayBefore(node);
		}
		const rewound = rewind(graph, run, request.from);
		if (!rewound) return giveUp(this.job, cannotGoBack(request.from.name));
		due.keepOnly((_name, sources) => leftBy(node, request.outputs, sources));
		if (request.needsReview)
			this.state.advice = `A redrive begins at ${quote(nextNodeOf(rewound)!)}, which has run before.`;
		return await this.save(node, rewound);
	}

	private noteIfStopping(): void {
		const next = this.run.engine.due.stack.at(0)?.node;
		this.state.advice =
			next && stops(next)
				? `The job would only resume at ${quote(next.name)}. To run it again from the top, redrive it with Start Over.`
				: undefined;
	}

	private async save(node: INode, run: SavedRun): Promise<Problem | undefined> {
		const { progress } = this.state;
		const before = { ...progress };
		for (const { name } of run.stack) visit(this.route, this.run.engine.graph.named(name)!);
		Object.assign(progress, { resumesAt: nextNodeOf(run), unguardedNodes: undefined });
		const isCompleted = this.job.decision === 'done' || undefined;
		const reply = await this.writer.save({
			run,
			route: this.route,
			isCompleted,
		} satisfies SavedJob);
		if (reply === 'saved') return undefined;
		Object.assign(progress, before);
		return reply === 'too_large' ? giveUp(this.job, tooLarge(node)) : jobLost(this.job);
	}

	/** Leaves the checkpoint where it is, notes that the node has run, and checks that the job is still held. */
	private async stayBefore(node: INode): Promise<Problem | undefined> {
		const { progress, isPinned } = this.state;
		const note = (list: string[], entry: string): unknown =>
			list.includes(entry) || list.push(entry);
		if (doesWork(node)) note(progress.unsavedNodes, idOf(node));
		if (doesWork(node) && !isPinned && !followsGuard(this.run.engine.graph, node))
			note((progress.unguardedNodes ??= []), node.name);
		if (isFollowUp(node) && node.parameters.operation === 'complete')
			note(progress.unsavedExecutions, this.run.context.getExecutionId());
		return (await this.tracker.checkpoint()) === 'not_held' ? jobLost(this.job) : undefined;
	}

	private problemOf(error: Error, node: INode): Problem {
		const problem = new Problem(
			'checkpoint_failed',
			`The checkpoint after ${quote(node.name)} could not be written: ${error.message}`,
			`${quote(node.name)} has done its work, and will run again if the job does. ${error instanceof Problem ? error.remedy : ''}`.trim(),
		);
		const { jobBatch } = this.tracker;
		if (!(error instanceof StoreFault) || jobBatch.stopsForReview) return giveUp(this.job, problem);
		jobBatch.storeFailed = true;
		return problem;
	}
}

function leftBy(node: INode, outputs: number[], sources: Array<ISourceData | null>): boolean {
	return sources.some(
		(source) =>
			source?.previousNode === node.name && outputs.includes(source.previousNodeOutput ?? 0),
	);
}

function cannotGoBack(name: string): Problem {
	return new Problem(
		'checkpoint_failed',
		`The job cannot go back to ${quote(name)} to try it again, because its loop has gone on since`,
		'Draw the branch that ends the attempt above the one that leads back to the loop, so that it runs first. A redrive resumes at the node that chose between them.',
	);
}

function tooLarge({ name }: INode): Problem {
	return new Problem(
		'checkpoint_failed',
		`With the output of ${quote(name)}, the job's checkpoint would be over its limit of ${MAX_CHECKPOINT_BYTES / 2 ** 20} MiB`,
		`${quote(name)} has done its work, and a redrive runs it again. Have it return less, or move it and the nodes that need its output into a sub-workflow. If repeating the workflow is safe, set "On Retry" to "Start Over".`,
	);
}
