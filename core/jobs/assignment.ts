import { parkedLeaseMs, type Ending, type LeaseTerms } from '../ending';
import { randomToken } from '../ids';
import type { Keeper } from '../keeper';
import { quote } from '../problem';
import type { Scope } from '../scope';
import type { ExtendRequest, JobStore, RunTicket, Settlement } from './store';

export interface AssignedJob {
	id: number;
	/** It has reached a Complete step, whether or not the store knows yet. */
	completed?: boolean;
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
	/** Came from before a long Wait or a retry. */
	inherited?: boolean;
}

/** Gives the key of a Guard's unfinished claim that stands in a job's way, if there is one. */
export type Doubt = (jobId: number) => string | undefined;

/** What becomes of a job that is still open when its execution ends; nothing, during a Wait. */
export function settlementOf(
	{ id, completed }: AssignedJob,
	{ doneBy, inherited, isTest }: Pick<Assignment, 'doneBy' | 'inherited' | 'isTest'>,
	ending: Ending,
	keyInDoubt?: string,
): Settlement | undefined {
	const cutShort = ending.kind === 'success' && ending.partial && !isTest;
	const bySuccess = ending.kind === 'success' && !cutShort && doneBy === 'success' && !inherited;
	if ((completed || bySuccess) && keyInDoubt === undefined) return { id, outcome: 'done' };
	if (ending.kind === 'waiting') return undefined;

	// Running it again would repeat all that came before its Wait.
	const outcome = inherited ? 'dead' : 'failed';
	if (ending.kind === 'unfinished')
		return { id, outcome, reason: ending.reason, message: ending.message };
	if (cutShort) return { id, outcome, reason: 'stopped', message: 'Only one step was executed' };
	return keyInDoubt === undefined
		? { id, outcome, reason: 'not_completed', message: 'The job did not reach a Complete step' }
		: {
				id,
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
	async settle(settlements: Settlement[]): Promise<Set<number>> {
		if (settlements.length === 0) return new Set();
		const notHeld = await this.store.settle(this.assignment.queue.id, this.ticket, settlements);
		const ids = new Set(settlements.map(({ id }) => id));
		for (const job of this.assignment.jobs) if (ids.has(job.id)) job.settled = true;
		return notHeld;
	}

	async end(ending: Ending, doubt: Doubt): Promise<void> {
		const { assignment } = this;
		const open = assignment.jobs.filter(({ settled }) => !settled);
		const settlements = open.flatMap(
			(job) => settlementOf(job, assignment, ending, doubt(job.id)) ?? [],
		);
		const what = `${open.length} job(s) of the queue ${quote(assignment.queue.name)}`;
		await this.keeper.persist(what, assignment.leaseMs, async () => {
			await this.settle(settlements);
			if (settlements.length === open.length) return;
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
