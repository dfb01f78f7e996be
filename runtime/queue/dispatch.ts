// The two halves of a trigger that runs a queue's jobs: waking on the main process, and holding
// what was taken on a worker.

import type { ITriggerFunctions } from 'n8n-workflow';

import { Dispatcher } from '../../core/jobs/dispatcher';
import type { JobBatch } from '../../core/jobs/heldJobs';
import { JobTracker } from '../../core/jobs/jobTracker';
import type { JobStore, Limits, SurveyResult } from '../../core/jobs/store';
import { Problem } from '../../core/problem';
import type { Scope } from '../../core/scope';
import type { Settings } from '../../n8n/settings';
import type { NodeRun } from '../node/nodeRun';
import { CHECK_EVERY_MS } from '../session/endedWaits';
import { sessionOf } from '../session/executionSession';
import { sayWithoutWorker, warnerOf } from './health';
import type { Tasks } from './tasks';
import { wakeUpSender } from './wakeUps';

/** How often a trigger looks after a queue in which nothing happens. */
export const IDLE_MS = 5 * 60_000;

const NO_WORKER = new Problem(
	'no_worker',
	'Jobs have been waiting for ten minutes, and no worker has taken one',
	"Nothing is lost. See that n8n's workers are running, and that other workflows leave them room.",
);

export function readPollMs(settings: Settings, fallback: string): number {
	// Node's timers cannot count past 24 days.
	return Math.min(settings.duration('options.pollInterval', fallback, 100), 86_400_000);
}

/** Whether n8n activates the trigger by itself, with nobody there to read an error. */
export function isUnattended(context: ITriggerFunctions): boolean {
	return ['init', 'leadershipChange'].includes(context.getActivationMode());
}

/** Starts empty executions for a queue's jobs, and never holds one. */
export function startWaking(
	tasks: Tasks,
	{
		queue,
		limits,
		pollMs,
		mostAtOnce,
	}: { queue: Scope; limits: Limits; pollMs: number; mostAtOnce?: number },
	adjust = (found: SurveyResult): SurveyResult | Promise<SurveyResult> => found,
): void {
	const { context, store, health } = tasks;
	const survey = async (wakeUps: string[]): Promise<SurveyResult> =>
		await adjust(await store.jobs.survey(queue.id, limits, wakeUps));
	const dispatcher = new Dispatcher({
		limits,
		pollMs,
		mostAtOnce,
		idleMs: IDLE_MS,
		survey: async (wakeUps) => await health.follow('survey', survey(wakeUps)),
		wake: wakeUpSender(context),
		warn: warnerOf(context),
		onLongSilence: () => sayWithoutWorker(context, NO_WORKER),
	});
	tasks.onStop(store.notifications.subscribe(queue.id, dispatcher.nudge));
	whileBusy(tasks, queue, pollMs, dispatcher.nudge);
	tasks.onStop(async () => await dispatcher.stop());
}

/** Calls the listener each Poll Interval while the queue has a job that is neither dead nor due later. */
export function whileBusy(
	tasks: Tasks,
	queue: Pick<Scope, 'id'>,
	pollMs: number,
	listener: () => void,
): void {
	const everyMs = Math.min(pollMs, CHECK_EVERY_MS);
	tasks.onStop(tasks.store.busyQueues.subscribe(queue.id, everyMs, listener));
}

/** Keeps taken jobs alive, or puts them back if the execution was stopped meanwhile. */
export async function holdJobs(
	run: NodeRun,
	store: JobStore,
	jobBatch: JobBatch,
): Promise<JobTracker | undefined> {
	const held = new JobTracker(store, jobBatch, sessionOf(run).renewer);
	if (!run.context.getExecutionCancelSignal()?.aborted) return held;
	const putBack = { outcome: 'later', delayMs: 0, holdsQueue: false } as const;
	await held.settle(new Map(jobBatch.jobs.map((job) => [job, putBack])));
	return undefined;
}
