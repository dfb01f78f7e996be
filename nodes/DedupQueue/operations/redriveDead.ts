import type { Operation } from '../../shared/fields/operation';
import { actOnDead, deadJobFields } from '../admin';

export const redriveDead: Operation = {
	option: {
		name: 'Redrive Dead Jobs',
		value: 'redriveDead',
		action: 'Redrive dead jobs',
		description: 'Run dead jobs again, with all their attempts',
	},
	outputs: [''],
	fields: [
		...deadJobFields('redriveDead'),
		{
			displayName: 'Start Over',
			name: 'startOver',
			type: 'boolean',
			default: false,
			description:
				'Whether a job with a checkpoint runs from the top, repeating the nodes that have finished, instead of resuming',
			displayOptions: { show: { operation: ['redriveDead'] } },
		},
	],
	execute: async (run) =>
		await actOnDead(
			run,
			'redriven',
			async ({ admin, queue }, ids) =>
				await admin.redrive(queue.id, ids, run.settings.flag('startOver', false)),
		),
};
