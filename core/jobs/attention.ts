// When a job that has not finished needs a person.

import { needsReview } from '../calls/review';
import type { Attempt, Job, JobReason } from './store';

export const LONG_FAILING_MS = 15 * 60_000;

const IN_DOUBT: JobReason[] = ['unknown_outcome', 'partly_done'];
const CUT_SHORT: JobReason[] = ['crashed', 'stopped', 'timed_out', 'wait_expired'];

/** Whether a redrive could repeat what a dead job has done, so that a person must say what is to become of it. */
export function needsAnswer(job: Job): boolean {
	const { state, reason, progress } = job;
	if (state !== 'dead') return false;
	if (progress?.review) return needsReview(job);
	// A job that resumes has the records of its calls, and asks by itself if one is in doubt.
	return IN_DOUBT.includes(reason!) || (!progress && CUT_SHORT.includes(reason!));
}

/** Whether a job was dead on arrival, or died of a lapse, so that no execution has seen it die. */
export function diedUnseen({ state, reason, message }: Job): boolean {
	return state === 'dead' && (reason === 'invalid_event' || message === undefined);
}

/** Whether a job waits out the pause after a failed attempt. */
export function isBackingOff({ state, timeline }: Job): boolean {
	return state === 'delayed' && timeline!.attempts.at(-1)?.outcome === 'failed';
}

/** The attempts that a job has failed in a row. Those from before a redrive are in its timeline too. */
function failuresOf({ attempts, timeline }: Job): Attempt[] {
	const latest = attempts > 0 ? timeline!.attempts.slice(-attempts) : [];
	return latest.slice(latest.findLastIndex(({ outcome }) => outcome !== 'failed') + 1);
}

/** Gives nothing unless the job's last attempt has failed. */
export function failingSince(job: Job): number | undefined {
	const failed = failuresOf(job);
	if (failed.length === 0) return undefined;
	// A timeline keeps only its latest attempts.
	const isCut = failed.length === job.timeline!.attempts.length && failed.length < job.attempts;
	return isCut ? job.enqueuedAt : failed[0].endedAt;
}

/** Whether the attempt that has just failed is the first to do so a quarter of an hour after the job began to fail. */
export function hasFailedTooLong(job: Job): boolean {
	const [failed, since = Infinity] = [failuresOf(job), failingSince(job)];
	// An attempt whose worker died has told nobody.
	const late = failed.filter(
		({ endedAt = 0, reason }) => endedAt - since >= LONG_FAILING_MS && reason !== 'crashed',
	);
	return late.length === 1 && late[0] === failed.at(-1);
}
