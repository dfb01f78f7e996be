// What a search has covered, in words. Without that, finding nothing reads as if the event never came.

import ms from 'ms';

import type { Counters } from '../core/jobs/history';
import { finishedAtOf } from '../core/jobs/jobFilter';
import { isoTime } from '../n8n/details';

const counted = (count: number): string => count.toLocaleString('en-US');

/** `next` is where it would go on. */
export function coverageOf({ looked, next }: { looked: number; next?: string }): string {
	const jobs = `${counted(looked)} ${looked === 1 ? 'job' : 'jobs'}`;
	if (next === undefined) return `Looked at ${jobs}, and reached the end.`;
	const backTo = isoTime(finishedAtOf(next))?.replace('T', ' ').slice(0, 19);
	return backTo === undefined
		? `Looked at ${jobs} so far, and not yet at any that have finished.`
		: `Looked at ${jobs} so far, back to those that finished at ${backTo} UTC.`;
}

export function historyNote({ limits, kept }: Counters): string {
	if (!limits?.keepMs)
		return 'This queue keeps no history, so the outcome of a job that has left it is not kept. To turn that on, add "Keep History" under Tuning, on the trigger\'s Settings tab.';
	return `Finished jobs are kept for ${ms(limits.keepMs, { long: true })}, up to ${counted(limits.mostJobs)} of them${limits.withPayloads ? '' : ', without their payloads'}. There ${kept === 1 ? 'is' : 'are'} ${counted(kept)} now.`;
}
