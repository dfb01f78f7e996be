// What each operation takes and gives. Both stores have a file of its name, in sql/ and in lua/,
// except for those of the outbox, which only Postgres has.

import type { ClaimRequest, Lease, Reason } from '../core/claims/store';
import type { Cursor, ListQuery, ClaimCounts } from '../core/claims/unfinished';
import type { StoredRequest } from '../core/intake/inbox';
import type { Counts, Loss, Stuck } from '../core/jobs/admin';
import type { HistoryLimits, ListRequest } from '../core/jobs/history';
import type { CheckpointReply, CheckpointWrite } from '../core/jobs/progress';
import type { EnqueueRequest, NewJob, EnqueueResult } from '../core/jobs/newJob';
import type {
	Limits,
	SurveyResult,
	ExtendRequest,
	JobLease,
	JobRef,
	Outcome,
	TakeRequest,
	Waiting,
} from '../core/jobs/store';
import type { OutboxRow, RowAddress } from '../core/outbox';
import type { RequestCounts, RequestTally } from '../core/senders/requestCounts';
import type { List, WireJob, WireRecord } from './wire';

interface Call<Request, Reply = null> {
	request: Request;
	reply: Reply;
}

/** One key of a request. Each operation reads the fields that it needs. */
export interface WireKey {
	digest: string;
	token?: string;
	/** The key's text, as JSON. */
	key?: string;
	input?: string;
	fingerprint?: string;
	result?: string;
	movesTo?: string;
}

export interface FoundRecords {
	now: number;
	records: Record<string, WireRecord>;
}

interface Transfer {
	newToken?: string;
	newHolder?: string;
	isNewAttempt?: boolean;
}

/** The operations on a list of keys, by what they take besides the keys. */
export interface KeyOperations {
	claim: Call<Omit<ClaimRequest, 'keys' | 'holder'> & { holder: string }, FoundRecords>;
	inspect: Call<object, FoundRecords>;
	confirm: Call<Lease & Transfer & { suspended: boolean }, List<string>>;
	complete: Call<{ holder: string; keepMs?: number; onlyOwn?: boolean }, List<string>>;
	supersede: Call<{ keepMs?: number }>;
	revise: Call<{ newToken: string }>;
	interrupt: Call<{ reason: Reason }>;
	withdraw: Call<object>;
	assign_claims: Call<{ tenant: string }>;
	remove: Call<{ evenIfDone: boolean }, List<string>>;
}

/** What every queue operation is sent. */
export interface QueueCommon {
	/** Lets an operation recognise that it has been sent before. */
	receipt: string;
	/** A random number, since Lua has no randomness to trust. */
	jitter: number;
	maxJobBytes: number;
}

export interface WireEvent {
	event?: string;
	/** Takes the place of `event` if another tenant has that. */
	ownEvent?: string;
	tenant?: string;
	/** The piece of a job's labels that names this tenant. */
	tenantLabel?: string;
}

export type WireNewJob = Omit<NewJob, 'labels' | 'plainGroup'> &
	WireEvent & {
		labels: string;
		/** Is remembered if `ownEvent` is used. */
		sharedEvent?: string;
		versionDigest?: string;
		/** A digest that finds it like an event ID, and marks no duplicate. */
		alias?: string;
		/** Its group's digest in formats without turns. It joins that while the last job there has `tenantLabel`. */
		formerGroup?: string;
	};

export type WireEnqueue<Extra = object> = Omit<
	EnqueueRequest,
	'token' | 'jobs' | 'allOrNone' | 'moreEvents'
> & {
	moreEvents?: WireEvent[];
	receipt?: string;
	jobs: Array<WireNewJob & Extra>;
};

/** A tenant's digest, and its name as JSON text. */
export interface WireTenant {
	id: string;
	name: string;
}

export type WireSettlement = JobRef & { outcome: Outcome['outcome']; holdsTenant?: WireTenant };

/** The operations on a queue, by what they take besides `QueueCommon`. */
export interface QueueOperations {
	enqueue: Call<
		WireEnqueue & { fromInbox?: { route: string; ids: string[] } },
		{ base: number; others: Record<number, EnqueueResult>; isGone?: true }
	>;
	move_outbox: Call<WireEnqueue<{ row: RowAddress }>>;
	survey: Call<
		Limits & { most: number; wakeUps: string[] },
		Omit<SurveyResult, 'answered'> & { answered: List<string> }
	>;
	take: Call<
		Omit<TakeRequest, 'holder'> & { holder: string },
		{ startedAt: number; jobs: List<WireJob> }
	>;
	extend: Call<ExtendRequest, List<number>>;
	settle: Call<JobLease & { settlements: WireSettlement[] }, List<number>>;
	checkpoint: Call<
		JobLease & Omit<CheckpointWrite, 'progress'> & { progress: string },
		CheckpointReply
	>;
	replace_progress: Call<{ id: number; before: string; progress: string }, boolean>;
	read_checkpoint: Call<{ id: number }, List<string>>;
	list_suspended: Call<
		{ after: string; limit: number },
		List<JobLease & { instance?: string; jobs: List<WireJob> }>
	>;
	find: Call<
		{
			queries: Array<{ id: number } | WireEvent | { group: string }>;
			withPayloads: boolean;
			withHistory: boolean;
		},
		List<{ id?: number; job?: WireJob }>
	>;
	redrive: Call<{ ids: number[]; startOver?: boolean }, List<number>>;
	cancel: Call<{ ids: number[] }, List<number>>;
	discard: Call<{ ids: number[]; onlyDead?: boolean }, List<number>>;
	erase: Call<{ ids: number[] }, List<number>>;
	list_waiting: Call<{ most: number }, List<Omit<Waiting, 'ids'> & { ids: List<number> }>>;
	promote: Call<{ ids: number[] }, List<number>>;
	forget_events: Call<{ events: WireEvent[] }, List<string>>;
	keep_history: Call<{ limits?: HistoryLimits }, boolean>;
	list_jobs: Call<ListRequest, { jobs: List<WireJob | null>; next?: string; looked: number }>;
	read_counters: Call<
		{ since?: number },
		Record<'totals' | 'buckets', Record<string, number>> & {
			kept: number;
			limits?: HistoryLimits;
		}
	>;
	drop_stale: Call<{ ageMs: number }>;
	count: Call<
		object,
		Omit<Counts, 'heldTenants'> & { heldTenants: List<{ name: string; until?: number }> }
	>;
	find_stuck: Call<{ most: number }, Stuck<WireJob>>;
	pause: Call<{ paused: boolean; tenant?: WireTenant }>;
	repair: Call<
		{ cursor: string; mayAdvance: boolean },
		{ cursor: string; repaired: number; losses: List<Loss> }
	>;
}

type Adding<Calls extends Record<keyof Calls, Call<object, unknown>>, Extra> = {
	[Name in keyof Calls]: Call<Calls[Name]['request'] & Extra, Calls[Name]['reply']>;
};

export interface Operations
	extends Adding<KeyOperations, { keys: WireKey[] }>, Adding<QueueOperations, QueueCommon> {
	renew: Call<Lease>;
	renew_lease: Call<JobLease & { leaseMs: number }, boolean>;
	notice: Call<{ most: number }, boolean>;
	list_claims: Call<ListQuery, List<Cursor & { key: string; record: WireRecord }>>;
	count_claims: Call<{ olderThanMs: number }, ClaimCounts>;
	erase_claims: Call<
		{ tenant: string; forgets: boolean; token: string; most: number },
		List<string>
	>;
	add_name: Call<{ id: string; entry: string; ifAbsent?: boolean }>;
	swap_name: Call<{ id: string; before?: string; entry?: string }, List<string>>;
	add_requests: Call<RequestTally & { receipt: string }>;
	count_requests: Call<object, RequestCounts | null>;
	list_names: Call<{ id?: string }, List<string>>;
	find_busy: Call<{ queues: string[] }, List<string>>;
	add_to_inbox: Call<{ route: string; contents: string[]; receipt: string }>;
	read_inbox: Call<{ route: string; limit: number; mostBytes: number }, List<StoredRequest>>;
	erase_inbox: Call<{ until: number; most: number }, boolean>;
	read_outbox: Call<
		{ names: string[]; limit: number; mostBytes: number },
		{ names: string[]; rows: OutboxRow[] }
	>;
	erase_outbox: Call<{ names: string[]; tenants: string[] }, string[]>;
	count_outbox: Call<{ names: string[] }, { count: number; since?: number }>;
}

export type OperationName = keyof Operations;

/** Sends one operation for the scope or queue with that ID. */
export interface Transport {
	run<Name extends OperationName>(
		name: Name,
		scope: string,
		request: Operations[Name]['request'],
	): Promise<Operations[Name]['reply']>;
}
