// One attempt at a job that resumes, from the end of its trigger's run.

import type { INode, ITaskData } from 'n8n-workflow';

import type { ClaimTracker } from '../../core/claims/claimTracker';
import type { Wait } from '../../core/destinations/gate';
import { nameOf } from '../../core/destinations/state';
import type { Ending } from '../../core/ending';
import { postpone, postponement, type HeldJob, type JobBatch } from '../../core/jobs/heldJobs';
import type { JobTracker } from '../../core/jobs/jobTracker';
import type { Progress } from '../../core/jobs/progress';
import { Problem, quote } from '../../core/problem';
import { asksCaller } from '../../n8n/responders';
import type { CallRules, CallScope } from '../calls/callScope';
import { ExecutionCalls } from '../calls/executionCalls';
import type { Failure } from '../calls/failure';
import type { JobHooks, RetryTarget } from '../calls/jobHooks';
import type { ItemRef } from '../calls/lineage';
import { onlyChangesItems } from '../calls/nodeKinds';
import { madeCalls } from '../calls/retryTarget';
import { executionStateOf } from '../node/executionState';
import type { NodeRun } from '../node/nodeRun';
import { openStore } from '../node/openStore';
import { sessionOf } from '../session/executionSession';
import { operationOf } from '../wiring/guards';
import { isEnabled, makesLink } from '../wiring/work';
import { AttemptEnd } from './attemptEnd';
import type { Checkpointer } from './checkpointer';
import { GoingBack } from './goingBack';
import { giveUp, noteFailure } from './jobOutcomes';

export class Attempt implements JobHooks {
	private readonly jobBatch: JobBatch;
	private readonly job: HeldJob;
	private readonly progress: Progress;
	private readonly refusals: Progress['refusals'];
	private readonly scope: CallScope;
	private readonly back: GoingBack;
	private readonly end: AttemptEnd;
	/** Set while a timed Wait runs that the job is to spend in its queue. */
	private waitMs?: number;
	/** Set while a node fails after which another attempt is of no use or may do harm. */
	private advice?: string;
	/** Set while a node runs for one of whose calls the job's time to wait is up. */
	private hasWaitedOut = false;

	/** `run` is a run of the trigger. */
	constructor(
		private readonly run: NodeRun,
		private readonly tracker: JobTracker,
		private readonly checkpointer: Checkpointer,
		rules: Omit<CallRules, 'log'>,
	) {
		const { engine, context } = run;
		this.jobBatch = tracker.jobBatch;
		[this.job] = this.jobBatch.jobs;
		this.progress = this.jobBatch.checkpoints!.progress;
		this.refusals = this.progress.refusals;
		engine.afterEachNode(async (node, task) => await this.afterNode(node, task));
		const { scope, guards } = ExecutionCalls.start(
			context,
			{ ...rules, log: checkpointer.log },
			this,
		);
		this.scope = scope;
		this.back = new GoingBack(run, this.job, checkpointer, scope, guards!);
		const session = sessionOf(run);
		session.goBack = async (ender, how) => await this.back.from(ender, how);
		this.end = new AttemptEnd(run, tracker, checkpointer, this.back);
		session.beforeEnd = async (ending) => await this.end.prepare(ending, this.waitMs !== undefined);
		tracker.beforeSettling = async (outcome) => await this.end.detachClaims(outcome);
	}

	get keeper(): JobHooks['keeper'] {
		return executionStateOf(this.run.context).keeper;
	}

	get isWatched(): boolean {
		return this.run.engine.hasErrorWorkflow || this.job.earlier !== undefined;
	}

	get isPostponed(): boolean {
		return this.job.forcedOutcome?.outcome === 'later';
	}

	get isPutOff(): boolean {
		return this.job.forcedOutcome !== undefined;
	}

	get isBehind(): boolean {
		return this.isPutOff || this.checkpointer.isFull;
	}

	/** Takes in the runs that the execution has so far. */
	traceRoute(): void {
		const { graph, runData } = this.run.engine;
		for (const [name, tasks] of Object.entries(runData))
			for (const task of tasks)
				if (task.data?.main && graph.named(name)) this.pass(graph.named(name)!, task);
	}

	keep(tracker: ClaimTracker, ending: Ending): void {
		this.end.kept.set(tracker, ending);
	}

	onBusyLock(nodeName: string): void {
		this.end.busyLock = nodeName;
	}

	putOff(): void {
		postpone(this.job, postponement(this.jobBatch));
	}

	/** Ends the execution here, and has the job go on after that time. */
	stopFor(delayMs: number): void {
		postpone(this.job, { outcome: 'later', delayMs: Math.ceil(delayMs), holdsQueue: false });
		this.run.engine.due.keepOnly(() => false);
	}

	waitInQueue(delayMs: number): boolean {
		const { graph, isPartial } = this.run.engine;
		// A link to a later Wait names this execution, and so do the page of a form and a chat.
		const namesExecution = (node: INode): boolean =>
			makesLink(node) || isEnabled(node, 'form') || isEnabled(node, 'chat') || asksCaller(node);
		const needsExecution = isPartial || graph.nodes.some(namesExecution);
		if (needsExecution || this.job.settled || this.isBehind || this.back.hasGoneBack) return false;
		this.waitMs = delayMs;
		return true;
	}

	giveUp(problem: Problem): void {
		giveUp(this.job, problem);
	}

	async isFinal({ next, fault }: Failure): Promise<boolean | Wait> {
		const wait =
			next === 'retry' && fault
				? await this.scope.rules.gate!.afterFailure(fault.destination, fault.trouble)
				: undefined;
		if (wait !== 'timeIsUp') return wait ?? this.jobBatch.checkpoints!.isLast === true;
		this.hasWaitedOut = true;
		return true;
	}

	async waitOut({ next, wait: held, fault }: Failure): Promise<string | undefined> {
		const { job, progress } = this;
		if (job.settled) return undefined;
		const wait =
			next === 'retry' && fault
				? await this.scope.rules.gate!.afterFailure(fault.destination, fault.trouble)
				: held;
		if (wait === 'timeIsUp')
			this.advice = `The job has waited for ${fault!.destination.address} as long as its attempts would have lasted. Redrive it once that works again.`;
		if (typeof wait !== 'object') return undefined;
		const { delayMs, destination, message } = wait;
		progress.waitsFor = destination && nameOf(destination);
		const hasFailedThere = progress.failedAt === destination?.id;
		postpone(job, {
			outcome: 'later',
			delayMs,
			holdsQueue: false,
			waitsFor: destination?.id,
			hasFailedThere,
			message,
		});
		this.run.engine.due.keepOnly(() => false);
		return message;
	}

	async onFailure(failure: Failure): Promise<unknown> {
		const { job, jobBatch, advice } = this;
		if (job.settled || jobBatch.failure?.outcome === 'storeFault') return failure.error;
		const pageUrl = async (): Promise<string | undefined> => {
			const address = await (await openStore(this.run)).dashboardAddress.read();
			return address && `${address}?queue=${jobBatch.queue.id}&job=${job.id}`;
		};
		const review = await noteFailure(jobBatch, failure, {
			jobId: job.id,
			earlier: this.refusals,
			pageUrl: async () => await pageUrl().catch(() => undefined),
		});
		if (advice) jobBatch.failure = { outcome: 'dead', reason: 'failed', note: advice };
		// A job that is redriven days later has its whole time to wait again.
		if (jobBatch.failure?.outcome === 'dead' || jobBatch.checkpoints!.isLast)
			this.progress.waiting = undefined;
		await this.checkpointer.flush();
		return review ?? failure.error;
	}

	async onStop(target: RetryTarget | undefined, items: ItemRef[]): Promise<string[]> {
		if (this.job.settled) return [];
		const goesBack = target && (target.takesAllItems || target.isPlainError);
		const ids = goesBack ? await this.back.toCall(target, items) : [];
		if (this.isBehind || target?.isPlainError) return ids;
		const node = quote(this.progress.resumesAt ?? '');
		this.advice = goesBack
			? `A redrive begins at ${node}, which has run before.`
			: `The job would only resume at ${node}. To run it again from the top, redrive it with Start Over.`;
		return ids;
	}

	private async afterNode(node: INode, task: ITaskData): Promise<void> {
		const { engine, context } = this.run;
		this.jobBatch.failure = this.progress.review = this.advice = undefined;
		// Only now, or each of the node's items would wait for the whole time.
		if (this.hasWaitedOut) [this.progress.waiting, this.hasWaitedOut] = [undefined, false];
		// A node that was cut short can return as if it had finished.
		const isTrigger = node === engine.node && !isEnabled(node, 'durableRun');
		if (isTrigger || this.job.settled || context.getExecutionCancelSignal()?.aborted) return;
		try {
			await this.checkpointAfter(node, task);
		} catch (error) {
			const isExpected = error instanceof Problem;
			engine.due.failAt(
				engine.node,
				isExpected ? error : giveUp(this.job, notWritten(node, error as Error)),
			);
		}
	}

	private async checkpointAfter(node: INode, task: ITaskData): Promise<void> {
		const { checkpointer, back, job, waitMs } = this;
		const { due, isPartial } = this.run.engine;
		this.pass(node, task);
		if (this.isPostponed && operationOf(node) === 'release') await back.toGuardOf(node);
		// A Guard that has put the job off must be met again, and "Execute step" makes no node due.
		if (back.hasGoneBack || this.isPutOff || isPartial) return await checkpointer.flush();
		back.putRetriesFirst(node, task);
		const run = checkpointer.live.read();
		if (waitMs !== undefined) {
			await checkpointer.save(run, this.scope.rules.now() + waitMs);
			if (checkpointer.isFull) throw new Error('it has reached its size limit');
			return this.stopFor(waitMs);
		}

		if (!due.next && !due.anyWaits) {
			// Next comes the end, which settles the job.
			if (this.jobBatch.doneBy !== 'step' || job.decision) return;
			if (await back.toUnhandledError()) return;
		}
		// Nothing outside sees what lies between two such nodes, so a crash may lose it.
		const isLocal = due.next && onlyChangesItems(node) && onlyChangesItems(due.next);
		// What came before Durable Run is in the job's payload already.
		if (isLocal || isEnabled(node, 'durableRun')) return checkpointer.saveLater(run);
		await checkpointer.save(run);
	}

	private pass(node: INode, task: ITaskData): void {
		this.checkpointer.pass(
			node,
			task,
			madeCalls(this.scope, node) && !this.scope.isBeforeJob(node, task),
		);
	}
}

function notWritten({ name }: INode, { message }: Error): Problem {
	return new Problem(
		'checkpoint_failed',
		`The checkpoint after ${quote(name)} could not be written: ${message}`,
		'Have that node return plainer data, and redrive the job.',
	);
}
