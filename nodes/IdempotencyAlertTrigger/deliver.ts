import { randomToken } from '../../core/ids';
import { decodePayload } from '../../core/jobs/jobPayload';
import type { Limits, RetryPolicy } from '../../core/jobs/store';
import type { Details } from '../../n8n/details';
import type { NodeRun } from '../../runtime/node/nodeRun';
import { openStore } from '../../runtime/node/openStore';
import { holdJobs } from '../../runtime/queue/dispatch';
import {
	hasNothingToRun,
	sayFoundNothing,
	sayNothingFollows,
	wakeUpOf,
} from '../../runtime/queue/wakeUps';
import { sessionOf } from '../../runtime/session/executionSession';
import type { Store } from '../../stores';
import { readLeasePolicy } from '../fields/leases';
import { alertQueueOf } from './alertQueue';
import { AlertFinder } from './alerts';
import { worded } from './recordAlerts';
import { readWatched, unmatchedName } from './watched';

// A dead alert raises no further alert, so it is tried for over a week.
const POLICY: RetryPolicy = {
	maxAttempts: 400,
	backoffMs: 10_000,
	maxBackoffMs: 3_600_000,
	retryCrashed: true,
};
const SAMPLES = 10;

/** The worker's part: it takes the next alerts, which are done once the execution succeeds. */
export async function deliver(run: NodeRun, limits: Limits): Promise<void> {
	if (hasNothingToRun(run)) return sayNothingFollows(run);
	const store = await openStore(run);
	const alerts = await (run.engine.isEditorRun
		? samples(run, store, limits)
		: takeAlerts(run, store, limits));
	if (alerts.length === 0) sayFoundNothing(run);
	for (const details of alerts) run.emit(0, { json: {} }, 0, () => details, true);
}

async function takeAlerts(run: NodeRun, store: Store, limits: Limits): Promise<Details[]> {
	const [queue, lease, session, token] = [
		alertQueueOf(run.context),
		readLeasePolicy(run.settings),
		sessionOf(run),
		randomToken(),
	];
	const { jobs } = await store.jobs.take(queue.id, {
		...limits,
		policy: POLICY,
		leaseId: token,
		holder: session.holder,
		leaseMs: lease.leaseMs,
		wakeUp: wakeUpOf(run),
	});
	if (jobs.length === 0) return [];
	const held = await holdJobs(run, store.jobs, {
		...{
			...lease,
			queue,
			isTest: false,
			doneBy: 'success',
			run: token,
			token,
			earlierExecutions: [],
		},
		jobs: jobs.map(({ id, enqueuedAt }) => ({ id, enqueuedAt })),
	});
	if (!held) return [];
	// An alert counts as delivered once its execution suspends, and unfinished claims do not fail it.
	session.alsoAtEnd.push(
		async (ending) =>
			await held.end(
				ending.kind === 'waiting' ? { kind: 'success', partial: false } : ending,
				() => undefined,
			),
	);
	return await worded(
		run.context,
		store,
		jobs.map((job) => decodePayload(job).json as Details),
	);
}

/** In the editor, some of what needs attention now. It uses up no alert. */
async function samples(run: NodeRun, store: Store, limits: Limits): Promise<Details[]> {
	const found: Details[] = [];
	const watched = readWatched(run.settings, run.engine.graph, run.engine.node);
	const finder = new AlertFinder(run.context, store, watched);
	for await (const alerts of finder.look({ judgesWaiting: true })) {
		if (found.push(...alerts.map(({ details }) => details)) >= SAMPLES) break;
	}
	if (found.length === 0)
		run.hint(
			(await unmatchedName(store, watched)) ??
				'Nothing calls for an alert now, so there is nothing to show.',
		);
	const count = Math.min(SAMPLES, limits.batchSize);
	return await worded(run.context, store, found.slice(0, count));
}
