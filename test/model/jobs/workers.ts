// What a store must do for the executions that take jobs. Times are in ticks.

import { tenantDigest } from '../../../core/keys/jobDigests';
import type { Ending, Job, Queue, Run } from './queue';

export const [LEASE, WINDOW] = [3, 2];

export interface Limits {
	concurrency: number;
	batchSize: number;
	rate?: number;
	tenantConcurrency?: number;
	tenantRate?: number;
}

const turnOf = (tenant?: string) => (tenant ? tenantDigest(tenant) : '');

export class Workers {
	private starts: Array<{ tenant?: string; at: number }> = [];
	private lastTurn = '';

	constructor(
		private readonly queue: Queue,
		readonly limits: Limits,
	) {}

	get freeSlots(): number {
		return Math.max(
			this.limits.concurrency - [...this.queue.runs].filter(({ suspended }) => !suspended).length,
			0,
		);
	}

	/** The jobs that may start next: the first of each tenant whose turn comes, then the second, and so on. */
	next(most: number): Job[] {
		const { rate = Infinity, tenantConcurrency = Infinity, tenantRate = Infinity } = this.limits;
		const all = [...this.queue.jobs.values()];
		this.starts = this.starts.filter(({ at }) => at + WINDOW > this.queue.now);
		const isStopped = this.freeSlots === 0 || this.queue.isPaused || this.queue.isHeld('');
		const wanted = isStopped ? 0 : Math.max(Math.min(most, rate - this.starts.length), 0);
		const allowanceOf = (tenant?: string) => {
			if (!tenant) return Infinity;
			const running = all.filter((job) => job.tenant === tenant && job.run && !job.run.suspended);
			const started = this.starts.filter((each) => each.tenant === tenant);
			return this.queue.isHeld(tenant)
				? 0
				: Math.max(Math.min(tenantConcurrency - running.length, tenantRate - started.length), 0);
		};
		const rankOf = (tenant?: string) =>
			`${Number(turnOf(tenant) <= this.lastTurn)}${turnOf(tenant)}`;
		const ready = all
			.filter(({ state }) => state === 'ready')
			.sort((a, b) => b.priority - a.priority || a.place - b.place);
		const lines = [...new Set(ready.map(({ tenant = '' }) => tenant))]
			.sort((a, b) => (rankOf(a) < rankOf(b) ? -1 : 1))
			.map((tenant) =>
				ready.filter((job) => (job.tenant ?? '') === tenant).slice(0, allowanceOf(tenant)),
			)
			.filter((line) => line.length > 0)
			.slice(0, wanted);
		const rounds = lines.length > 0 ? Math.ceil(wanted / lines.length) : 0;
		return Array.from({ length: rounds }, (_, round) => lines.flatMap((line) => line[round] ?? []))
			.flat()
			.slice(0, wanted);
	}

	take(ownId?: number): { run: Run; jobs: Job[] } {
		const run = { until: this.queue.now + LEASE };
		const next = ownId ? this.own(ownId) : this.next(this.limits.batchSize);
		const soloAt = next.findIndex(({ solo }) => solo);
		const jobs = soloAt === -1 ? next : next.slice(0, Math.max(soloAt, 1));
		for (const job of jobs) {
			Object.assign(job, { state: 'running', run, isOpen: false, attempts: job.attempts + 1 });
			this.starts.push({ tenant: job.tenant, at: this.queue.now });
			this.lastTurn = turnOf(job.tenant);
			this.queue.runs.add(run);
		}
		return { run, jobs };
	}

	/** Returns whether the run still held the job. */
	settle(run: Run, id: number, ending: Ending): boolean {
		const { outcome, hold } = ending;
		const job = this.queue.jobs.get(id);
		const isHeld = job?.run === run;
		if (job && outcome === 'done') {
			if (job.run && !isHeld) job.ending = job.ending === 'erased' ? job.ending : 'done';
			else this.queue.drop(job, 'done');
		} else if (isHeld) {
			this.queue.retire(job, ending);
			// A hold would bring an erased tenant's name back.
			if (hold === '' || (hold && job.ending !== 'erased'))
				this.queue.holds.set(hold, Math.max(this.queue.holds.get(hold) ?? 0, this.queue.now + 1));
		}
		if (this.queue.heldBy(run).length === 0) this.queue.runs.delete(run);
		return isHeld;
	}

	renew(run: Run): boolean {
		run.until = this.queue.now + LEASE;
		return this.queue.runs.has(run);
	}

	extend(run: Run, suspended: boolean): number[] {
		Object.assign(run, {
			until: this.queue.now + LEASE,
			suspended,
			waited: run.waited || suspended,
		});
		return this.queue.heldBy(run).flatMap(({ id, ending }) => (ending ? [] : id));
	}

	checkpoint(run: Run, id: number, progress: string): string {
		const job = this.queue.jobs.get(id);
		if (job?.run !== run || job.ending) return 'not_held';
		if (run.until - this.queue.now < LEASE / 2) run.until = this.queue.now + LEASE;
		job.progress = progress;
		return 'saved';
	}

	/** Makes a new job due. It may start if there is a slot for it and for each job ahead of it. */
	private own(id: number): Job[] {
		const job = this.queue.jobs.get(id);
		if (!job?.isOpen || job.state === 'dead') return [];
		this.queue.reschedule(job, this.queue.now);
		return this.next(this.freeSlots).filter((each) => each === job);
	}
}
