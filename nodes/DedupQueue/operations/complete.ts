import { resultOf, type HeldJob } from '../../../core/jobs/heldJobs';
import { inboundSecretsOf } from '../../../n8n/executionSecrets';
import { unfinishedKeysIn, executionStateOf } from '../../../runtime/node/executionState';
import type { Operation } from '../../fields/operation';
import { optionsField } from '../../fields/options';
import { jobTrackerOf, jobsReader, followUpDetails, followUpOptions } from '../followUps';

export const complete: Operation = {
	option: {
		name: 'Complete',
		value: 'complete',
		action: 'Complete a job',
		description:
			'Inside a job: count it as done now, whatever happens later. Not needed at the end of a workflow.',
	},
	fields: [optionsField(followUpOptions)],

	async execute(run) {
		const readJobs = jobsReader(run);
		const items = await run.readEach((index) => ({ index, jobs: readJobs(index) }));
		const jobs = new Set(items.flatMap((item) => item.jobs));
		// Noted first, so that the end of the execution completes what this node cannot: a job whose
		// Guard has not settled yet, or all of them if the store is out of reach now.
		// A job that another of its items has failed or put off stays so.
		for (const job of jobs) job.decision ??= 'done';
		for (const job of [...jobs].filter(({ keepsResult }) => keepsResult)) {
			const own = items.filter((item) => item.jobs.includes(job));
			job.result ??= resultOf(
				own.map(({ index }) => run.items[index].json),
				await inboundSecretsOf(run.context),
			);
		}
		const unfinishedKeyOf = unfinishedKeysIn(executionStateOf(run.context));
		const clear = [...jobs].filter(
			({ id, decision, forcedOutcome }) =>
				decision === 'done' && !forcedOutcome && unfinishedKeyOf(id) === undefined,
		);
		await (
			await jobTrackerOf(run)
		)?.settle(new Map(clear.map((job) => [job, { outcome: 'done' }])));

		for (const item of items)
			run.send(0, item.index, () => followUpDetails(statusOf(item.jobs), item.jobs));
	},
};

function statusOf(jobs: HeldJob[]): string {
	if (jobs.some(({ decision, forcedOutcome }) => decision !== 'done' || forcedOutcome))
		return 'not_held';
	return jobs.every(({ settled }) => settled) ? 'done' : 'completing';
}
