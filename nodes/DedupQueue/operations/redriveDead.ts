import { JOB_ACTIONS } from '../../../admin/jobActions';
import type { Operation } from '../../fields/operation';
import { openQueue } from '../admin';
import { actOnDead, deadJobFields } from '../deadJobs';

export const redriveDead: Operation = {
	option: {
		name: 'Redrive Dead Jobs',
		value: 'redriveDead',
		action: 'Redrive dead jobs',
		description: 'Run dead jobs again, with all their attempts',
	},
	fields: [
		...deadJobFields,
		{
			displayName: 'Start Over',
			name: 'startOver',
			type: 'boolean',
			default: false,
			description:
				'Whether a job runs from the top, and so repeats the nodes that have finished, instead of going on where it stopped',
		},
	],

	async execute(run) {
		const action = JOB_ACTIONS[run.settings.flag('startOver', false) ? 'startOver' : 'redrive'];
		await actOnDead(run, await openQueue(run), action, 'redriven');
	},
};
