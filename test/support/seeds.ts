// Puts records into a store as workflows would have left them.

import { ticketsOf } from '../../core/claims/claimKeys';
import type { ClaimRequest } from '../../core/claims/store';
import { encodePayload } from '../../core/jobs/jobPayload';
import type { JobLabels } from '../../core/jobs/newJob';
import { toScope } from '../../core/scope';
import type { Store } from '../../stores';
import { HISTORY, queueIn } from './queues';
import { claimOf, storeDone } from './stores';

/** Claims keys in a named scope. Each keeps the input `{ id: <key> }`. */
export async function seedClaims(
	store: Store,
	scopeName: string,
	state: 'running' | 'interrupted' | 'done',
	keys: string[],
	changes: Partial<ClaimRequest> = {},
): Promise<void> {
	const scope = toScope(scopeName, 'claims');
	const request = claimOf(keys, changes);
	for (const key of request.keys) key.input = JSON.stringify({ id: key.text });
	await store.scopes.add(scope);
	if (state === 'done') return await storeDone(store.claims, scope.id, request);
	await store.claims.claim(scope.id, request);
	if (state === 'interrupted') await store.claims.interrupt(scope.id, ticketsOf(request), 'failed');
}

/** Enqueues a job for each event ID, and kills them with that message if there is one. */
export async function seedJobs(
	store: Store,
	queueName: string,
	events: string[],
	message?: string,
): Promise<void> {
	const scope = toScope(queueName, 'jobs');
	const queue = queueIn(store, scope.id);
	await store.queues.add(scope);
	await queue.enqueue(
		events.map((event) => ({
			event,
			labels: { key: event },
			...encodePayload({ json: { id: event }, files: new Map() }),
		})),
	);
	if (message === undefined) return;
	await (
		await queue.take({ batchSize: events.length })
	).settle({ outcome: 'dead', reason: 'rejected', message });
}

/** A queue that keeps its history, whose `add` enqueues a job for each event ID with these labels. */
export async function seedQueue(store: Store, name: string) {
	const scope = toScope(name, 'jobs');
	const queue = queueIn(store, scope.id);
	await Promise.all([store.queues.add(scope), store.history.keep(scope.id, HISTORY)]);
	const add = (
		events: string[],
		{ delayMs = 0, item, ...labels }: Partial<JobLabels> & { delayMs?: number; item?: object } = {},
	) =>
		queue.enqueue(
			events.map((event) => ({
				...{ event, delayMs, group: labels.group, labels: { key: event, ...labels } },
				...encodePayload({ json: { id: event, ...item }, files: new Map() }),
			})),
		);
	/** Ends the attempts of all ready jobs: done, or dead with that message. */
	async function end(message?: string, reason = 'failed') {
		for (let run; (run = await queue.take({ batchSize: 1000 })).jobs.length > 0;)
			await (message ? run.settle({ outcome: 'dead', reason, message }) : run.done());
	}
	return { ...queue, add, end };
}
