import type { Reason } from './claims/store';

/** How an execution ended, or that it was suspended by a long Wait. */
export type Ending =
	/** `partial` is the editor's "Execute step", which succeeds without running what follows. */
	| { kind: 'success'; partial: boolean }
	| { kind: 'waiting'; forMs: number }
	| { kind: 'unfinished'; reason: Reason; message: string };

export interface LeaseTerms {
	leaseMs: number;
	longestWaitMs: number;
	graceMs: number;
}

/** How long a lease must last for an execution that has suspended. */
export function parkedLeaseMs(ending: Ending, { longestWaitMs, graceMs }: LeaseTerms): number {
	return Math.min(ending.kind === 'waiting' ? ending.forMs : 0, longestWaitMs) + graceMs;
}
