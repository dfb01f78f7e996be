import { jobPages, STATUSES } from '../../../core/jobs/jobFilter';
import { EACH_OTHER } from '../agree';
import { TICK_MS, type Subject } from '../subjects';
import { actionSteps } from './actionSteps';
import { enqueueSteps } from './enqueueSteps';
import { findLatest, readSteps } from './readSteps';
import type { Sequence } from './sequence';
import { Trial, type Steps } from './trial';
import { workerSteps } from './workerSteps';

const HISTORY = { keepMs: 1000 * TICK_MS, mostJobs: 1e6, mostBytes: 1e9, withPayloads: true };

const STEPS: Steps = {
	...enqueueSteps,
	...workerSteps,
	...actionSteps,
	...readSteps,
	tick({ queue, subjects }) {
		queue.now++;
		return Promise.all(subjects.map((subject) => subject.tick()));
	},
};

export async function checkJobs(subjects: Subject[], { limits, steps }: Sequence): Promise<void> {
	const trial = new Trial(subjects, limits);
	await trial.same(false, ({ history }) => history.keep(trial.id, HISTORY));
	for (const [step, stutters] of steps) {
		if ('run' in step && !trial.leases[step.run]) continue;
		for (const subject of subjects) subject.stutters = stutters;
		trial.queue.step++;
		await STEPS[step.kind](trial, step as never);
	}
	for (const subject of subjects) subject.stutters = false;
	await findLatest(trial, Infinity);
	await readSteps.count(trial);
	await compareTimelines(trial);
}

async function compareTimelines(trial: Trial): Promise<void> {
	const queue = trial.id;
	await trial.same(EACH_OTHER, async ({ history, jobs }) => {
		const timelines: Record<number, unknown> = {};
		for await (const page of jobPages(
			history,
			queue,
			{ statuses: STATUSES },
			{ withPayloads: true },
		)) {
			for (const { id, state, reason, timeline, payloads } of page.jobs)
				timelines[id] = [
					state,
					reason,
					timeline!.ending ?? payloads,
					timeline!.duplicates,
					timeline!.successor,
					timeline!.attempts.map(({ outcome }) => outcome),
				];
		}
		const { totals, kept } = await history.counters(queue);
		return [
			timelines,
			totals,
			kept,
			(await jobs.listSuspended(queue, '', 99)).map(({ leaseId }) => leaseId),
		];
	});
}
