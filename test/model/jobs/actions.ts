// What a store must do with the jobs that an operator acts on.

import type { Queue } from './queue';

function giveUp(queue: Queue, id: number, how: string): boolean {
	const job = queue.jobs.get(id);
	if (!job) return false;
	if (how === 'erased') Object.assign(job, { payloads: [], progress: undefined });
	if (job.run && !job.run.suspended) job.ending = how === 'erased' ? how : (job.ending ?? how);
	else queue.drop(job, how);
	if (job.run && queue.heldBy(job.run).length === 0) queue.runs.delete(job.run);
	return true;
}

/** Each of these returns whether it acted on the job. */
export const ACTIONS = {
	cancel: (queue: Queue, id: number) => giveUp(queue, id, 'cancelled'),
	erase: (queue: Queue, id: number) => giveUp(queue, id, 'erased') || queue.finished.delete(id),
	discard: (queue: Queue, id: number) => {
		const job = queue.jobs.get(id);
		return job !== undefined && !job.run && queue.drop(job, 'deleted');
	},
	promote: (queue: Queue, id: number) => {
		const job = queue.jobs.get(id);
		if (!(job?.state === 'delayed' || (job?.state === 'blocked' && job.due > queue.now)))
			return false;
		return queue.reschedule(job, queue.now);
	},
	redrive: (queue: Queue, id: number, startsOver: boolean) => {
		const job = queue.jobs.get(id);
		if (job?.state !== 'dead') return false;
		if (!job.inLine) job.place = ++queue.lastId;
		Object.assign(job, {
			attempts: 0,
			postponements: undefined,
			progress: startsOver ? undefined : job.progress,
			due: queue.now,
			solo: job.crashed,
			inLine: job.group !== undefined,
		});
		return queue.enterLine(job);
	},
};

/** How a review is answered. Only one of those who have read the same progress may replace it. */
export function replaceProgress(
	queue: Queue,
	id: number,
	before: string | undefined,
	progress: string,
): boolean {
	const job = queue.jobs.get(id);
	if (job?.state !== 'dead' || job.progress !== before) return false;
	job.progress = progress;
	return true;
}
