// Anybody can send requests without end, so what they put into the log is bounded.

import { LRUCache } from 'lru-cache';

const saidLately = new LRUCache<string, true>({ max: 10_000, ttl: 60_000 });

export function log(message: string): void {
	console.log(`${new Date().toISOString()} ${message}`);
}

/** Logs one message of a kind a minute. */
export function logSparingly(kind: string, message: () => string): void {
	if (saidLately.has(kind)) return;
	saidLately.set(kind, true);
	log(message());
}
