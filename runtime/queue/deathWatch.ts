// On the main process: starts a failed execution for the jobs that have died where no execution saw it.

import { diedUnseen } from '../../core/jobs/attention';
import { DEAD, jobPages } from '../../core/jobs/jobFilter';
import type { JobReason } from '../../core/jobs/store';
import { rest } from '../../core/poll';
import { Spacing } from '../../core/spacing';
import type { Scope } from '../../core/scope';
import { detourItem, type DeadJobs } from '../../n8n/detours';
import { boundedPollMs } from './pollTimes';
import type { Tasks } from './tasks';

/** How many jobs one execution names, and so how many its Retry redrives. */
const MOST_NAMED = 1000;
const POLLS_BETWEEN = { atFirst: 12, atMost: 180 };

export class DeathWatch {
	private lastDiedAt = 0;
	private lookedUntil = 0;
	/** Jobs that this process has settled, because their executions ended during a Wait. */
	private readonly settledHere = new Set<number>();
	private readonly pollMs: number;
	private readonly spacing: Spacing;
	private readonly look: () => void;

	constructor(
		private readonly tasks: Tasks,
		private readonly queue: Scope,
		pollMs: number,
	) {
		this.pollMs = boundedPollMs(pollMs);
		const { atFirst, atMost } = POLLS_BETWEEN;
		this.spacing = new Spacing(atFirst * this.pollMs, atMost * this.pollMs);
		this.look = tasks.onDemand('deaths', async (signal) => await this.catchUp(signal));
	}

	/** Takes what a survey has found. */
	note(lastDiedAt = 0): void {
		this.lastDiedAt = Math.max(this.lastDiedAt, lastDiedAt);
		if (this.lastDiedAt > this.lookedUntil) this.look();
	}

	include(ids: number[]): void {
		for (const id of ids) this.settledHere.add(id);
	}

	private async catchUp(signal: AbortSignal): Promise<void> {
		while (this.lastDiedAt > this.lookedUntil && (await rest(this.spacing.restMs, signal))) {
			const until = this.lastDiedAt;
			// A death is dated when its operation begins, so an earlier one may not be committed yet.
			if (!(await rest(this.pollMs, signal))) return;
			await this.tell(until);
			this.lookedUntil = until;
		}
	}

	private async tell(until: number): Promise<void> {
		const [{ store, context }, { queue }] = [this.tasks, this];
		const { diedUntil: from = 0 } = (await store.reportedDeaths.read(queue.id)) ?? {};
		if (from >= until) return;
		const byReason = new Map<JobReason | undefined, DeadJobs>();
		for await (const page of jobPages(store.history, queue.id, { ...DEAD, from: from + 1, until }))
			for (const job of page.jobs) {
				if (!this.settledHere.delete(job.id) && !diedUnseen(job)) continue;
				const deaths = byReason.get(job.reason) ?? { kind: 'deadJobs', queue, jobs: [], count: 0 };
				if (++deaths.count <= MOST_NAMED)
					deaths.jobs.push({ id: job.id, enqueuedAt: job.enqueuedAt });
				byReason.set(job.reason, deaths);
			}
		// Of several triggers on one queue, the first to move the mark tells.
		let isFirst = false;
		await store.reportedDeaths.change(queue.id, (mark) => {
			isFirst = (mark?.diedUntil ?? 0) === from;
			return isFirst ? { diedUntil: until } : mark;
		});
		if (!isFirst || byReason.size === 0) return;
		this.spacing.use();
		for (const deaths of byReason.values()) context.emit([[{ json: detourItem(deaths) }]]);
	}
}
