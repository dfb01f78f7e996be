import type { Holder } from '../core/claims/store';

// A pair rather than an object, because every remembered key carries one.
export function encodeHolder(holder: Holder): string {
	return JSON.stringify([holder.workflowId, holder.executionId]);
}

export function decodeHolder(text: string): Holder {
	const [workflowId, executionId] = JSON.parse(text) as string[];
	return { executionId, workflowId };
}

/** A list from a reply. Lua cannot tell an empty list from an empty object, and sends the latter. */
export function listOf<T>(reply: unknown): T[] {
	return Array.isArray(reply) ? (reply as T[]) : [];
}
