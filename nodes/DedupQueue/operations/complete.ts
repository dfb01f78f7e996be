import { doubtIn, ledgerOf } from '../../shared/ledger';
import { optionsOf, type Operation } from '../../shared/operation';
import { heldRun, jobsReader, stepDetails, stepOptions } from '../steps';

export const complete: Operation = {
	option: {
		name: 'Complete',
		value: 'complete',
		action: 'Complete a job',
		description: "Mark each item's job done, whatever happens later in the execution",
	},
	outputs: [''],
	fields: [optionsOf('complete', stepOptions)],

	async execute(run) {
		const readJobs = jobsReader(run);
		const items = await run.readEach((index) => ({ index, jobs: readJobs(index) }));
		const jobs = new Set(items.flatMap((item) => item.jobs));
		// Noted first, so that the end of the execution completes what this step cannot: a job whose
		// Guard has not settled yet, or all of them if the store is out of reach now.
		for (const job of jobs) job.completed = true;
		const doubt = doubtIn(ledgerOf(run.context));
		const clear = [...jobs].filter(({ id }) => doubt(id) === undefined);
		await (await heldRun(run))?.settle(clear.map(({ id }) => ({ id, outcome: 'done' })));

		for (const item of items) {
			const isDone = item.jobs.every(({ settled }) => settled);
			run.send(0, item.index, () => stepDetails(isDone ? 'done' : 'completing', item.jobs));
		}
	},
};
