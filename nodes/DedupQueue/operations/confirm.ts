import { Problem } from '../../../core/problem';
import type { Operation } from '../../fields/operation';
import { optionsField } from '../../fields/options';
import { jobTrackerOf, jobsReader, followUpDetails, followUpOptions } from '../followUps';

export const confirm: Operation = {
	option: {
		name: 'Confirm',
		value: 'confirm',
		action: 'Confirm a job is still held',
		description:
			'Inside a job: stop here if it has been cancelled, or another execution has taken it over',
	},
	fields: [optionsField(followUpOptions)],

	async execute(run) {
		const readJobs = jobsReader(run);
		const items = await run.readEach((index) => ({ index, jobs: readJobs(index) }));
		const held = await (await jobTrackerOf(run))?.confirm();
		for (const { index, jobs } of items) {
			const lost = jobs.find(({ id }) => !held?.has(id));
			if (lost) run.reject(index, jobLost(lost.id));
			else run.send(0, index, () => followUpDetails('held', jobs));
		}
	},
};

function jobLost(id: number): Problem {
	return new Problem(
		'job_lost',
		`This execution no longer holds job ${id}`,
		'It has been finished or cancelled, or the queue took it back because this worker seemed to have crashed. Use Get Job to see where it stands.',
	);
}
