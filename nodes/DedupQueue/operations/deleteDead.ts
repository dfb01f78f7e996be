import type { Operation } from '../../shared/fields/operation';
import { actOnDead, deadJobFields } from '../admin';

export const deleteDead: Operation = {
	option: {
		name: 'Delete Dead Jobs',
		value: 'deleteDead',
		action: 'Delete dead jobs',
		description: 'Give dead jobs up for good',
	},
	outputs: [''],
	fields: deadJobFields('deleteDead'),
	execute: async (run) =>
		await actOnDead(
			run,
			'deleted',
			async ({ admin, queue }, ids) => await admin.discard(queue.id, ids, true),
		),
};
