import { parkedLeaseMs, type Ending, type LeaseTerms } from '../ending';
import { randomToken } from '../ids';
import type { Keeper } from '../keeper';
import { quote } from '../problem';
import type { Scope } from '../scope';
import type { ExtendRequest, JobReason, JobRef, JobStore, Outcome, RunTicket } from './store';

export interface AssignedJob extends JobRef {
	/** What a step decided for it, whether or not the store knows yet. */
	decision?: Outcome['outcome'];
	/** What a Guard found that keeps it from being done, however the execution ends. */
	imposed?: Setback;
	settled?: boolean;
	/** How its last attempt ended, unless this is the first. */
	earlier?: { reason?: JobReason; message?: string };
}

export type Setback = Exclude<Outcome, { outcome: 'done' }>;

/** The jobs that an execution took. Plain data, because it is saved with the execution. */
export interface Assignment extends RunTicket, LeaseTerms {
	queue: Scope;
	/** What marks a job done: the execution's success, or a Complete step. */
	doneBy: 'success' | 'step';
	isTest: boolean;
	/** The trigger's Backoff. */
	backoffMs?: number;
	/** In the order of the trigger's output. */
	jobs: AssignedJob[];
	/** The executions of their earlier attempts. */
	forerunners: string[];
	/** The names of the nodes that do work after a call to a sub-workflow. */
	afterSubWorkflows?: string[];
	/** Set when a fault of a store has failed one of our nodes, which must not cost an attempt. */
	storeFailed?: boolean;
	/** Came from before a long Wait. */
	inherited?: boolean;
}

/** Gives the key of a Guard's unfinished claim that stands in a job's way, if there is one. */
export type Doubt = (jobId: number) => string | undefined;

const BY_SEVERITY = ['later', 'failed', 'dead'];
const CAUSE = ' Before that: ';

/** Puts a job back for the usual backoff, without using up an attempt. */
export function putOff({
	backoffMs = 10_000,
}: Pick<Assignment, 'backoffMs'>): Setback & { delayMs: number } {
	// At least a second, or a job that cannot go on would spin.
	return { outcome: 'later', delayMs: Math.max(backoffMs, 1000), holdsQueue: false };
}

export function impose(job: AssignedJob, setback: Setback): void {
	const severity = (each?: Setback): number => BY_SEVERITY.indexOf(each?.outcome ?? '');
	if (severity(setback) > severity(job.imposed)) job.imposed = setback;
}

/** Whether the workflow's own steps leave a job unfinished although the execution succeeds. */
export function isLeftUnfinished({ decision }: AssignedJob, doneBy: Assignment['doneBy']): boolean {
	return decision ? decision !== 'done' : doneBy === 'step';
}

/** What becomes of a job that is still open when its execution ends; nothing, during a Wait. */
export function outcomeOf(
	job: AssignedJob,
	assignment: Pick<Assignment, 'doneBy' | 'inherited' | 'isTest' | 'storeFailed' | 'backoffMs'>,
	ending: Ending,
	keyInDoubt?: string,
): Outcome | undefined {
	const { decision, imposed } = job;
	const { doneBy, inherited, isTest, storeFailed } = assignment;
	const succeeded = ending.kind === 'success' && !ending.partial;
	const isDone = decision === 'done' || (succeeded && !isLeftUnfinished(job, doneBy));
	if (isDone && !imposed && keyInDoubt === undefined) return { outcome: 'done' };
	if (ending.kind === 'waiting') return undefined;
	if (imposed && imposed.outcome !== 'later') return withCause(imposed, job);

	// After a Wait, only an error is worth repeating all that came before, such as asking for approval.
	const isError = ending.kind === 'unfinished' && ['failed', 'timed_out'].includes(ending.reason);
	const outcome = inherited && !isError ? 'dead' : 'failed';
	if (isError && storeFailed) return putOff(assignment);
	if (ending.kind === 'unfinished')
		return { outcome, reason: ending.reason, message: ending.message };
	if (ending.partial) {
		return isTest
			? { outcome: 'later', delayMs: 0, holdsQueue: false }
			: { outcome, reason: 'stopped', message: 'Only one step was executed' };
	}
	if (imposed) return imposed;
	if (keyInDoubt === undefined) {
		return { outcome, reason: 'not_completed', message: 'The job did not reach a Complete step' };
	}
	const message = `A Guard left the key ${quote(keyInDoubt)} interrupted.`;
	return withCause({ outcome, reason: 'unresolved', message }, job);
}

/** A Guard's finding follows from an earlier failure, and that is what the user must put right. */
function withCause(
	setback: Extract<Outcome, { message: string }>,
	{ earlier }: AssignedJob,
): Outcome {
	const causes = earlier?.message?.split(CAUSE) ?? [];
	const cause = isGuardsFinding(earlier?.reason) ? causes[1] : causes[0];
	return cause ? { ...setback, message: setback.message + CAUSE + cause } : setback;
}

export function isGuardsFinding(reason?: JobReason): boolean {
	return reason === 'unresolved' || reason === 'partly_done';
}

/** An execution's hold on its jobs: it keeps the lease alive and settles what is left at the end. */
export class Run {
	/** How many calls are under way that may end the run or change its token. */
	private changesUnderWay = 0;

	constructor(
		private readonly store: JobStore,
		readonly assignment: Assignment,
		private readonly keeper: Keeper,
	) {
		const { queue, leaseMs } = assignment;
		keeper.keepAlive(assignment.run, leaseMs, async () => {
			const { ticket } = this;
			if (await store.renew(queue.id, ticket, leaseMs)) return undefined;
			// The run also ends when its last job is settled, and changes its token when it is inherited.
			const open = assignment.jobs.filter(({ settled }) => !settled);
			if (open.length === 0 || this.changesUnderWay > 0 || ticket.token !== assignment.token)
				return undefined;
			return `${open.length} job(s) of the queue ${quote(queue.name)}`;
		});
	}

	private get ticket(): RunTicket {
		return { run: this.assignment.run, token: this.assignment.token };
	}

	/** Takes the jobs over after a long Wait. A replay of this execution cannot do so again. */
	async inherit(): Promise<void> {
		const heir = randomToken();
		await this.changing(this.extend({ heir }));
		Object.assign(this.assignment, { token: heir, inherited: true });
	}

	/** Returns the jobs that are still held. */
	async confirm(): Promise<Set<number>> {
		return await this.extend();
	}

	/** Returns the jobs that were no longer held. */
	async settle(outcomes: Map<AssignedJob, Outcome>): Promise<Set<number>> {
		if (outcomes.size === 0) return new Set();
		const settlements = [...outcomes].map(([{ id, enqueuedAt }, outcome]) => ({
			id,
			enqueuedAt,
			...outcome,
		}));
		const notHeld = await this.changing(
			this.store.settle(this.assignment.queue.id, this.ticket, settlements),
		);
		for (const [job, { outcome }] of outcomes)
			Object.assign(job, { settled: true, decision: outcome });
		return notHeld;
	}

	async end(ending: Ending, doubt: Doubt): Promise<void> {
		const { assignment } = this;
		const open = assignment.jobs.filter(({ settled }) => !settled);
		const outcomes = new Map<AssignedJob, Outcome>();
		for (const job of open) {
			const outcome = outcomeOf(job, assignment, ending, doubt(job.id));
			if (outcome) outcomes.set(job, outcome);
		}
		const what = `${open.length} job(s) of the queue ${quote(assignment.queue.name)}`;
		await this.keeper.persist(what, assignment.leaseMs, async () => {
			await this.settle(outcomes);
			if (ending.kind !== 'waiting' || outcomes.size === open.length) return;
			const { instance } = ending;
			await this.extend({ parked: true, instance, leaseMs: parkedLeaseMs(assignment) });
		});
	}

	private async changing<T>(call: Promise<T>): Promise<T> {
		this.changesUnderWay++;
		return await call.finally(() => this.changesUnderWay--);
	}

	private async extend(changes: Partial<ExtendRequest> = {}): Promise<Set<number>> {
		const { queue, leaseMs } = this.assignment;
		return await this.store.extend(queue.id, {
			...this.ticket,
			leaseMs,
			parked: false,
			...changes,
		});
	}
}
