import type { Reason } from './claims/store';

/** How an execution ended, or that a long Wait suspended it on that n8n instance. */
export type Ending =
	/** `partial` is the editor's "Execute step", which succeeds without running what follows. */
	{ kind: 'success'; partial: boolean } | { kind: 'waiting'; instance: string } | Unfinished;

export interface Unfinished {
	kind: 'unfinished';
	reason: Reason;
	message: string;
}

/** How the message of an attempt begins when a node failed. */
export function failureOf(nodeName: string, httpStatus?: string): string {
	return `"${nodeName}" failed${httpStatus ? ` with HTTP ${httpStatus}` : ''}`;
}

/** Reads back what `failureOf` wrote. */
export function failureIn(message = ''): { text: string; nodeName: string } | undefined {
	const [text, nodeName] = /^"(.+?)" failed(?: with HTTP \d{3})?(?=: )/.exec(message) ?? [];
	return text === undefined ? undefined : { text, nodeName };
}

export interface LeasePolicy {
	leaseMs: number;
	/** Absent if a Wait may last for as long as it does. */
	longestWaitMs?: number;
	graceMs: number;
}

const CENTURY_MS = 100 * 365 * 86_400_000;

/**
 * How long a lease lasts for an execution that has suspended. It cannot go by this Wait's length,
 * since another Wait may follow with none of our nodes in between.
 */
export function suspendedLeaseMs({ longestWaitMs, graceMs }: LeasePolicy): number {
	return longestWaitMs === undefined ? CENTURY_MS : longestWaitMs + graceMs;
}
