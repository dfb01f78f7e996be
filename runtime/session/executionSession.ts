import type { IExecuteFunctions } from 'n8n-workflow';

import type { ClaimTracker } from '../../core/claims/claimTracker';
import type { Holder } from '../../core/claims/store';
import type { Ending } from '../../core/ending';
import { resultOf, type JobBatch } from '../../core/jobs/heldJobs';
import type { JobTracker } from '../../core/jobs/jobTracker';
import { LeaseRenewer } from '../../core/leaseRenewer';
import type { EndedExecution } from '../../n8n/endedExecution';
import { secretsOf } from '../../n8n/executionSecrets';
import {
	unfinishedKeysIn,
	executionStateOf,
	liveJobBatches,
	guardsWithOpenWork,
	unfinishedJobTest,
	type ExecutionState,
} from '../node/executionState';
import type { NodeRun } from '../node/nodeRun';
import { raiseLateFailure } from './lateFailure';

export interface GoBack {
	/** The node to go back to, if the user has named one. */
	nodeName?: string;
	/** Set if the job stays where it is when other items have gone another way. */
	onlyWithAllItems?: boolean;
}

/** What an execution holds, from its start or resumption until it ends or suspends. */
export class ExecutionSession {
	/** Its claims, by store. */
	readonly claimTrackers = new Map<string, ClaimTracker>();
	/** Its jobs, if a queue started it. */
	jobTracker?: JobTracker;
	/** Present if its job resumes. Has the next attempt begin at the call that sent that node's items its way. */
	goBack?: (ender: NodeRun, how: GoBack) => Promise<void>;
	/** What else is to be done at its end, before and after all is settled. These must not throw. */
	beforeEnd?: (ending: Ending) => Promise<void>;
	readonly alsoAtEnd: Array<(ending: Ending) => Promise<void> | void> = [];
	/** Has the execution say what has become of its jobs. */
	report?: (ending: Ending, execution: EndedExecution) => Promise<void>;

	constructor(
		readonly holder: Holder,
		readonly renewer: LeaseRenewer,
		private readonly state: ExecutionState,
	) {}

	async end(ending: Ending): Promise<void> {
		const { claimTrackers, state } = this;
		await this.beforeEnd?.(ending);
		const jobIsUnfinished = unfinishedJobTest(state);
		await Promise.all(
			[...claimTrackers.values()].map(
				async (each) => await each.end(forClaims(ending, state), jobIsUnfinished),
			),
		);
		// After the claims, since one that stays unfinished keeps its job from being done.
		await this.jobTracker?.end(ending, unfinishedKeysIn(state));
		for (const finish of this.alsoAtEnd) await finish(ending);
		// Last, because what is still being settled needs its lease.
		this.renewer.stop();
		await this.renewer.idle();
	}
}

/** A job knows better than the last error whether a call may have happened. */
function forClaims(ending: Ending, { jobs }: ExecutionState): Ending {
	const failure = jobs?.failure;
	if (ending.kind !== 'unfinished' || !failure || failure.outcome === 'storeFault') return ending;
	return { ...ending, reason: failure.keepsPlace ? 'unknown_outcome' : 'failed' };
}

export function holderOf(context: IExecuteFunctions): Holder {
	return { executionId: context.getExecutionId(), workflowId: context.getWorkflow().id ?? '' };
}

/** Lets the Guards in the sub-workflows that this execution calls see its jobs. */
export function shareWithSubWorkflows(
	{ holder, alsoAtEnd }: ExecutionSession,
	jobBatch: JobBatch,
): void {
	liveJobBatches.set(holder.executionId, jobBatch);
	alsoAtEnd.push(() => void liveJobBatches.delete(holder.executionId));
}

const sessions = new WeakMap<object, ExecutionSession>();

/** Gives the execution's session. The first call creates it and has it settle when the execution ends. */
export function sessionOf(run: NodeRun): ExecutionSession {
	const { context, engine } = run;
	const known = sessions.get(engine.sessionKey);
	for (const lost of known?.renewer.lost ?? []) run.warn(`This execution has lost ${lost}.`);
	if (known) return known;

	const { logger } = context;
	const signal = context.getExecutionCancelSignal();
	// n8n has already called its end hooks for a cancelled execution, so a new session would never end.
	signal?.throwIfAborted();
	const holder = holderOf(context);
	const renewer = new LeaseRenewer((message) =>
		logger.warn(`Idempotency Guard: ${message}`, { ...holder }),
	);
	const state = executionStateOf(context);
	const session = new ExecutionSession(holder, renewer, state);

	const secrets = secretsOf(context);
	secrets.watchCredentials(context);

	const stopRenewing = (): void => renewer.stop();
	signal?.addEventListener('abort', stopRenewing);
	engine.onEnd(async (ending, execution) => {
		signal?.removeEventListener('abort', stopRenewing);
		const [job, other] = state.jobs?.jobs ?? [];
		// In a batch, the output is no one job's.
		if (job?.keepsResult && !other && ending.kind === 'success')
			job.result ??= resultOf(execution.output, [...secrets.inbound]);
		await session.end(ending);
		const holders = [...(state.jobs ? [state.jobs.triggerName] : []), ...guardsWithOpenWork(state)];
		execution.checkOnRetry(holders);
		if (ending.kind === 'success') raiseLateFailure(execution, state);
		// If the store cannot be asked, the error stays as it is and starts the Error Workflow.
		await session.report?.(ending, execution).catch(() => undefined);
		// An execution that goes on after a Wait has none of our handlers until one of our nodes runs.
		if (ending.kind === 'waiting')
			execution.returnAfterWait([
				...holders,
				...(state.lateFailure ? [state.lateFailure.nodeName] : []),
			]);
	});
	sessions.set(engine.sessionKey, session);
	return session;
}
