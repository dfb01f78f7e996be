import type { ITriggerFunctions } from 'n8n-workflow';

import { randomToken } from '../../core/ids';
import { encodePayload } from '../../core/jobs/jobPayload';
import type { Limits } from '../../core/jobs/store';
import type { Scope } from '../../core/scope';
import { graphOf } from '../../n8n/engine';
import { Settings } from '../../n8n/settings';
import { isUnattended, readPollMs, startWaking } from '../../runtime/queue/dispatch';
import { warnerOf } from '../../runtime/queue/health';
import type { Duty } from '../../runtime/queue/supervisor';
import type { Tasks } from '../../runtime/queue/tasks';
import { watchSuspendedClaims } from '../../runtime/session/endedWaits';
import { SavedExecutions } from '../../runtime/session/savedExecutions';
import type { Store } from '../../stores';
import type { Alert } from './alert';
import { alertQueueOf } from './alertQueue';
import { AlertFinder } from './alerts';
import { POLL_INTERVAL } from './fields';
import { readWatched, unmatchedName, watchedQueues, watchedScopes, type Watched } from './watched';

const START_UP_MS = 180_000;
const LONGEST_CALM_MS = 10_000;
const REMEMBER_MS = 30 * 86_400_000;

/**
 * The main process's part: it finds what needs an alert, and enqueues that for the workers. It looks
 * at everything again when it starts, so it needs no saved position: the queue drops what it has seen.
 */
export function watch(context: ITriggerFunctions, limits: Limits): Duty {
	const settings = Settings.ofTrigger(context);
	const watched = readWatched(settings, graphOf(context), context.getNode());
	const pollMs = readPollMs(settings, POLL_INTERVAL);
	return {
		pollMs,
		async start(tasks) {
			await tasks.store.connection.ready();
			if (watched.queue !== undefined) await stateBacklogAge(tasks, watched);
			tasks.repeat('alerts', pollMs, looking(tasks, watched, pollMs));
			startWaking(tasks, { queue: alertQueueOf(context), limits, pollMs });
		},
	};
}

/** Tells the overview, which would otherwise say that nothing needs attention after an alert about a backlog. */
async function stateBacklogAge(tasks: Tasks, watched: Watched): Promise<void> {
	const { context, store } = tasks;
	await tasks.require(async () => {
		const queues = watched.queue ? await watchedQueues(store, watched) : undefined;
		await store.backlogWatches.write(alertQueueOf(context).id, {
			ageMs: watched.backlogAgeMs,
			queues: queues?.map(({ id }) => id),
			writtenAt: await store.claims.now(),
		});
	});
}

/** Gives a task that enqueues what has come to need an alert since it last did. */
function looking(
	{ context, store }: Tasks,
	watched: Watched,
	pollMs: number,
): (signal: AbortSignal) => Promise<void> {
	const settledAt = performance.now() + (isUnattended(context) ? START_UP_MS : 0);
	const executions = new SavedExecutions(context);
	let last: AlertFinder | undefined;
	let unmatched: string | undefined;
	return async (signal) => {
		const before = unmatched;
		unmatched = await unmatchedName(store, watched);
		if (unmatched && !before) warnerOf(context)(unmatched);
		for (const { id } of await watchedScopes(store, watched))
			watchSuspendedClaims(store, executions, id);
		const finder = last ?? new AlertFinder(context, store, watched);
		// A look that fails may have found what it has not stored, so the next one is at everything again.
		last = undefined;
		const look = {
			calmMs: Math.min(pollMs, LONGEST_CALM_MS),
			judgesWaiting: performance.now() >= settledAt,
		};
		for await (const alerts of finder.look(look)) {
			if (signal.aborted) return;
			await post(store, alertQueueOf(context), alerts);
		}
		last = finder;
	};
}

async function post({ jobs }: Store, queue: Scope, found: Alert[]): Promise<void> {
	const alerts: Alert[] = [];
	for (const alert of found) {
		const earlier = alert.follows && (await jobs.find(queue.id, [{ event: alert.follows }], false));
		if (!earlier || earlier[0].id !== undefined) alerts.push(alert);
	}
	if (alerts.length === 0) return;
	await jobs.enqueue(queue.id, {
		token: randomToken(),
		rule: 'append',
		keepMs: REMEMBER_MS,
		blocksGroup: false,
		evenWhenFull: true,
		jobs: alerts.map(({ id, details }) => ({
			event: id,
			labels: { key: id },
			priority: 0,
			delayMs: 0,
			...encodePayload({ json: details, files: new Map() }),
		})),
	});
}
