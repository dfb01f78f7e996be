// Notices that a webhook gets no events. It reads counters that the queue keeps anyway, so a request costs no more.

import { digestOf } from '../../core/ids';
import { Problem, quote } from '../../core/problem';
import type { Scope } from '../../core/scope';
import { isQuiet } from '../../core/watches';
import { idOf } from '../../n8n/graph';
import { sayInExecution } from '../queue/health';
import type { Tasks } from '../queue/tasks';
import { lengthOf } from './finding';

const LONGEST_PAUSE_MS = 60_000;
const LOOKS_IN_QUIET_TIME = 10;

export function quietProblem(queueLabel: string, quietMs: number): Problem {
	return new Problem(
		'quiet_webhook',
		`The webhook of ${quote(queueLabel)} has had no event for ${lengthOf(quietMs)}`,
		"In the sender's settings, check that the webhook is switched on and has the trigger's Production URL, and that its deliveries succeed.",
	);
}

/** For a published webhook trigger. Fails one execution each time that its queue has had no event for that long. */
export function watchForQuiet(tasks: Tasks, queue: Scope, label: string, quietMs: number): void {
	const { store, context } = tasks;
	const id = digestOf(queue.id, context.getWorkflow().id ?? '', idOf(context.getNode()));
	const look = async (): Promise<void> => {
		const { accepted, duplicate } = (await store.history.counters(queue.id)).totals;
		const { filtered = 0 } = (await store.webhooks.countRequests(queue.id)) ?? {};
		const [events, now] = [accepted + duplicate + filtered, await store.claims.now()];
		const before = await store.webhookWatches.read(id);
		// The time runs on through a restart of n8n, but a workflow that was long unpublished expected no events.
		const goesOn =
			before?.events === events && now - before.writtenAt < Math.max(quietMs, LONGEST_PAUSE_MS);
		const watch = {
			queue: queue.id,
			quietMs,
			events,
			since: goesOn ? before.since : now,
			writtenAt: now,
		};
		await store.webhookWatches.write(id, watch);
		if (isQuiet(watch) && !(goesOn && isQuiet(before)))
			sayInExecution(context, quietProblem(label, now - watch.since));
	};
	tasks.repeat('quiet', Math.min(quietMs / LOOKS_IN_QUIET_TIME, LONGEST_PAUSE_MS), look);
}
