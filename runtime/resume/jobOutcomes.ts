// What a failure means for a job that resumes.

import { reviewOf, reviewProblem } from '../../core/calls/review';
import { forceOutcome, type HeldJob, type JobBatch } from '../../core/jobs/heldJobs';
import type { Progress } from '../../core/jobs/progress';
import type { Job, JobReason, RetryPolicy } from '../../core/jobs/store';
import { Problem, quote } from '../../core/problem';
import { MOST_REFUSALS, type Failure } from '../calls/failure';

const LONGEST_PAUSE_AFTER_REFUSAL_MS = 30_000;
const MOST_CRASHES = 3;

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
		`This execution no longer holds job ${id}, so it stopped before its next call`,
		'The job has been cancelled, or the queue took it back because this worker seemed to have crashed. Use Get Job to see where it stands.',
	);
}

/**
 * Notes how the attempt ends, if it ends with this failure. `earlier` are the refusals before
 * this attempt. Gives the error for a job that stops for review.
 */
export async function noteFailure(
	jobBatch: JobBatch,
	{ id, next, where, doubts }: Failure,
	{
		jobId,
		earlier,
		pageUrl,
	}: { jobId: number; earlier: Progress['refusals']; pageUrl: () => Promise<string | undefined> },
): Promise<Problem | undefined> {
	const { progress } = jobBatch.checkpoints!;
	const note = where.startsWith('item ') ? `This was ${where}.` : undefined;
	const count = earlier?.of === id ? earlier.count + 1 : 1;
	progress.refusals = next === 'refused' ? { of: id, count } : undefined;
	if (next === 'retry' || (next === 'refused' && count < MOST_REFUSALS)) {
		const maxBackoffMs = next === 'refused' ? LONGEST_PAUSE_AFTER_REFUSAL_MS : undefined;
		jobBatch.failure = { outcome: 'failed', reason: 'failed', note, maxBackoffMs };
		return undefined;
	}
	// So that a redrive has its three tries again.
	progress.refusals = undefined;
	if (doubts.length === 0) {
		const advice = `It failed this way ${MOST_REFUSALS} times. Repair the node or its data, and redrive the job: what has finished is not done again.`;
		jobBatch.failure = {
			outcome: 'dead',
			reason: 'refused',
			note: [note, advice].filter(Boolean).join(' '),
		};
		return undefined;
	}
	progress.review = reviewOf(doubts);
	const problem = reviewProblem(progress.review, jobId, await pageUrl());
	jobBatch.failure = {
		outcome: 'dead',
		reason: problem.code as JobReason,
		message: problem.withRemedy,
		keepsPlace: true,
	};
	return problem;
}

export function backoffsLeftMs(
	{ maxAttempts, backoffMs, maxBackoffMs }: RetryPolicy,
	attempt: number,
): number {
	let sumMs = 0;
	for (let each = attempt; each < maxAttempts; each++)
		sumMs += Math.min(backoffMs * 2 ** (each - 1), maxBackoffMs);
	return sumMs;
}

/** Counts the crash that ended the last attempt. Throws if the job seems to be what kills its workers. */
export function countCrash(progress: Progress, { reason, attempts }: Job): boolean {
	const { count = 0, attempt = 1 } = progress.crashes ?? {};
	// The reason outlasts a redrive and a postponement, which the number of the attempt tells apart.
	if (attempts < attempt) progress.crashes = undefined;
	if (reason !== 'crashed' || attempts <= attempt) return false;
	progress.crashes = { count: count + 1, attempt: attempts };
	if (count + 1 < MOST_CRASHES) return true;
	const where = progress.resumesAt ? `at ${quote(progress.resumesAt)}` : 'at its first node';
	throw new Problem(
		'crashed',
		`The job's worker has died ${MOST_CRASHES} times in a row ${where}, so the job may be what kills it`,
		"Look in the workers' logs for a lack of memory. Have that node handle less data, or give the workers more memory, and redrive the job.",
	);
}
