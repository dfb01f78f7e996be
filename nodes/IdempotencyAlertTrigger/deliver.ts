import { randomToken } from '../../core/ids';
import { unpack } from '../../core/jobs/parcel';
import type { RetryPolicy } from '../../core/jobs/store';
import type { Store } from '../../stores';
import { holdJobs, wakeUpOf } from '../shared/dispatch';
import { readLeaseTerms } from '../shared/leases';
import type { Details, NodeRun } from '../shared/nodeRun';
import { stintOf } from '../shared/stint';
import { openStore } from '../shared/store';
import { alertsSince, LIMITS, outboxOf, readWatched, unmatchedName } from './alerts';

// Nobody is told of an alert that dies, so it is tried for over a week.
const POLICY: RetryPolicy = {
	maxAttempts: 400,
	backoffMs: 10_000,
	maxBackoffMs: 3_600_000,
	retryCrashed: true,
};
const SAMPLES = 10;

/** The worker's part: it takes the next alerts, which are done once the execution succeeds. */
export async function deliver(run: NodeRun): Promise<void> {
	const store = await openStore(run);
	const alerts = await (run.engine.isEditorRun ? samples(run, store) : takeAlerts(run, store));
	for (const details of alerts) run.emit(0, { json: {} }, 0, () => details, true);
}

async function takeAlerts(run: NodeRun, store: Store): Promise<Details[]> {
	const [queue, terms, stint, token] = [
		outboxOf(run.context),
		readLeaseTerms(run.settings),
		stintOf(run),
		randomToken(),
	];
	const { jobs } = await store.jobs.take(queue.id, {
		...LIMITS,
		policy: POLICY,
		run: token,
		holder: stint.holder,
		leaseMs: terms.leaseMs,
		wakeUp: wakeUpOf(run),
	});
	if (jobs.length === 0) return [];
	const held = await holdJobs(run, store.jobs, {
		...{ ...terms, queue, isTest: false, doneBy: 'success', run: token, token, forerunners: [] },
		jobs: jobs.map(({ id, enqueuedAt }) => ({ id, enqueuedAt })),
	});
	if (!held) return [];
	// An alert has been heard once it reaches a long Wait, and whatever becomes of claims after it.
	stint.alsoAtEnd.push(
		async (ending) =>
			await held.end(
				ending.kind === 'waiting' ? { kind: 'success', partial: false } : ending,
				() => undefined,
			),
	);
	return jobs.map((job) => unpack(job).json as Details);
}

/** In the editor, some of what needs attention now. It uses up no alert. */
async function samples(run: NodeRun, store: Store): Promise<Details[]> {
	const found: Details[] = [];
	const watched = readWatched(run.settings);
	for await (const alerts of alertsSince(run.context, store, watched, 0)) {
		if (found.push(...alerts.map(({ details }) => details)) >= SAMPLES) break;
	}
	if (found.length === 0)
		run.hint(
			(await unmatchedName(store, watched)) ??
				'No claim is interrupted and no job is dead, so there is nothing to show.',
		);
	return found.slice(0, SAMPLES);
}
