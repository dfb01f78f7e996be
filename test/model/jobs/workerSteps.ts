// The steps of the executions that take jobs.

import { randomToken } from '../../../core/ids';
import type { Outcome } from '../../../core/jobs/store';
import { EACH_OTHER } from '../agree';
import { TICK_MS } from '../subjects';
import { ATTEMPTS, type Ending } from './queue';
import type { StepOf } from './sequence';
import { sorted, type Lease, type Steps, type Trial } from './trial';
import { LEASE } from './workers';

const leaseMs = LEASE * TICK_MS;
const holder = { executionId: '1', workflowId: 'w' };
const policy = {
	maxAttempts: ATTEMPTS,
	backoffMs: TICK_MS,
	maxBackoffMs: TICK_MS,
	retryCrashed: true,
};

const ticketOf = ({ leaseId }: Lease) => ({ leaseId, token: leaseId });

const brief = (jobs: Array<{ id: number; attempts: number; payloads: string[] }>) =>
	jobs
		.toSorted((a, b) => a.id - b.id)
		.map(({ id, attempts, payloads }) => [id, attempts, payloads]);

function endingOf({ kind: outcome, hold, destination, flag }: StepOf<'done'>): Ending {
	if (outcome !== 'later') return { outcome, keepsPlace: outcome === 'dead' && hold !== undefined };
	return destination
		? { outcome, waitsFor: destination, hasFailedThere: flag }
		: { outcome, hold, isCounted: flag };
}

function outcomeOf({ outcome, keepsPlace, hold, isCounted, ...wait }: Ending) {
	if (outcome === 'done') return { outcome };
	const rest =
		outcome === 'later'
			? {
					...wait,
					delayMs: TICK_MS,
					holdsQueue: hold === '',
					holdsTenant: hold || undefined,
					isCounted: isCounted || undefined,
				}
			: { reason: 'failed', message: 'no', keepsPlace: keepsPlace || undefined };
	return { outcome, ...rest } as Outcome;
}

async function settle(trial: Trial, step: StepOf<'done'>): Promise<void> {
	const [lease, ending] = [trial.leases[step.run], endingOf(step)];
	await trial.same(
		lease.ids.filter((id) => !trial.workers.settle(lease.run, id, ending)),
		async (subject) => {
			const settlements = lease.refs.get(subject)!.map((ref) => ({ ...ref, ...outcomeOf(ending) }));
			return sorted(await subject.jobs.settle(trial.id, ticketOf(lease), settlements));
		},
	);
}

export const workerSteps = {
	async take(trial, { job }) {
		const jobId = job === undefined ? undefined : Math.max(trial.queue.lastId - job, 1);
		trial.queue.catchUp();
		const { run, jobs: taken } = trial.workers.take(jobId);
		const ids = sorted(taken.map(({ id }) => id));
		const lease: Lease = { run, ids, leaseId: randomToken(), refs: new Map(), writes: 0 };
		const request = { ...trial.limits, leaseId: lease.leaseId, leaseMs, policy, holder, jobId };
		await trial.same(brief(taken), async (subject) => {
			const { jobs } = await subject.jobs.take(trial.id, request);
			lease.refs.set(
				subject,
				jobs.map(({ id, enqueuedAt }) => ({ id, enqueuedAt })),
			);
			return brief(jobs);
		});
		if (taken.length > 0) trial.leases.unshift(lease);
	},

	done: settle,
	failed: settle,
	dead: settle,
	later: settle,

	renew(trial, { run }) {
		const lease = trial.leases[run];
		return trial.same(trial.workers.renew(lease.run), ({ jobs }) =>
			jobs.renew(trial.id, ticketOf(lease), leaseMs),
		);
	},

	extend(trial, { run, flag: suspended }) {
		const lease = trial.leases[run];
		return trial.same(sorted(trial.workers.extend(lease.run, suspended)), async ({ jobs }) =>
			sorted(await jobs.extend(trial.id, { ...ticketOf(lease), leaseMs, suspended })),
		);
	},

	async checkpoint(trial, { run }) {
		const [lease, text] = [trial.leases[run], `${trial.queue.step}`];
		const [id] = lease.ids;
		const write = {
			id,
			leaseMs,
			number: ++lease.writes,
			progress: { resumesAt: text },
			part: { place: 0, text },
		};
		await trial.same(trial.workers.checkpoint(lease.run, id, text), ({ jobs }) =>
			jobs.checkpoint(trial.id, ticketOf(lease), write),
		);
		await trial.same(EACH_OTHER, ({ jobs }) => jobs.readCheckpoint(trial.id, id));
	},
} satisfies Partial<Steps>;
