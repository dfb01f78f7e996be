import { JOB_ACTIONS } from '../../../admin/jobActions';
import type { Operation } from '../../fields/operation';
import { actOnJobs } from '../actOnJobs';
import { findFields } from '../lookup';

export const runNow: Operation = {
	option: {
		name: 'Run Now',
		value: 'runNow',
		action: 'Run delayed jobs now',
		description: 'Start a job that waits for its time, or for its next attempt',
	},
	fields: findFields({ withFilter: true }),
	execute: async (run) =>
		await actOnJobs(run, JOB_ACTIONS.runNow, 'due', 'jobs that are due later'),
};
