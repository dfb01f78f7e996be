import { rest } from '../core/poll';
import type { BusyQueues } from './busyQueues';
import { Subscriptions } from './subscriptions';

const RECONNECT_MS = 1000;

export interface Listening {
	/** Called with a queue's ID when it has changed. */
	onQueue: (queue: string) => void;
	/** Called when any queue may have. */
	onReady: () => void;
	/** For a server that cannot notify: finds the queues that have work. */
	poll: () => Promise<void>;
	signal: AbortSignal;
}

/** Listens on a connection of its own, and settles when that is lost or the signal aborts. */
export type Listen = (listening: Listening) => Promise<void>;

/**
 * Tells triggers that their queues have changed, over one connection that is open while any
 * listens. A notification can be missed, so the queues are polled as well.
 */
export function notificationsFrom(listen: Listen, busy: BusyQueues): Subscriptions {
	return new Subscriptions(async (subscriptions, signal) => {
		const onQueue = (queue: string): void => subscriptions.tell([queue]);
		// Notifications may have been missed while there was no connection.
		const onReady = (): void => subscriptions.tell(subscriptions.queues);
		const poll = async (): Promise<void> => await busy.poll(subscriptions);
		while (!signal.aborted) {
			await listen({ onQueue, onReady, poll, signal }).catch(() => undefined);
			await rest(RECONNECT_MS, signal);
		}
	});
}
