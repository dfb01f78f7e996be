import { decodePayload } from '../../../core/jobs/jobPayload';
import type { Operation } from '../../shared/fields/operation';
import { jobDetails } from '../../shared/queue/jobItems';
import { findFields, findJobs, openQueue } from '../admin';

export const getJob: Operation = {
	option: {
		name: 'Get Job',
		value: 'getJob',
		action: 'Get a job',
		description: 'Look up where a job stands',
	},
	outputs: [''],
	fields: findFields('getJob'),

	async execute(run) {
		const target = await openQueue(run);
		for (const { index, id, job } of await findJobs(run, target, true)) {
			const details = job
				? { ...jobDetails(job, target.queue), payload: decodePayload(job).json }
				: { status: id === undefined ? 'unknown' : 'gone', jobId: id, queue: target.queue.name };
			run.send(0, index, () => details, true);
		}
	},
};
