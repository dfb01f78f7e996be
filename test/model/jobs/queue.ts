// The jobs of a queue and how one of them moves, as plainly as it can be put. Times are in ticks.

export const ATTEMPTS = 3;

export type Rule = 'append' | 'untilFinished' | 'untilStarted' | 'replace' | 'collect';

export interface Run {
	until: number;
	suspended?: boolean;
	waited?: boolean;
}

export interface Job {
	id: number;
	group?: string;
	tenant?: string;
	priority: number;
	place: number;
	state: string;
	rule: Rule;
	payloads: string[];
	due: number;
	firstAt: number;
	arrivals: number;
	attempts: number;
	/** Whether it has a place in its group's line, and whether it keeps that when it dies. */
	inLine: boolean;
	blocks: boolean;
	/** Never started, nor closed as full. */
	isOpen: boolean;
	run?: Run;
	solo?: boolean;
	crashed?: boolean;
	/** How it leaves when its attempt ends. */
	ending?: string;
	/** Whether its last attempt failed, and was not put off. */
	hasFailed?: boolean;
	diedAt?: number;
	postponements?: number;
	/** The destination that its last attempt ended in a wait for, and its rank among those that wait there. */
	wait?: { destination: string; rank: number };
	progress?: string;
}

/** How an attempt ends. */
export interface Ending {
	outcome: 'done' | 'failed' | 'crashed' | 'dead' | 'later';
	keepsPlace?: boolean;
	/** The tenant to hold, or "" for the queue. */
	hold?: string;
	isCounted?: boolean;
	waitsFor?: string;
	hasFailedThere?: boolean;
}

export class Queue {
	now = 0;
	/** Counts up, and so orders what happens within one tick. */
	step = 0;
	readonly jobs = new Map<number, Job>();
	/** The history. A job's state there is how it left. */
	readonly finished = new Map<number, Job>();
	/** Until when the queue, under "", or a tenant gets no turn. */
	readonly holds = new Map<string, number>();
	readonly runs = new Set<Run>();
	isPaused = false;
	lastId = 0;

	/** Ends the runs that have lapsed, and readies the jobs that are due. */
	catchUp(): void {
		for (const run of this.runs) {
			if (run.until > this.now) continue;
			for (const job of this.heldBy(run))
				this.retire(job, { outcome: run.waited ? 'dead' : 'crashed' });
			this.runs.delete(run);
		}
		for (const job of this.jobs.values()) if (job.state === 'delayed') this.wait(job);
	}

	inState(state: string): Job[] {
		return [...this.jobs.values()].filter((job) => job.state === state);
	}

	isHeld(name: string): boolean {
		return (this.holds.get(name) ?? 0) > this.now;
	}

	line(group?: string): Job[] {
		return [...this.jobs.values()]
			.filter((job) => job.inLine && job.group === group)
			.sort((a, b) => a.place - b.place);
	}

	heldBy(run: Run): Job[] {
		return [...this.jobs.values()].filter((job) => job.run === run);
	}

	retire(job: Job, { outcome, keepsPlace, isCounted, waitsFor, hasFailedThere }: Ending): void {
		const tail = this.line(job.group).at(-1);
		if (job.ending) return void this.drop(job, job.ending);
		if (job.rule === 'replace' && tail?.rule === 'replace' && tail !== job)
			return void this.drop(job, 'replaced');
		job.run = undefined;
		job.hasFailed = outcome !== 'later';
		job.wait = waitsFor
			? { destination: waitsFor, rank: hasFailedThere ? this.step : 0 }
			: undefined;
		if (isCounted) job.postponements = (job.postponements ?? 0) + 1;
		if (outcome === 'later') job.attempts--;
		else job.crashed = outcome === 'crashed';
		if (outcome === 'dead' || (outcome !== 'later' && job.attempts >= ATTEMPTS)) {
			if (job.rule === 'replace') this.dropReplaceable(job.group);
			Object.assign(job, {
				state: 'dead',
				diedAt: this.now,
				inLine: job.inLine && (job.blocks || keepsPlace),
			});
			return this.advance(job.group);
		}
		if (outcome !== 'later') job.solo = job.crashed || job.attempts === ATTEMPTS - 1;
		this.reschedule(job, this.now + 1);
	}

	drop(job: Job, how: string): true {
		this.jobs.delete(job.id);
		if (how !== 'erased' && job.ending !== 'erased')
			this.finished.set(job.id, {
				...job,
				state: how,
				payloads: how === 'deleted' ? [] : job.payloads,
			});
		this.advance(job.group);
		return true;
	}

	dropReplaceable(group?: string): boolean {
		const dead = [...this.jobs.values()].find(
			(job) => job.group === group && job.state === 'dead' && job.rule === 'replace',
		);
		return dead !== undefined && this.drop(dead, 'replaced');
	}

	enterLine(job: Job): true {
		job.state = 'blocked';
		if (job.inLine) this.advance(job.group);
		else this.wait(job);
		return true;
	}

	private advance(group?: string): void {
		const [head] = this.line(group);
		if (head?.state === 'blocked') this.wait(head);
	}

	reschedule(job: Job, due: number): true {
		job.due = due;
		if (job.state !== 'blocked') this.wait(job);
		return true;
	}

	private wait(job: Job): void {
		job.state = job.due <= this.now ? 'ready' : 'delayed';
	}
}
