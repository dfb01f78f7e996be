import { parkedLeaseMs, type Ending, type LeaseTerms } from '../ending';
import { randomToken } from '../ids';
import type { Keeper } from '../keeper';
import { quote } from '../problem';
import type { Scope } from '../scope';
import type { ExtendRequest, JobRef, JobStore, Outcome, RunTicket } from './store';

export interface AssignedJob extends JobRef {
	/** What a step decided for it, whether or not the store knows yet. */
	decision?: Outcome['outcome'];
	settled?: boolean;
}

/** The jobs that an execution took. Plain data, because it is saved with the execution. */
export interface Assignment extends RunTicket, LeaseTerms {
	queue: Scope;
	/** What marks a job done: the execution's success, or a Complete step. */
	doneBy: 'success' | 'step';
	isTest: boolean;
	/** In the order of the trigger's output. */
	jobs: AssignedJob[];
	/** The executions of their earlier attempts. */
	forerunners: string[];
	/** Came from before a long Wait or a retry. */
	inherited?: boolean;
}

/** Gives the key of a Guard's unfinished claim that stands in a job's way, if there is one. */
export type Doubt = (jobId: number) => string | undefined;

/** What becomes of a job that is still open when its execution ends; nothing, during a Wait. */
export function outcomeOf(
	{ decision }: AssignedJob,
	{ doneBy, inherited, isTest }: Pick<Assignment, 'doneBy' | 'inherited' | 'isTest'>,
	ending: Ending,
	keyInDoubt?: string,
): Outcome | undefined {
	const cutShort = ending.kind === 'success' && ending.partial && !isTest;
	const bySuccess = ending.kind === 'success' && !cutShort && doneBy === 'success' && !inherited;
	const isDone = decision ? decision === 'done' : bySuccess;
	if (isDone && keyInDoubt === undefined) return { outcome: 'done' };
	if (ending.kind === 'waiting') return undefined;

	// Running it again would repeat all that came before its Wait.
	const outcome = inherited ? 'dead' : 'failed';
	if (ending.kind === 'unfinished')
		return { outcome, reason: ending.reason, message: ending.message };
	if (cutShort) return { outcome, reason: 'stopped', message: 'Only one step was executed' };
	if (keyInDoubt === undefined) {
		return { outcome, reason: 'not_completed', message: 'The job did not reach a Complete step' };
	}
	return {
		outcome,
		reason: 'unresolved',
		message: `A Guard left the key ${quote(keyInDoubt)} interrupted`,
	};
}

/** An execution's hold on its jobs: it keeps the lease alive and settles what is left at the end. */
export class Run {
	constructor(
		private readonly store: JobStore,
		readonly assignment: Assignment,
		private readonly keeper: Keeper,
	) {
		const { queue, leaseMs } = assignment;
		keeper.keepAlive(
			assignment.run,
			leaseMs,
			async () => await store.renew(queue.id, this.ticket, leaseMs),
		);
	}

	private get ticket(): RunTicket {
		return { run: this.assignment.run, token: this.assignment.token };
	}

	/** Takes the jobs over after a long Wait. A replay of this execution cannot do so again. */
	async inherit(): Promise<void> {
		const heir = randomToken();
		await this.extend({ heir });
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
		const notHeld = await this.store.settle(this.assignment.queue.id, this.ticket, settlements);
		for (const job of outcomes.keys()) job.settled = true;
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
			if (outcomes.size === open.length) return;
			await this.extend({ parked: true, leaseMs: parkedLeaseMs(ending, assignment) });
		});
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
