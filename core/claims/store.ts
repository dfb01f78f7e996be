import type { Payload } from '../payloads';

export const REASONS = [
	'failed',
	'stopped',
	'timed_out',
	'crashed',
	'wait_expired',
	'not_completed',
	'unknown_outcome',
] as const;

/** Why an attempt ended without finishing its claim. */
export type Reason = (typeof REASONS)[number];

/** The execution behind an attempt. */
export interface Holder {
	executionId: string;
	workflowId: string;
}

export interface Interruption {
	reason: Reason;
	holder: Holder;
	at: number;
}

/** A key's record as it stands now. Times are milliseconds on the store's clock. */
export interface ClaimRecord {
	state: 'running' | 'interrupted' | 'done';
	token: string;
	attempt: number;
	duplicates: number;
	holder: Holder;
	claimedAt: number;
	fingerprint?: string;
	/** That of its last attempt, until it is done. */
	lease?: string;
	/** While running: when its lease was last renewed, and whether it sits in a long Wait. */
	aliveAt?: number;
	suspended?: boolean;
	/** The unfinished attempt that nobody has resolved. It stays while a later one runs. */
	interruption?: Interruption;
	/** Kept until it is done, and not given by `claim`. */
	key?: string;
	input?: Payload;
	finishedAt?: number;
	expiresAt?: number;
	result?: Payload;
}

/** A key's digest, and the token of the attempt that claimed it. */
export interface Ticket {
	digest: string;
	token: string;
}

export interface KeyToClaim {
	digest: string;
	text: string;
	input?: Payload;
	fingerprint?: string;
}

/** One lease covers all that an execution holds in a scope, so renewing is one write. */
export interface Lease {
	lease: string;
	leaseMs: number;
}

export interface ClaimRequest extends Lease {
	keys: KeyToClaim[];
	token: string;
	holder: Holder;
	/** An interrupted claim is taken over if it has one of these reasons and the same content. */
	takeOver: readonly Reason[];
	/** How long a done key is remembered; for ever if absent. */
	keepMs?: number;
	/** Whether finding a done key starts its `keepMs` again. */
	extendOnSight: boolean;
	/** False when asking again about keys that this caller has already been counted for. */
	countDuplicates: boolean;
	/** Whether a lapsed claim vanishes instead of becoming interrupted. */
	ephemeral: boolean;
}

export interface Found {
	now: number;
	/** By digest. */
	records: Map<string, ClaimRecord>;
}

export interface CompleteRequest {
	tickets: Array<Ticket & { result?: Payload }>;
	holder: Holder;
	/** For a key without a claim. One with a claim is remembered as that was told. */
	keepMs?: number;
	/** Leaves a key alone that has another token or no record, as if another attempt had finished it. */
	onlyOwn?: boolean;
}

export interface ConfirmRequest extends Lease {
	tickets: Ticket[];
	suspended: boolean;
	/** Hands the claims to another execution, even if they are interrupted by now. */
	transferTo?: { token: string; holder: Holder; isNewAttempt?: boolean };
}

/**
 * Each method is atomic for a key, and gives the same answer when sent twice. `scope` is a scope's
 * ID. A set that comes back holds digests.
 */
export interface ClaimStore {
	/** Claims keys. Returns the records of all but those that were simply new. */
	claim(scope: string, request: ClaimRequest): Promise<Found>;
	/** The time on the store's clock. */
	now(): Promise<number>;
	/** Reads records and changes nothing. */
	inspect(scope: string, digests: string[]): Promise<Found>;
	renew(scope: string, lease: Lease): Promise<void>;
	/** Extends the claims that are still held, and returns the rest. */
	confirm(scope: string, request: ConfirmRequest): Promise<Set<string>>;
	/** Marks keys done, whoever holds them. Returns those that another attempt finished first. */
	complete(scope: string, request: CompleteRequest): Promise<Set<string>>;
	/**
	 * Frees keys for other content. A done record moves to the digest `movesTo`, where it is kept for `keepMs`
	 * at most, and an interrupted one is deleted.
	 */
	supersede(
		scope: string,
		tickets: Array<Ticket & { movesTo: string }>,
		keepMs?: number,
	): Promise<void>;
	/** Gives done records another fingerprint, and a new token, so that whoever has read one reads it again. */
	revise(
		scope: string,
		tickets: Array<Ticket & { fingerprint: string }>,
		token: string,
	): Promise<void>;
	/** Ends running claims as interrupted. */
	interrupt(scope: string, tickets: Ticket[], reason: Reason): Promise<void>;
	/** Undoes running claims: a new key is free again, one taken over is interrupted as before. */
	withdraw(scope: string, tickets: Ticket[]): Promise<void>;
	/** Deletes unfinished claims. Returns the keys that still have a record. */
	release(scope: string, tickets: Ticket[]): Promise<Set<string>>;
	/** Deletes records in any state. Returns the keys that still have a record. */
	forget(scope: string, tickets: Ticket[]): Promise<Set<string>>;
}
