// What an execution says of a job that is not done.

import { DateTime } from 'luxon';
import ms from 'ms';

import { needsAnswer } from '../../core/jobs/attention';
import type { Job } from '../../core/jobs/store';
import { quote } from '../../core/problem';
import { MOST_REFUSALS } from '../calls/failure';

export interface Status {
	/** A few words, for the end of the error's message. */
	summary: string;
	/** What happens next, and what the reader can do. */
	advice: string;
}

/** As in `Job 7 (event "evt_1")`. */
export function nameOfJob({ id, labels: { key, eventId = key } }: Job): string {
	return `Job ${id} (event ${quote(eventId)})`;
}

/** `zone` is the workflow's time zone. */
export function statusOfJob(job: Job, zone: string, maxAttempts?: number): Status {
	const { id, state, dueAt, timeline, progress } = job;
	const [name, attempt] = [nameOfJob(job), attemptOf(job, maxAttempts)];
	const repeats = progress ? 'What has finished is not done again.' : 'It runs from the top.';
	if (needsAnswer(job))
		return {
			summary: `job ${id} waits for your answer; the link is in the red node`,
			advice: `${name} goes no further until you have answered.`,
		};
	if (state === 'dead')
		return {
			summary: `${maxAttempts ? `${attempt}, ` : ''}job ${id} is dead; repair the cause, then retry`,
			advice: `${name} is kept, but is not tried again by itself. Repair the cause, publish any change, and then retry this execution to redrive the job. ${repeats}`,
		};
	if (timeline!.finishedAt !== undefined)
		return { summary: `job ${id} is ${state}`, advice: `${name} is ${state}, and needs nothing.` };
	if (state !== 'delayed')
		return {
			summary: `${attempt}, next at once`,
			advice: `${name} is tried again by itself, in another execution. ${repeats}`,
		};

	const { outcome, endedAt = dueAt } = timeline!.attempts.at(-1) ?? {};
	const pause = ms(Math.max(dueAt - endedAt, 0), { long: true });
	return {
		summary: `${outcome === 'failed' ? attempt : 'no attempt used'}, next at ${timeOf(dueAt, endedAt, zone)}`,
		advice: `${name} is tried again by itself after ${pause}. To run it now, retry this execution, or publish a repair. ${repeats}`,
	};
}

function attemptOf({ attempts, progress, reason, state }: Job, maxAttempts = Infinity): string {
	// Another execution may have taken the job already.
	const own = state === 'running' || state === 'suspended' ? attempts - 1 : attempts;
	const triesLeft =
		reason === 'refused' ? 0 : MOST_REFUSALS - (progress?.refusals?.count ?? -Infinity);
	const last = Math.min(maxAttempts, own + triesLeft);
	return `attempt ${own}${last < Infinity ? ` of ${last}` : ''}`;
}

/** With its zone, since the workflow's is often not the reader's. */
function timeOf(at: number, now: number, zone: string): string {
	const time = DateTime.fromMillis(at, { zone, locale: 'en-US' });
	const isToday = time.hasSame(DateTime.fromMillis(now, { zone }), 'day');
	return time.toFormat(isToday ? 'HH:mm:ss ZZZZ' : "HH:mm ZZZZ 'on' d LLLL");
}
