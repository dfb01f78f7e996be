import { jobsIn } from '../../../admin/findJobs';
import { jobDetails } from '../../../admin/jobDetails';
import { latestReplays } from '../../../admin/replays';
import { timelineDetails } from '../../../admin/timelineDetails';
import { decodePayload } from '../../../core/jobs/jobPayload';
import type { Operation } from '../../fields/operation';
import { openQueueToRead } from '../admin';
import { findFields, findJobs } from '../lookup';

const getJobOperation = (withHistory: boolean): Operation => ({
	option: {
		name: 'Get Job',
		value: 'getJob',
		action: 'Get a job',
		description: 'Look up where a job stands, and what has happened to it',
	},
	fields: findFields(),

	async execute(run) {
		const target = await openQueueToRead(run);
		const found = await findJobs(run, target, { withPayloads: true, withHistory, onlyReads: true });
		const replays = await latestReplays(target.store.history, target.queue.id, jobsIn(found));
		for (const { index, id, job } of found) {
			const details = job
				? {
						...(withHistory
							? timelineDetails(run.context, job, target.queue)
							: jobDetails(job, target.queue)),
						replayedAs: replays.get(job.id)?.id,
						payload: job.timeline?.lacksPayload ? undefined : decodePayload(job).json,
					}
				: { status: id === undefined ? 'unknown' : 'gone', jobId: id, queue: target.queue.name };
			run.send(0, index, () => details, true);
		}
	},
});

export const getJob = getJobOperation(true);
export const getJobWithoutHistory = getJobOperation(false);
