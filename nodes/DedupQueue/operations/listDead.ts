import { deadPages } from '../../../core/jobs/deadPages';
import { itemOf, jobDetails } from '../../shared/jobItems';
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
	fields: [
		queueFieldOf('listDead'),
		{
			displayName: 'Return All',
			name: 'returnAll',
			type: 'boolean',
			default: false,
			description: 'Whether to return all results or only up to a given limit',
			displayOptions: { show: { operation: ['listDead'] } },
		},
		{
			displayName: 'Limit',
			name: 'limit',
			type: 'number',
			typeOptions: { minValue: 1 },
			default: 50,
			description: 'Max number of results to return',
			displayOptions: { show: { operation: ['listDead'], returnAll: [false] } },
		},
	],

	async execute(run) {
		const { settings } = run;
		const limit = settings.flag('returnAll', false)
			? Infinity
			: settings.number('limit', 50, 1, 1_000_000);
		const desk = await openDesk(run);
		for await (const page of deadPages(desk.admin, desk.queue.id, { limit, withPayloads: true })) {
			for (const job of page)
				run.emit(0, await itemOf(run, job), 0, () => jobDetails(job, desk.queue), true);
		}
	},
};
