// Keeps searches from slowing the queues down. All searches of a process in one store share one allowance.

import { setTimeout as sleep } from 'node:timers/promises';

/** Of the time, searches work for this part and rest for the remainder. */
const SHARE = 0.06;
/** After a quiet while they work this long without a rest, so that a small queue is searched at once. */
const BURST_MS = 300;
/** A step that took longer was waiting, not working. */
const LONGEST_STEP_MS = 200;

const paces = new WeakMap<object, SearchPace>();

export class SearchPace {
	private restUntil = -Infinity;

	static of(store: object): SearchPace {
		if (!paces.has(store)) paces.set(store, new SearchPace());
		return paces.get(store)!;
	}

	/** Notes a step that began at that time and has just ended. */
	charge(startedAt: number): void {
		const workedMs = Math.min(performance.now() - startedAt, LONGEST_STEP_MS);
		this.restUntil = Math.max(this.restUntil, startedAt - BURST_MS / SHARE) + workedMs / SHARE;
	}

	async rest(): Promise<void> {
		const restMs = this.restUntil - performance.now();
		if (restMs > 0) await sleep(restMs);
	}
}
