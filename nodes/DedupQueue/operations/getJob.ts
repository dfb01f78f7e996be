import { unpack } from '../../../core/jobs/parcel';
import { jobDetails } from '../../shared/jobItems';
import type { Operation } from '../../shared/operation';
import { findFields, findJobs, openDesk } from '../admin';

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
		const desk = await openDesk(run);
		for (const { index, id, job } of await findJobs(run, desk, true)) {
			const details = job
				? { ...jobDetails(job, desk.queue), payload: unpack(job).json }
				: { status: id === undefined ? 'unknown' : 'gone', jobId: id, queue: desk.queue.name };
			run.send(0, index, () => details, true);
		}
	},
};
