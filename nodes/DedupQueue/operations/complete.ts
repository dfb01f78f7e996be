import type { AssignedJob } from '../../../core/jobs/assignment';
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
		// A job that another of its items has failed or put off stays so.
		for (const job of jobs) job.decision ??= 'done';
		const doubt = doubtIn(ledgerOf(run.context));
		const clear = [...jobs].filter(
			({ id, decision, imposed }) => decision === 'done' && !imposed && doubt(id) === undefined,
		);
		await (await heldRun(run))?.settle(new Map(clear.map((job) => [job, { outcome: 'done' }])));

		for (const item of items)
			run.send(0, item.index, () => stepDetails(statusOf(item.jobs), item.jobs));
	},
};

function statusOf(jobs: AssignedJob[]): string {
	if (jobs.some(({ decision, imposed }) => decision !== 'done' || imposed)) return 'not_held';
	return jobs.every(({ settled }) => settled) ? 'done' : 'completing';
}
