import { deadPages } from '../../../core/jobs/deadPages';
import { itemOf, jobDetails } from '../../shared/jobItems';
import { limitFields, readLimit } from '../../shared/limit';
import type { Operation } from '../../shared/operation';
import { openDesk, queueFieldOf } from '../admin';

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
		const desk = await openDesk(run);
		for await (const page of deadPages(desk.admin, desk.queue.id, { limit, withPayloads: true })) {
			for (const job of page)
				run.emit(0, await itemOf(run, job), 0, () => jobDetails(job, desk.queue), true);
		}
	},
};
