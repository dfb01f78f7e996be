// A job as it is handed to a store, and what the store makes of it.

import type { Payload } from '../payloads';
import type { Version } from '../version';

/**
 * How a new job is merged with the jobs of its group:
 * - `append`: waits behind the jobs there.
 * - `untilFinished`, `untilStarted`: is dropped if a job there has not got that far.
 * - `replace`: takes the place of a job that came by the same rule and is not running.
 * - `collect`: joins a job that came by the same rule and has not started.
 * - `replay`: like `append`, but no later job is dropped for it, since its payload is an old one.
 */
export type GroupRule =
	'append' | 'untilFinished' | 'untilStarted' | 'replace' | 'collect' | 'replay';

/** A job's event ID and group as the user gave them. */
export interface JobLabels {
	key: string;
	group?: string;
	/** Set if it was to have a group, and its event gave none. */
	lacksGroup?: true;
	eventId?: string;
	/** Of a webhook's event, as "Event Types" would name it. */
	eventType?: string;
	tenant?: string;
	version?: string;
	/** Whether what its execution gives is kept with it. */
	keepsResult?: boolean;
	/** Whether its provider key is made of its event ID. */
	keyedByEvent?: true;
	/** The ID of the finished job that it repeats on purpose. */
	replayOf?: number;
	/** Which of its digests were made without letter case. */
	caseless?: Array<'event' | 'group'>;
}

export interface NewJob {
	/** The digests of its event ID and its group. */
	event?: string;
	group?: string;
	/**
	 * The digests of other IDs under which its event may have come. They are remembered too, and it is a duplicate
	 * if one is known, unless its own has been forgotten on purpose. It is stored in a step of its own.
	 */
	sameAs?: string[];
	/** For a job with a tenant and a group: the digest that the group would have without the tenant. */
	plainGroup?: string;
	labels: JobLabels;
	payload: Payload;
	/** What it counts against the size limit of a job. */
	bytes: number;
	/** Higher runs first. */
	priority: number;
	delayMs: number;
	/** It does not start before this time. Another time under a known event ID moves a job that has not started. */
	runAt?: number;
	/** It is stale if its group has accepted a newer one. */
	version?: Version;
	/** The ID of the job that it repeats. It is stale if its group has a later one in line. */
	replays?: number;
	/** Why it cannot run. Such a job is stored as dead, and has no group. */
	fault?: string;
}

export interface EnqueueRequest {
	/** A request with the same token and jobs gets the same reply and stores nothing more. */
	token: string;
	jobs: NewJob[];
	rule: GroupRule;
	/** How long an event ID or a version is remembered after the job's `runAt`; for ever if absent. */
	keepMs?: number;
	/** Counts `keepMs` from now instead, since a test queue keeps no job until then. */
	isTest?: boolean;
	/** Whether a job that dies keeps its group waiting. */
	blocksGroup: boolean;
	/** Stores them even if Redis is at its memory limit, which an alert must be able to report. */
	evenWhenFull?: boolean;
	/** Stores them in one step, however large they are. More than `MAX_JOBS_AT_ONCE` take several steps. */
	allOrNone?: boolean;
	/** For a request with one job: the further event IDs that it stands for. If any is known, nothing is stored. */
	moreEvents?: string[];
	debounce?: { quietMs: number; maxWaitMs: number; maxCount: number };
}

/** `jobId` is the new job, or the one that it was merged into or dropped for. */
export interface EnqueueResult {
	outcome: 'added' | 'replaced' | 'collected' | 'moved' | 'seen' | 'pending' | 'stale';
	jobId: number;
	/** With `moreEvents`: the places of the known ones, where the job's own event ID has 0. */
	known?: number[];
}
