// Reads what has died or been interrupted since the last look. Each case is given once.

import { executionUrl, type Linker } from '../../admin/claimDetails';
import { findClaim } from '../../admin/findClaims';
import { recentJobCounts } from '../../admin/recentCounts';
import { senderIn } from '../../core/claims/heldClaims';
import { cursorAt, unfinishedPages, type Cursor, type Listed } from '../../core/claims/unfinished';
import { digestOf } from '../../core/ids';
import { causeOf, DEAD, jobPages } from '../../core/jobs/jobFilter';
import type { Job } from '../../core/jobs/store';
import { isoTime } from '../../n8n/details';
import { retriedClaims } from '../../runtime/attention/retriedClaims';
import type { Store } from '../../stores';
import type { CatalogEntry } from '../../stores/catalog';
import type { Case } from './causes';
import type { DeadJob, InterruptedClaim } from './recordAlerts';

/** A change is dated when its operation begins, and may be committed that much later. */
export const OVERLAP_MS = 60_000;
/** So that a queue with a million dead jobs holds up no other alert. */
const MOST_IN_A_LOOK = 25_000;

export interface CaseReader {
	/** Set while a pass through the list has been left for the next look. */
	readonly isBehind: boolean;
	read(entry: CatalogEntry, now: number): AsyncGenerator<Case[]>;
}

/** Where the passes through a list begin, and what they have met after that. */
class Passes {
	from = 0;
	private next?: number;
	private readonly met = new Map<string, number>();

	begin(now: number): void {
		this.next ??= now - OVERLAP_MS;
	}

	/** Has the next pass come by that time again. */
	comeBackTo(at: number): void {
		this.next = Math.min(this.next!, at);
	}

	isNew(id: string, at: number): boolean {
		if (this.met.has(id)) return false;
		this.met.set(id, at);
		return true;
	}

	/** For the end of a look, which may be in the middle of a pass. */
	pause(isOver: boolean): void {
		for (const [id, at] of this.met) if (at < this.next!) this.met.delete(id);
		if (isOver) [this.from, this.next] = [this.next!, undefined];
	}
}

export class Deaths implements CaseReader {
	private readonly passes = new Passes();
	private after?: string;
	/** The queue's counts as the last pass began. */
	private mark?: string;

	constructor(
		private readonly context: Linker,
		private readonly store: Store,
	) {}

	get isBehind(): boolean {
		return this.after !== undefined;
	}

	async *read(queue: CatalogEntry, now: number): AsyncGenerator<Case[]> {
		const { store, passes } = this;
		if (!this.isBehind) {
			// Or each look would read all that died in the last minute again. A lost job is dead without being counted.
			const { totals } = await store.history.counters(queue.id);
			const mark = `${totals.dead} ${(await recentJobCounts(store, queue.id)).dead}`;
			if (mark === this.mark) return;
			this.mark = mark;
		}
		passes.begin(now);
		const paging = { after: this.after, limit: MOST_IN_A_LOOK };
		for await (const { jobs, next } of jobPages(
			store.history,
			queue.id,
			{ ...DEAD, from: passes.from },
			paging,
		)) {
			this.after = next;
			yield jobs
				.filter(({ id, diedAt }) => passes.isNew(`${id} ${diedAt}`, diedAt!))
				.map((job) => this.caseOf(queue, job));
		}
		passes.pause(!this.isBehind);
	}

	private caseOf(queue: CatalogEntry, job: Job): Case {
		const [{ store }, { id, diedAt }] = [this, job];
		return {
			cause: causeOf(job),
			at: diedAt!,
			lasts: async () =>
				(await store.jobs.find(queue.id, [{ id }], false))[0].job?.diedAt === diedAt,
			alert: {
				id: digestOf(queue.id, String(id), String(diedAt)),
				details: {
					status: 'dead',
					queue: queue.name,
					queueLabel: queue.label,
					jobId: id,
					diedAt: isoTime(diedAt),
					executionUrl: executionUrl(this.context, job.executions.at(-1)),
				} satisfies DeadJob,
				page: { queue: queue.id, job: String(id) },
			},
		};
	}
}

export class Interruptions implements CaseReader {
	private readonly passes = new Passes();
	private after?: Cursor;

	constructor(private readonly store: Store) {}

	get isBehind(): boolean {
		return this.after !== undefined;
	}

	async *read(scope: CatalogEntry, now: number): AsyncGenerator<Case[]> {
		const { store, passes } = this;
		passes.begin(now);
		const query = {
			list: 'turns',
			after: this.after ?? cursorAt(passes.from),
			limit: MOST_IN_A_LOOK,
		} as const;
		let count = 0;
		for await (const page of unfinishedPages(store.claims, scope.id, query)) {
			const retried = await retriedClaims(
				store,
				page.map(({ record }) => record),
			);
			const cases: Case[] = [];
			for (const listed of page) {
				const { at, digest, record } = listed;
				this.after = { at, digest };
				const since = record.interruption!.at;
				// One that Recover hands back goes last in the list, and is no news. A job's may not have been told yet.
				const isOld = since < passes.from && !senderIn(record.lease);
				// Its job can be given up without touching the claim again.
				if (retried.has(record)) passes.comeBackTo(at);
				else if (!isOld && passes.isNew(`${digest} ${since}`, at))
					cases.push(this.caseOf(scope, listed));
			}
			count += page.length;
			yield cases;
		}
		if (count < MOST_IN_A_LOOK) this.after = undefined;
		passes.pause(!this.isBehind);
	}

	private caseOf(scope: CatalogEntry, { digest, record }: Listed): Case {
		const [{ store }, { at, reason }] = [this, record.interruption!];
		return {
			cause: reason,
			at,
			lasts: async () =>
				(await findClaim(store.claims, scope.id, digest))?.interruption !== undefined,
			alert: {
				id: digestOf(scope.id, digest, String(at)),
				details: {
					status: 'interrupted',
					scope: scope.name,
					scopeLabel: scope.label,
					digest,
				} satisfies InterruptedClaim,
				page: { scope: scope.id, digest },
			},
		};
	}
}
