import type { Holder, Reason } from '../claims/store';
import type { Payload } from '../payloads';
import type { EnqueueRequest, EnqueueResult, JobLabels } from './newJob';
import type { CheckpointReply, CheckpointWrite, Progress } from './progress';

/**
 * Why an attempt did not finish a job. `rejected` is a Fail node, `unresolved` a Guard's interrupted
 * claim, and `partly_done` a call that wrote and then failed, or a Guard that an earlier attempt got
 * past before it stopped. `refused` is a call that would fail the same way each time. `lost`
 * is a job of which the store has lost a part. `workflow_changed` is a checkpoint that no longer
 * fits, and `checkpoint_failed` one that could not be written or restored. `invalid_event` is a webhook
 * event, or a row of the outbox, that was dead on arrival. `gave_up` is a Retry Later past its limit.
 */
export type JobReason =
	| Reason
	| 'rejected'
	| 'gave_up'
	| 'refused'
	| 'unresolved'
	| 'partly_done'
	| 'lost'
	| 'workflow_changed'
	| 'checkpoint_failed'
	| 'invalid_event';

export type FinishedState = 'done' | 'cancelled' | 'deleted' | 'replaced';

export interface Attempt {
	/** Absent for an attempt that a release without history started. */
	startedAt?: number;
	endedAt?: number;
	holder: Holder;
	/** `postponed` is Retry Later, or a fault of the store. */
	outcome: 'running' | 'postponed' | 'failed' | FinishedState;
	reason?: JobReason;
	message?: string;
}

/** What has happened to a job. */
export interface Timeline {
	/** The digest of its group. */
	group?: string;
	/** Set while the later jobs of its group wait for it. */
	holdsGroup?: true;
	/** The latest, oldest first. */
	attempts: Attempt[];
	duplicates: number;
	/** The latest events that it stands for besides its own. */
	merged: JobLabels[];
	/** Set on a job that has been given up while its execution is at work. */
	ending?: 'cancelled' | 'erased';
	finishedAt?: number;
	/** The ID of the job that replaced it. */
	successor?: number;
	lacksPayload: boolean;
	/** What its execution gave, if its labels ask for that. It is kept and read like its payload. */
	result?: Payload;
}

/** Times are milliseconds on the store's clock. */
export interface Job {
	id: number;
	/** `blocked` is behind another job of its group. The finished states are only in the history. */
	state: 'blocked' | 'delayed' | 'ready' | 'running' | 'suspended' | 'dead' | FinishedState;
	labels: JobLabels;
	priority: number;
	attempts: number;
	/** How many more a fault of the store has ended. A redrive clears both. */
	storeFaults?: number;
	/** How often Retry Later has put it back, and when it first did. A redrive clears these too. */
	postponements?: number;
	postponedSince?: number;
	/** Whether its payloads are given as a list, even if there is one. */
	collects: boolean;
	/** Whether a newer job of its group takes its place. */
	isReplaceable: boolean;
	/** Empty if they were not asked for. */
	payloads: Payload[];
	enqueuedAt: number;
	dueAt: number;
	diedAt?: number;
	/** How the last attempt ended. */
	reason?: JobReason;
	message?: string;
	/** The latest executions that took it, oldest first. */
	executions: Holder[];
	/** How many parts its checkpoint has; 0 if it has none. */
	checkpointParts: number;
	progress?: Progress;
	/** Absent from the jobs that an execution takes. */
	timeline?: Timeline;
}

export interface Rate {
	starts: number;
	windowMs: number;
}

/** Counted in the store, so they hold across processes. */
export interface Limits {
	/** Executions that hold jobs at one time. */
	concurrency: number;
	batchSize: number;
	rate?: Rate;
	/** Jobs of one tenant that run at one time. Jobs without a tenant have neither of these limits. */
	tenantConcurrency?: number;
	tenantRate?: Rate;
}

export interface RetryPolicy {
	maxAttempts: number;
	backoffMs: number;
	maxBackoffMs: number;
	retryCrashed: boolean;
	/** Whether attempts write checkpoints. */
	resumes?: boolean;
}

/** One execution's lease on the jobs that it took. The token equals the ID until a Wait replaces it. */
export interface JobLease {
	leaseId: string;
	token: string;
}

export interface TakeRequest extends Limits {
	leaseId: string;
	holder: Holder;
	leaseMs: number;
	policy: RetryPolicy;
	/** The wake-up that this answers. */
	wakeUp?: string;
	/** Makes that new job due, and takes it if it may start now. It takes no other. */
	jobId?: number;
}

export interface Taken {
	startedAt: number;
	jobs: Job[];
}

export interface ExtendRequest extends JobLease {
	leaseMs: number;
	/** Frees the lease's concurrency slot. If the lease lapses after that, its jobs go dead. */
	suspended: boolean;
	/** The n8n instance that the execution waits on. */
	instance?: string;
	/** A new token, for an execution that resumes. */
	newToken?: string;
}

/** Includes the time, because a store that has lost writes can give an ID out twice. */
export type JobRef = Pick<Job, 'id' | 'enqueuedAt'>;

export type Outcome =
	| { outcome: 'done'; result?: Payload }
	| {
			outcome: 'failed' | 'dead';
			reason: JobReason;
			message: string;
			/** Shortens the pause before the next attempt. */
			maxBackoffMs?: number;
			/** Has a dead job keep its group waiting. */
			keepsPlace?: true;
	  }
	| {
			outcome: 'later';
			delayMs: number;
			holdsQueue: boolean;
			holdsTenant?: string;
			isStoreFault?: true;
			/** Set by Retry Later. */
			isCounted?: true;
			/** The destination that it waits for. The delay is then only the longest that it does. */
			waitsFor?: string;
			/** Puts it behind the jobs that have not, since it may be a job that always fails. */
			hasFailedThere?: boolean;
			message?: string;
	  };

export type Settlement = JobRef & Outcome;

/** A lease whose execution is suspended in a Wait. */
export interface SuspendedLease extends JobLease {
	instance?: string;
	jobs: Job[];
}

export interface SurveyResult {
	/** How many jobs could start now, and in how many more executions. */
	startable: number;
	freeSlots: number;
	/** When that may change without anyone calling. */
	changesInMs?: number;
	/** Those of the given wake-ups that have reached a worker. */
	answered: string[];
	/** Whether any job waits for a destination. */
	hasWaiting?: boolean;
	/** When the latest of the dead jobs died. */
	lastDiedAt?: number;
}

/** The jobs of a queue that wait for one destination. */
export interface Waiting {
	destination: string;
	count: number;
	/** The next in turn. */
	ids: number[];
}

/** Each method is atomic and gives the same answer when sent twice. `queue` is a queue's ID. */
export interface JobStore {
	enqueue(queue: string, request: EnqueueRequest): Promise<EnqueueResult[]>;
	/** Notices lapsed leases and due jobs, and says what a `take` would find. */
	survey(queue: string, limits: Limits, wakeUps: string[]): Promise<SurveyResult>;
	take(queue: string, request: TakeRequest): Promise<Taken>;
	/** Extends a lease in one write. Returns false if the lease has ended or has another token. */
	renew(queue: string, lease: JobLease, leaseMs: number): Promise<boolean>;
	/** Changes a lease, and returns the jobs that it still covers. */
	extend(queue: string, request: ExtendRequest): Promise<Set<number>>;
	/** Ends attempts, and returns the jobs that the lease no longer covered. `done` is recorded for those too. */
	settle(queue: string, lease: JobLease, settlements: Settlement[]): Promise<Set<number>>;
	/** Writes nothing unless the lease still covers the job. */
	checkpoint(queue: string, lease: JobLease, write: CheckpointWrite): Promise<CheckpointReply>;
	readCheckpoint(queue: string, id: number): Promise<string[]>;
	listWaiting(queue: string, most: number): Promise<Waiting[]>;
	/** The next suspended leases, in the order of their IDs. */
	listSuspended(queue: string, after: string, limit: number): Promise<SuspendedLease[]>;
}
