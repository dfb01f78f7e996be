// The alerts about the holds that a queue's trigger has told of.

import { heldDestinations, heldProblem, overProblem, waitingFor } from '../../admin/destinations';
import type { Hold, State } from '../../core/destinations/state';
import { digestOf } from '../../core/ids';
import { isoTime, type Details } from '../../n8n/details';
import type { Store } from '../../stores';
import type { CatalogEntry } from '../../stores/catalog';
import type { Alert } from './alert';

const idOf = (state: State, { since }: Hold, status: 'held' | 'free'): string =>
	digestOf(state.id, String(since), status);

function detailsOf({ address, credential }: State, { cause, since }: Hold, count: number): object {
	return { destination: address, credential, reason: cause, count, since: isoTime(since) };
}

/** One when a hold that concerns these queues is told of, and one when it has ended. */
export async function destinationAlerts(
	store: Store,
	queues: CatalogEntry[],
	{ now, since }: { now: number; since: number },
): Promise<Alert[]> {
	if (queues.length === 0) return [];
	const held = (await heldDestinations(store, now)).filter(({ hold }) => hold.toldBy);
	const freed = store.destinations.states.filter(({ ended }) => ended && ended.at >= since);
	if (held.length + freed.length === 0) return [];
	const waiting = await waitingFor(store, queues);
	const countFor = ({ id }: State): number => waiting.get(id) ?? 0;
	// The ends first, since a destination can be held again by now.
	return [
		...freed.map((state) => ({
			id: idOf(state, state.ended!, 'free'),
			follows: idOf(state, state.ended!, 'held'),
			details: {
				status: 'destination_free',
				summary: overProblem(state).message,
				...detailsOf(state, state.ended!, countFor(state)),
			} satisfies Details,
		})),
		...held
			.filter(({ state }) => countFor(state) > 0)
			.map(({ state, hold }) => {
				const { message, remedy } = heldProblem(state, countFor(state), now);
				return {
					id: idOf(state, hold, 'held'),
					details: {
						status: 'destination_held',
						summary: message,
						message: remedy,
						...detailsOf(state, hold, countFor(state)),
					},
				};
			}),
	];
}
