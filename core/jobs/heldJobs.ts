import type { CallLimit } from '../destinations/limits';
import type { LeasePolicy } from '../ending';
import { encodeInput, withoutSecrets, type Payload } from '../payloads';
import type { Scope } from '../scope';
import type { Progress } from './progress';
import type { JobLabels } from './newJob';
import type { Job, JobReason, JobRef, Outcome } from './store';

export interface HeldJob
	extends
		JobRef,
		Pick<Job, 'storeFaults' | 'postponements' | 'postponedSince'>,
		Pick<JobLabels, 'tenant' | 'keepsResult'> {
	/** What its provider key is made of, if not of its ID. */
	eventDigest?: string;
	/** What a follow-up node decided for the job. The store may not have been told yet. */
	decision?: Outcome['outcome'];
	/** Keeps the job from being done, even if the execution succeeds. */
	forcedOutcome?: NotDone;
	settled?: boolean;
	/** What is stored with it once it is done, if it keeps a result. */
	result?: Payload;
	/** How its last attempt ended, unless this is the first. */
	earlier?: { reason?: JobReason; message?: string };
}

export type NotDone = Exclude<Outcome, { outcome: 'done' }>;

/** The jobs that an execution took. Plain data, because it is saved with the execution. */
export interface JobBatch extends LeasePolicy {
	/** The ID of the lease on the jobs, and its present token. */
	run: string;
	token: string;
	queue: Scope;
	/** Stands for the store and the credential that the queue is reached by. Absent for alerts. */
	storeId?: string;
	/** What marks a job done: the execution's success, or a Complete node. */
	doneBy: 'success' | 'step';
	isTest: boolean;
	/** The trigger's attempts, and its pause between them. */
	maxAttempts?: number;
	backoffMs?: number;
	/** In the order of the trigger's output. */
	jobs: HeldJob[];
	/** The executions of their earlier attempts. */
	earlierExecutions: string[];
	/** The names of the nodes that do work after a call to a sub-workflow. */
	afterSubWorkflows?: string[];
	/** What the error of the node that is failing means for the attempt, if that is known. */
	failure?: NodeFailure;
	/** Set once jobs that start over have got past a long Wait. */
	inherited?: boolean;
	/** Set if the execution ended well, and only unfinished claims could keep a job from being done. */
	ranToEnd?: boolean;
	/** For jobs that start over: whether an unknown outcome makes them dead. */
	stopsForReview?: boolean;
	repeats?: Repeats;
	callLimits?: CallLimit[];
	/** Whether error outputs wait until a failure is final. */
	defersErrors?: boolean;
	/** Present if the execution writes checkpoints. It then has one job. */
	checkpoints?: CheckpointState;
}

/** Which calls may be made again although they may have happened. */
export interface Repeats {
	all: boolean;
	/** Names, between commas. */
	nodes: string;
}

export type Failed = Extract<Outcome, { message: string }>;

/** A fault of the queue's own store, or what the node's calls make of it. `note` goes after the node's own message. */
export type NodeFailure =
	{ outcome: 'storeFault' } | (Omit<Failed, 'message'> & { message?: string; note?: string });

export interface CheckpointState {
	progress: Progress;
	/** The number of the latest write. */
	writes: number;
	/** For a job of Durable Run: n8n's number of the last node run that came before that node. */
	beginsAfter?: number;
	/** Set in the job's last attempt. */
	isLast?: boolean;
	/** How long its remaining attempts would last. */
	retryForMs?: number;
}

/** Gives the key of an unfinished claim that keeps a job from being done, if there is one. */
export type UnfinishedKeyLookup = (jobId: number) => string | undefined;

const BY_SEVERITY = ['later', 'failed', 'dead'];
/** A fault that ends more attempts than this is not a passing one. */
const MOST_STORE_FAULTS = 10;

/** One item stands for itself. A result that is too large to keep is left out, so that the job is still done. */
export function resultOf(items: object[], secrets: string[]): Payload | undefined {
	if (items.length === 0) return undefined;
	const result = encodeInput(items.length === 1 ? items[0] : items, secrets);
	return result && withoutSecrets(result);
}

/** Puts a job back for the usual backoff, without using up an attempt. */
export function postponement({
	backoffMs = 10_000,
}: Pick<JobBatch, 'backoffMs'>): Extract<Outcome, { outcome: 'later' }> {
	// At least a second, or a job that cannot go on would spin.
	return { outcome: 'later', delayMs: Math.max(backoffMs, 1000), holdsQueue: false };
}

/** Puts a job back after a fault of its own store. Gives nothing once it has to use its attempts. */
export function postponementForFault(
	{ storeFaults = 0 }: HeldJob,
	jobBatch: Pick<JobBatch, 'backoffMs'>,
): NotDone | undefined {
	return storeFaults < MOST_STORE_FAULTS
		? { ...postponement(jobBatch), isStoreFault: true }
		: undefined;
}

export function forceOutcome(job: HeldJob, outcome: NotDone): void {
	const severity = (each?: NotDone): number => BY_SEVERITY.indexOf(each?.outcome ?? '');
	if (severity(outcome) > severity(job.forcedOutcome)) job.forcedOutcome = outcome;
}

/** Has a job come back later, although its execution succeeds. */
export function postpone(job: HeldJob, outcome: Extract<Outcome, { outcome: 'later' }>): void {
	job.decision = 'later';
	forceOutcome(job, outcome);
}

/** Whether the workflow's follow-up nodes leave a job unfinished although the execution succeeds. */
export function isLeftUnfinished({ decision }: HeldJob, doneBy: JobBatch['doneBy']): boolean {
	return decision ? decision !== 'done' : doneBy === 'step';
}
