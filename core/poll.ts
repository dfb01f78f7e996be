import { setTimeout as sleep } from 'node:timers/promises';

const FIRST_PAUSE_MS = 10;
const LONGEST_PAUSE_MS = 250;

/** Waits, unless the signal aborts first. Says whether it has waited the whole time. */
export async function rest(ms: number, signal: AbortSignal): Promise<boolean> {
	return await sleep(ms, true, { signal }).catch(() => false);
}

/** Asks until the answer is yes, pausing before each question. Rejects once the signal aborts. */
export async function pollUntil(ask: () => Promise<boolean>, signal?: AbortSignal): Promise<void> {
	let pauseMs = FIRST_PAUSE_MS;
	do {
		// Jitter keeps callers that arrived together from colliding again.
		await sleep(pauseMs * (0.5 + Math.random() / 2), undefined, { signal });
		pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS);
	} while (!(await ask()));
}

/**
 * Asks until none of the entries is pending. While one is, it asks for that one alone, so that a long
 * wait for a large batch costs the store no more than a wait for one entry.
 */
export async function pollWhilePending<Entry>(
	entries: Entry[],
	pendingOf: (asked: Entry[]) => Promise<Entry[]>,
	signal?: AbortSignal,
): Promise<void> {
	let pending = entries;
	await pollUntil(async () => {
		// The last, because a batch is usually finished in order.
		if (entries.length > 1 && (await pendingOf(pending.slice(-1))).length > 0) return false;
		pending = await pendingOf(entries);
		return pending.length === 0;
	}, signal);
}

/** Does some work, then pauses: for longer after long work, so that a loop is idle three quarters of the time. */
export async function paced<T>(
	work: () => Promise<T>,
	pauseMs: number,
	signal?: AbortSignal,
): Promise<T> {
	const startedAt = performance.now();
	const result = await work();
	const restMs = Math.max(pauseMs, 3 * (performance.now() - startedAt));
	await sleep(restMs, undefined, { signal, ref: false }).catch(() => undefined);
	return result;
}
