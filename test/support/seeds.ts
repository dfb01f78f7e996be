// Puts records into a store as workflows would have left them.

import { ticketsOf } from '../../core/claims/claimKeys';
import type { ClaimRequest } from '../../core/claims/store';
import { encodePayload } from '../../core/jobs/jobPayload';
import { toScope } from '../../core/scope';
import type { Store } from '../../stores';
import { queueIn } from './queues';
import { claimOf } from './stores';

/** Claims keys in a named scope. Each keeps the input `{ id: <key> }`. */
export async function seedClaims(
	store: Store,
	scopeName: string,
	state: 'running' | 'interrupted' | 'done',
	keys: string[],
	changes: Partial<ClaimRequest> = {},
): Promise<void> {
	const scope = toScope(scopeName, 'claims');
	const request = claimOf(keys, { markDone: state === 'done', ...changes });
	for (const key of request.keys) key.input = JSON.stringify({ id: key.text });
	await store.scopes.add(scope);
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
