import { jobDetails, messageOf } from '../../admin/jobDetails';
import { randomToken } from '../../core/ids';
import type { QueueAdmin } from '../../core/jobs/admin';
import type { HeldJob, JobBatch } from '../../core/jobs/heldJobs';
import { eventDigestOf } from '../../core/jobs/jobKey';
import type { JobTracker } from '../../core/jobs/jobTracker';
import type { Job, JobStore, Taken, TakeRequest } from '../../core/jobs/store';
import { TEST_KEEP_MS } from '../../core/limits';
import { pollUntil } from '../../core/poll';
import { Problem, quote } from '../../core/problem';
import { toScope } from '../../core/scope';
import { isoTime, type Details } from '../../n8n/details';
import { skipResponders } from '../../n8n/responders';
import type { Store } from '../../stores';
import {
	startUnrecordedCalls,
	warnOfUnknownSafeNodes,
	type Surroundings,
} from '../calls/callRules';
import {
	refuseReplayFromMiddle,
	refuseFollowUpsElsewhere,
	warnWithoutComplete,
} from '../node/checks';
import { executionStateOf } from '../node/executionState';
import type { NodeRun } from '../node/nodeRun';
import { openStore } from '../node/openStore';
import { storeIdOf } from '../node/storeId';
import { reportAtEnd } from '../report/reporter';
import { retryJobs } from '../report/retry';
import { failForDeaths } from '../report/unseenDeaths';
import { goOnAfterWait, resume } from '../resume/resume';
import { settleEndedJobs } from '../session/endedWaits';
import { shareWithSubWorkflows, sessionOf } from '../session/executionSession';
import { SavedExecutions } from '../session/savedExecutions';
import { isEnabled, isFollowUp, workAfterSubWorkflows } from '../wiring/work';
import { holdJobs } from './dispatch';
import { itemToWorkOn } from './jobItems';
import { moveRows } from './outboxRows';
import type { WorkingQueue, WorkOptions } from './queueOptions';
import { hasNothingToRun, sayFoundNothing, sayNothingFollows, wakeUpOf } from './wakeUps';

const EDITOR_WAIT_MS = 60_000;

/** The jobs that an execution has just taken. */
export interface Held extends Taken, Surroundings {
	store: JobStore;
	tracker: JobTracker;
}

/** A trigger's part on a worker: it takes the next jobs and gives their items. */
export async function take(
	run: NodeRun,
	target: WorkingQueue,
	options: WorkOptions,
): Promise<void> {
	const { policy } = options;
	if (hasNothingToRun(run)) return sayNothingFollows(run);
	for (const name of skipResponders(run.context))
		run.warn(`${quote(name)} is skipped, because nobody waits for a job. Remove it.`);
	if (target.isTest && policy.resumes)
		run.hint('A test job always runs from the top. In the published workflow, a retry resumes.');
	const held = await takeAndHold(run, target, options);
	if (!held) return sayFoundNothing(run);

	const { jobs, store, tracker } = held;
	for (const job of jobs)
		run.emit(0, await itemToWorkOn(run, job), 0, () => detailsAtStart(job, held));
	if (tracker.jobBatch.checkpoints)
		return await resume(run, store, tracker, jobs[0], { ...held, policy });
	if (options.offersKeys) startUnrecordedCalls(run, tracker.jobBatch, held);
	if (jobs.some(({ checkpointParts }) => checkpointParts > 0)) {
		const summary =
			'A job that had a checkpoint runs from the top, because this trigger does not resume';
		run.alert(`${summary}.`, summary);
	}
}

export function detailsAtStart(job: Job, { tracker, startedAt }: Held): Details {
	return { ...jobDetails(job, tracker.jobBatch.queue), startedAt: isoTime(startedAt) };
}

/** Takes the next jobs, or only the new job with that ID, and holds them for as long as the execution lives. */
export async function takeAndHold(
	run: NodeRun,
	{ queue, isTest }: WorkingQueue,
	{ limits, policy, lease, stopsForReview, repeats, callLimits, defersErrors }: WorkOptions,
	jobId?: number,
): Promise<Held | undefined> {
	const { engine, context } = run;
	const doneBy = checkWiring(run);
	warnOfUnknownSafeNodes(run, repeats);
	const session = sessionOf(run);
	const request: TakeRequest = {
		...limits,
		// In a test, a job that failed is there again for the next try.
		policy: isTest ? { ...policy, backoffMs: 0, resumes: false } : policy,
		leaseId: randomToken(),
		holder: session.holder,
		leaseMs: lease.leaseMs,
		...(jobId === undefined ? { wakeUp: wakeUpOf(run) } : { jobId }),
	};

	const opened = await openStore(run);
	const { jobs: store, destinations } = opened;
	// Beside the take, so that it costs no time.
	const reading = destinations.read().catch(() => undefined);
	if (isTest) {
		// No published trigger looks after a test queue.
		await settleEndedJobs(opened, new SavedExecutions(context), queue.id);
		await store.dropStale(queue.id, TEST_KEEP_MS);
	}
	if (engine.isEditorRun) await lookAtOutbox(run, opened, { queue, isTest });
	const { jobs, startedAt } = engine.isEditorRun
		? await takeInEditor(run, store, queue.id, request)
		: await store.take(queue.id, request);
	if (jobs.length === 0) return undefined;

	const jobBatch = {
		...{ ...lease, queue, isTest, doneBy, run: request.leaseId, token: request.leaseId },
		afterSubWorkflows: workAfterSubWorkflows(engine.graph, engine.node),
		maxAttempts: policy.maxAttempts,
		backoffMs: request.policy.backoffMs,
		jobs: jobs.map(heldJobOf),
		earlierExecutions: jobs.flatMap(({ executions, progress }) => [
			...executions.slice(0, -1).map(({ executionId }) => executionId),
			...(progress?.unsavedExecutions ?? []),
		]),
		stopsForReview,
		repeats,
		callLimits,
		defersErrors,
		checkpoints: request.policy.resumes
			? { progress: jobs[0].progress ?? {}, writes: 0 }
			: undefined,
		storeId: storeIdOf(engine.node),
		triggerName: engine.node.name,
	};
	session.jobTracker = await holdJobs(run, store, jobBatch);
	if (!session.jobTracker) return undefined;
	executionStateOf(context).jobs = jobBatch;
	shareWithSubWorkflows(session, jobBatch);
	reportAtEnd(run, jobBatch, jobs);
	if (jobs.some(({ labels }) => labels.lacksGroup)) {
		const summary = 'An event has no value for "Group", so it runs in no group';
		run.alert(
			`${summary}, in any order. If it should have one, check the field name there.`,
			summary,
		);
	}
	await reading;
	return { jobs, startedAt, now: startedAt, destinations, store, tracker: session.jobTracker };
}

function heldJobOf(job: Job): HeldJob {
	const { id, enqueuedAt, executions, reason, labels, storeFaults, postponements, postponedSince } =
		job;
	const earlier = executions.length > 1 ? { reason, message: messageOf(job) } : undefined;
	return {
		id,
		enqueuedAt,
		earlier,
		storeFaults,
		postponements,
		postponedSince,
		eventDigest: eventDigestOf(job),
		tenant: labels.tenant,
		keepsResult: labels.keepsResult,
	};
}

export async function takeDetour(run: NodeRun): Promise<void> {
	const { detour } = run.engine;
	if (detour?.kind === 'deadJobs') return await failForDeaths(run, detour);
	const { jobs: jobBatch, hasCaller } = executionStateOf(run.context);
	if (!jobBatch) return;
	if (detour?.kind !== 'afterWait') return await retryExecution(run, jobBatch);
	// The caller of Durable Run's first execution can still be there, as on the next page of a form.
	if (!hasCaller) skipResponders(run.context);
	reportAtEnd(run, jobBatch);
	await goOnAfterWait(run);
}

/** "Retry execution" goes on at the failed node only if the jobs were done before it. */
async function retryExecution(run: NodeRun, { jobs, queue, isTest }: JobBatch): Promise<void> {
	const open = jobs.filter(({ decision, settled }) => !(settled && decision === 'done'));
	if (open.length === 0) return;
	if (!isTest) return await retryJobs(run, queue, open);
	throw new Problem(
		'job_lost',
		`Job ${open[0].id} is a test job, and is back in its test queue`,
		'Execute the workflow in the editor to run it again.',
	);
}

/** Returns what marks a job done in this workflow. */
export function checkWiring(run: NodeRun): 'step' | 'success' {
	const { graph, node } = run.engine;
	const followUps = graph
		.reach(node, 0)
		.filter((each) => isEnabled(each, 'dedupQueue') && isFollowUp(each));
	refuseReplayFromMiddle(run);
	refuseFollowUpsElsewhere(run, followUps);
	if (followUps.some(({ parameters }) => parameters.operation === 'complete')) return 'step';
	warnWithoutComplete(run);
	return 'success';
}

/** No published trigger may be there to move the rows, and they are never test jobs. */
async function lookAtOutbox(
	run: NodeRun,
	store: Store,
	{ queue, isTest }: WorkingQueue,
): Promise<void> {
	if (!store.outbox) return;
	if (!isTest) return await moveRows(store, queue.id, run.context.getExecutionCancelSignal());
	const { count } = await store.outbox.count(toScope(queue.name, 'jobs').id);
	if (count === 0) return;
	run.warn(
		`${count} row(s) wait in the outbox. They are real jobs, so a test run leaves them alone. Publish this workflow, or add the option "Use Production Queue in Editor".`,
	);
}

/** No wake-up comes to an editor run, so it waits a while for a job that is not due yet. */
async function takeInEditor(
	run: NodeRun,
	store: JobStore & QueueAdmin,
	queue: string,
	request: TakeRequest,
): Promise<Taken> {
	const giveUpAt = performance.now() + EDITOR_WAIT_MS;
	let taken: Taken = { jobs: [], startedAt: 0 };
	await pollUntil(async () => {
		taken = await store.take(queue, request);
		if (taken.jobs.length > 0 || performance.now() > giveUpAt) return true;
		const { waiting, delayed } = await store.count(queue);
		return waiting + delayed === 0;
	}, run.context.getExecutionCancelSignal());
	if (taken.jobs.length === 0) {
		run.warn(
			'No job is due. Execute the workflow that has the Dedup Enqueue node, then try again.',
		);
	}
	return taken;
}
