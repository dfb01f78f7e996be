// What a store knows of jobs besides what running them needs.

import type { JobQuery, Match } from './admin';
import type { Job } from './store';

export const FINISHED = ['done', 'cancelled', 'deleted', 'replaced'] as const;

export interface HistoryLimits {
	/** 0 keeps no history. */
	keepMs: number;
	mostJobs: number;
	mostBytes: number;
	withPayloads: boolean;
}

/** `last finished` is `finished` from its end. */
export type JobList =
	'blocked' | 'delayed' | 'ready' | 'running' | 'dead' | 'finished' | 'last finished';

export interface ListRequest {
	list: JobList;
	/** As the page before gave it. */
	after?: string;
	/** What the JSON of a job's labels must contain, once its ASCII letters are in lower case. */
	text: string;
	/**
	 * Makes it a search, which only reads. Its labels or its item must contain one of these too, in the same way.
	 * A payload from an earlier release always passes.
	 */
	spellings?: string[];
	/** Bounds on when a job died or finished, both included. The other lists ignore them. */
	from?: number;
	until?: number;
	limit: number;
	withPayloads: boolean;
}

/** A page may be short, or empty, before the list ends. */
export interface JobPage {
	jobs: Job[];
	next?: string;
	/** How many jobs were read to find those. */
	looked: number;
}

export const COUNTERS = ['accepted', 'duplicate', 'done', 'retried', 'dead'] as const;

export type Counter = (typeof COUNTERS)[number];

/** Both are part of the stored format. */
export const BUCKET_MS = 300_000;
export const BOUNDS_MS = [100, 500, 1000, 5000, 30_000, 120_000, 600_000, 3_600_000];

export interface Histogram {
	/** For each of `BOUNDS_MS` those up to it and above the one before, and then the rest. */
	counts: number[];
	sumMs: number;
}

export interface Counters {
	totals: Record<Counter, number>;
	/** From when a job is due until it starts, and from then until its attempt ends. */
	wait: Histogram;
	run: Histogram;
	buckets: Array<{ at: number; name: Counter; count: number }>;
	/** How many finished jobs there are. */
	kept: number;
	limits?: HistoryLimits;
}

export interface JobHistory {
	/** Sets a queue's limits, if any are given, and deletes some of what passes them. Returns whether there may be more. */
	keep(queue: string, limits?: HistoryLimits): Promise<boolean>;
	/** Finds finished jobs too. An event ID leads past a replaced job to the one that stands for it. */
	find(queue: string, queries: JobQuery[], withPayloads: boolean): Promise<Match[]>;
	list(queue: string, request: ListRequest): Promise<JobPage>;
	/** With `since`, the buckets from that time on too. */
	counters(queue: string, since?: number): Promise<Counters>;
}
