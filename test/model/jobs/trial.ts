import { randomToken } from '../../../core/ids';
import type { Limits as StoreLimits } from '../../../core/jobs/store';
import type { JobRef } from '../../../core/jobs/store';
import { agree } from '../agree';
import { TICK_MS, type Subject } from '../subjects';
import { Producer } from './producer';
import { Queue, type Run } from './queue';
import type { Step, StepOf } from './sequence';
import { WINDOW, Workers, type Limits } from './workers';

export interface Lease {
	run: Run;
	ids: number[];
	leaseId: string;
	writes: number;
	refs: Map<Subject, JobRef[]>;
}

export interface Request {
	route: number;
	content: string;
	at: number;
}

/** What has been read of an inbox, with the IDs that each store gave it. */
export interface Page {
	route: number;
	requests: Request[];
	ids: Map<Subject, string[]>;
}

export type Steps = {
	[Kind in Step['kind']]: (trial: Trial, step: StepOf<Kind>) => Promise<unknown>;
};

export const sorted = (ids: Iterable<number>) => [...ids].sort((a, b) => a - b);

const rateOf = (starts?: number) => (starts ? { starts, windowMs: WINDOW * TICK_MS } : undefined);

/** One sequence's queue, in the model and in the stores. */
export class Trial {
	readonly id = randomToken();
	readonly queue = new Queue();
	readonly producer = new Producer(this.queue);
	readonly workers: Workers;
	readonly limits: StoreLimits;
	inbox: Request[] = [];
	/** Both have the latest first. */
	readonly leases: Lease[] = [];
	readonly pages: Page[] = [];
	private readonly startedAt = Date.now();

	constructor(
		readonly subjects: Subject[],
		limits: Limits,
	) {
		this.workers = new Workers(this.queue, limits);
		this.limits = { ...limits, rate: rateOf(limits.rate), tenantRate: rateOf(limits.tenantRate) };
	}

	same(expected: unknown, ask: (subject: Subject) => Promise<unknown>): Promise<void> {
		return agree(this.subjects, expected, ask);
	}

	timeOf(tick: number): number {
		return this.startedAt + Math.round(tick * TICK_MS);
	}

	/** The first tick at which that time has come. */
	tickOf(time?: number): number | undefined {
		return time && Math.ceil((time - this.startedAt) / TICK_MS - 0.1);
	}
}
