import { deadPages } from '../../../core/jobs/deadPages';
import { limitFields, readLimit } from '../../shared/fields/limit';
import type { Operation } from '../../shared/fields/operation';
import { itemOf, jobDetails } from '../../shared/queue/jobItems';
import { openQueue, queueFieldOf } from '../admin';

export const listDead: Operation = {
	option: {
		name: 'List Dead Jobs',
		value: 'listDead',
		action: 'List dead jobs',
		description: 'Give each dead job as an item, with why it died',
	},
	outputs: [''],
	fields: [queueFieldOf('listDead'), ...limitFields('listDead')],

	async execute(run) {
		const limit = readLimit(run.settings);
		const target = await openQueue(run);
		for await (const page of deadPages(target.store.jobs, target.queue.id, {
			limit,
			withPayloads: true,
		})) {
			for (const job of page)
				run.emit(0, await itemOf(run, job), 0, () => jobDetails(job, target.queue), true);
		}
	},
};
