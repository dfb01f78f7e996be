// What operators see of a queue, and do to it.

import type { Progress } from './progress';
import type { Job } from './store';

export interface Counts {
	waiting: number;
	delayed: number;
	running: number;
	suspended: number;
	dead: number;
	paused: boolean;
	heldUntil?: number;
	/** The tenants that are held until a time, or paused. Absent if there are none. */
	heldTenants?: Array<{ name: string; until?: number }>;
	/** How many of the waiting jobs are still rows of the outbox. Absent if there are none. */
	inOutbox?: number;
	/** How many are still requests in an inbox, and when the first of those came. Absent if there are none. */
	inInbox?: number;
	inboxSince?: number;
	/** When the longest-waiting job that could start came due, and when the first dead one died. */
	waitingSince?: number;
	deadSince?: number;
}

/** What stands still although it is not ready. The counts are among the first 500 blocked and delayed jobs. */
export interface Stuck<Found = Job> {
	/** When the longest-waiting job that is behind another of its group came due. */
	blockedSince?: number;
	/** Those whose first job is dead, delayed or suspended. The rest is of the one whose jobs have been due longest. */
	groups?: { count: number; job: Found; behind: number; since: number };
	/** The delayed jobs whose last attempt has failed, and the one with the most attempts. */
	failing?: { count: number; job: Found };
}

/** A job by its ID, by the digest of its event ID, or as the newest in the group of that digest, dead ones last.
 * Without a tenant, an event ID is that of the first tenant to use it. */
export type JobQuery = { id: number } | { event: string; tenant?: string } | { group: string };

/** An ID without a job is one that has finished, or has been replaced or removed. */
export interface Match {
	id?: number;
	job?: Job;
}

/** Something that a queue's store turned out to have lost. */
export interface Loss {
	kind: 'jobs' | 'payloads' | 'indexes' | 'runs' | 'settings';
	count: number;
	/** When the first of them was noticed. */
	at: number;
}

export interface RepairedPage {
	/** '0' after the last page. */
	cursor: string;
	repaired: number;
	/** The queue's latest losses, whoever noticed them. */
	losses: Loss[];
}

/** Each method is atomic and gives the same answer when sent twice. */
export interface QueueAdmin {
	find(queue: string, queries: JobQuery[], withPayloads: boolean): Promise<Match[]>;
	/** Gives jobs up in any state; a running one when its attempt ends. Returns those that were there. */
	cancel(queue: string, ids: number[]): Promise<Set<number>>;
	/** Gives dead jobs all their attempts again, from their checkpoints or not. Returns those that were dead. */
	redrive(queue: string, ids: number[], startOver?: boolean): Promise<Set<number>>;
	/** Returns false, and changes nothing, unless the job is dead and its progress is still as it was read. */
	replaceProgress(queue: string, job: Job, progress: Progress): Promise<boolean>;
	/** Deletes jobs that are not running, or only dead ones. Returns those that it deleted. */
	discard(queue: string, ids: number[], onlyDead: boolean): Promise<Set<number>>;
	/** Deletes all that is kept of jobs in any state, finished ones too. Returns those that were there. */
	erase(queue: string, ids: number[]): Promise<Set<number>>;
	/** Makes jobs due now. Returns those that were due later. */
	promote(queue: string, ids: number[]): Promise<Set<number>>;
	/** Takes and returns digests of event IDs: those that were remembered. */
	forgetEvents(queue: string, events: string[], tenant?: string): Promise<Set<string>>;
	/** Clears a test queue of the jobs that are that old and not running. */
	dropStale(queue: string, ageMs: number): Promise<void>;
	count(queue: string): Promise<Counts>;
	findStuck(queue: string): Promise<Stuck>;
	/** Puts a page of jobs back into the indexes that lack them, and with `mayAdvance` restarts their groups. */
	repair(queue: string, cursor: string, mayAdvance: boolean): Promise<RepairedPage>;
	/** The whole queue, or one tenant. Either stays as it is when the other changes. */
	setPaused(queue: string, paused: boolean, tenant?: string): Promise<void>;
}
