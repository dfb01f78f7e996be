// The steps of an operator.

import type { Job } from '../../../core/jobs/store';
import { ACTIONS, replaceProgress } from './actions';
import type { StepOf } from './sequence';
import { sorted, type Steps, type Trial } from './trial';

function act(
	trial: Trial,
	{ kind, jobs: backs, flag: startsOver }: StepOf<'cancel'>,
): Promise<void> {
	const ids = sorted(backs.map((back) => trial.queue.lastId - back)).filter((id) => id > 0);
	return trial.same(
		ids.filter((id) => ACTIONS[kind](trial.queue, id, startsOver)),
		async ({ jobs }) => sorted(await jobs[kind](trial.id, ids, kind === 'redrive' && startsOver)),
	);
}

export const actionSteps = {
	cancel: act,
	erase: act,
	discard: act,
	promote: act,
	redrive: act,

	answer(trial, { job: back, isStale }) {
		const { queue } = trial;
		const job = queue.inState('dead')[back] ?? [...queue.jobs.values()][back];
		const [id, text] = [job?.id ?? 1, `answer ${queue.step}`];
		const before = isStale ? 'stale' : job?.progress;
		const read = { id, progress: before && { resumesAt: before } } as Job;
		return trial.same(replaceProgress(queue, id, before, text), ({ jobs }) =>
			jobs.replaceProgress(trial.id, read, { resumesAt: text }),
		);
	},

	pause(trial, { tenant, flag }) {
		if (flag && tenant) trial.queue.holds.set(tenant, Infinity);
		if (!flag) trial.queue.holds.delete(tenant ?? '');
		if (!tenant) trial.queue.isPaused = flag;
		return trial.same(undefined, ({ jobs }) => jobs.setPaused(trial.id, flag, tenant));
	},
} satisfies Partial<Steps>;
