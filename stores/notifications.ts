import { setTimeout as sleep } from 'node:timers/promises';

const RECONNECT_MS = 1000;

export interface Listening {
	/** Called with a queue's ID when it has changed. */
	onQueue: (queue: string) => void;
	/** Called when any queue may have. */
	onReady: () => void;
	signal: AbortSignal;
}

/** Listens on a connection of its own, and settles when that is lost or the signal aborts. */
export type Listen = (listening: Listening) => Promise<void>;

/**
 * Tells triggers that their queues have changed, over one connection that is open while any
 * listens. An notification can be missed, so they poll as well, and that is where faults are reported.
 */
export class Notifications {
	private readonly listeners = new Map<() => void, string>();
	private listening?: AbortController;

	constructor(private readonly listen: Listen) {}

	/** Returns a function that unsubscribes. */
	subscribe(queue: string, listener: () => void): () => void {
		this.listeners.set(listener, queue);
		if (!this.listening) void this.keepListening((this.listening = new AbortController()).signal);
		return () => {
			this.listeners.delete(listener);
			if (this.listeners.size > 0) return;
			this.listening?.abort();
			this.listening = undefined;
		};
	}

	private async keepListening(signal: AbortSignal): Promise<void> {
		const tell = (changed?: string): void => {
			for (const [listener, queue] of this.listeners) if (queue === (changed ?? queue)) listener();
		};
		while (!signal.aborted) {
			// Every listener is called on connecting, because notifications may have been missed.
			await this.listen({ onQueue: tell, onReady: tell, signal }).catch(() => undefined);
			await sleep(RECONNECT_MS, undefined, { signal }).catch(() => undefined);
		}
	}
}
