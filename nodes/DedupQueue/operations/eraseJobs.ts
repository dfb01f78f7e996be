import { JOB_ACTIONS } from '../../../admin/jobActions';
import type { Job } from '../../../core/jobs/store';
import { Problem } from '../../../core/problem';
import type { Operation } from '../../fields/operation';
import { actOnJobs } from '../actOnJobs';
import { findFields } from '../lookup';

export const eraseJobs: Operation = {
	option: {
		name: 'Erase Jobs',
		value: 'eraseJobs',
		action: 'Erase jobs',
		description: 'Delete all that is kept of jobs in any state, with their progress and history',
	},
	fields: [
		...findFields({ withFilter: true, withGroup: false }),
		{
			displayName: 'Forget Event IDs',
			name: 'forgetEventIds',
			type: 'boolean',
			default: false,
			description:
				'Whether their events run again if they are sent again. Otherwise they are still skipped, by a hash of their IDs.',
		},
	],

	async execute(run) {
		if (run.settings.text('findBy') === 'group') {
			throw new Problem(
				'invalid_setting',
				'"Find By" is "Group", which would erase only the newest job of the group',
				'Set it to "Filter", and add the condition "Group".',
			);
		}
		const action =
			JOB_ACTIONS[run.settings.flag('forgetEventIds', false) ? 'eraseAndForget' : 'erase'];
		if (run.settings.text('findBy') !== 'event')
			return await actOnJobs(run, action, 'erased', 'jobs that have not been erased');
		// An event ID leads to the job that stands for it, which may hold others' work.
		const suits = (job: Job): boolean => job.timeline!.merged.length === 0 && action.suits!(job);
		await actOnJobs(
			run,
			{ ...action, suits },
			'erased',
			'jobs that stand for one event. Erase merged events by their group',
		);
	},
};
