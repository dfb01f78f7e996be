// What has become of a job's calls, read from its checkpoint.

import { recordsIn, type CallRecord } from '../core/calls/callLog';
import { isInDoubt, NO_ANSWER } from '../core/calls/outcome';
import type { Answer, Place } from '../core/calls/review';
import { readCheckpoint } from '../core/checkpoints/readCheckpoint';
import { failureIn } from '../core/ending';
import type { Job, JobStore } from '../core/jobs/store';

export interface JobCall {
	place?: Place;
	state: 'done' | 'failed' | 'in doubt' | 'under way' | 'not made';
	seen: string;
}

function answered({ happened }: Pick<Answer, 'happened'>): JobCall {
	return happened
		? { state: 'done', seen: 'Somebody answered "It happened"' }
		: { state: 'not made', seen: 'Somebody answered "It did not"' };
}

function judge(id: string, record: CallRecord, job: Job): JobCall {
	const { outcome, seen = '', output, place } = record;
	const { review } = job.progress ?? {};
	const doubt = review?.calls.find((call) => call.id === id);
	const isOpen = isInDoubt(outcome) && output === undefined;
	// The records learn of an answer only in the next attempt.
	const answer = doubt?.answer ?? (doubt || isOpen ? review?.answer : undefined);
	if (answer) return answered(answer);
	if (record.answered) return answered({ happened: true });
	if (doubt && job.state === 'dead') return { state: 'in doubt', seen: doubt.seen };
	if (outcome === 'done') return { state: 'done', seen: '' };
	// A write is stored beforehand as a crash would leave it.
	const isAtWork = job.state === 'running' && seen.endsWith(NO_ANSWER.seen);
	if (isAtWork || (job.state === 'suspended' && isOpen)) return { state: 'under way', seen: '' };
	if (isOpen) return { state: 'in doubt', seen };
	if (output !== undefined)
		return { state: 'failed', seen: `${seen || 'An error'}, and the workflow went on` };
	const error = place && failureIn(job.message)?.nodeName === place.node ? job.message : undefined;
	if (seen || error || outcome === 'refused')
		return { state: 'failed', seen: seen || (error ?? '') };
	return { state: job.state === 'running' ? 'under way' : 'not made', seen: '' };
}

/** In the order that they began. Throws if the checkpoint cannot be read. */
export async function callsOfJob(store: JobStore, queue: string, job: Job): Promise<JobCall[]> {
	const records = recordsIn(readCheckpoint(await store.readCheckpoint(queue, job.id)).entries);
	const doubts = new Map(job.progress?.review?.calls.map((call) => [call.id, call]));
	return (
		records
			// What a node such as Edit Fields did has left nothing outside.
			.filter(([, { madeFrom }]) => madeFrom === undefined)
			.map(([id, record]) => ({ ...judge(id, record, job), place: record.place ?? doubts.get(id) }))
	);
}
