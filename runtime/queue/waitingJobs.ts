// On the main process: lets the jobs go that wait for a destination, and says when a hold begins to matter and when it ends.

import { heldProblem, isWorthTelling, overProblem, waitingFor } from '../../admin/destinations';
import { holdOf, type State } from '../../core/destinations/state';
import type { Waiting } from '../../core/jobs/store';
import { rest } from '../../core/poll';
import type { Scope } from '../../core/scope';
import { IDLE_MS } from './dispatch';
import { sayInExecution } from './health';
import { boundedPollMs } from './pollTimes';
import type { WakeOptions } from './queueOptions';
import type { Tasks } from './tasks';

const ROUND_MS = 250;
const LONGEST_REST_MS = 1000;
/** A job that is woken to probe needs time to reach its call. */
const BETWEEN_PROBE_JOBS_MS = 5000;
const DOUBLE_EVERY_MS = 1000;
const MOST_IN_A_ROUND = 20;
/** Five minutes, with the default Poll Interval. */
const POLLS_BEFORE_TELLING = 60;

/** Returns what to call when a survey has found waiting jobs. */
export async function followWaitingJobs(
	tasks: Tasks,
	queue: Scope,
	{ pollMs, callLimits }: WakeOptions,
): Promise<() => void> {
	const { store } = tasks;
	const stateLimits = async (): Promise<void> =>
		await store.destinations.stateLimits(queue.id, callLimits, await store.claims.now());
	await stateLimits();
	const waitingJobs = new WaitingJobs(tasks, queue, POLLS_BEFORE_TELLING * boundedPollMs(pollMs));
	const follow = tasks.onDemand('destinations', async (signal) => {
		for (let restMs; !signal.aborted && (restMs = await waitingJobs.round());)
			await rest(restMs, signal);
	});
	tasks.repeat('limits', IDLE_MS, async () => {
		if (callLimits.length > 0) await stateLimits();
		await store.destinations.sweep(await store.claims.now());
		// A hold that this trigger has told of may have ended just now, or while n8n was down.
		follow();
	});
	return follow;
}

class WaitingJobs {
	/** By destination: since when it has been seen free, and when a job was last woken to probe it. */
	private freeSince = new Map<string, number>();
	private readonly wokenAt = new Map<string, number>();

	constructor(
		private readonly tasks: Tasks,
		private readonly queue: Scope,
		private readonly tellAfterMs: number,
	) {}

	/** Returns how long to rest, or 0 if there is nothing more to follow. */
	async round(): Promise<number> {
		const { jobs, destinations, claims } = this.tasks.store;
		const [waiting, now] = await Promise.all([
			jobs.listWaiting(this.queue.id, MOST_IN_A_ROUND),
			claims.now(),
			destinations.read(),
		]);
		const isFree = ({ destination }: Waiting): boolean =>
			!holdOf(destinations.stateOf(destination), now);
		this.freeSince = new Map(
			waiting
				.filter(isFree)
				.map(({ destination }) => [destination, this.freeSince.get(destination) ?? now]),
		);
		const due = waiting.flatMap((each) => each.ids.slice(0, this.howMany(each.destination, now)));
		if (due.length > 0) await jobs.promote(this.queue.id, due);

		const isWaitedFor = ({ id }: State): boolean =>
			waiting.some(({ destination }) => destination === id);
		for (const state of destinations.states) {
			if (isWaitedFor(state) && isWorthTelling(state, now, this.tellAfterMs))
				await this.tellHeld(state, now);
			if (state.ended?.toldBy === this.queue.id && !state.ended.isTold) await this.tellOver(state);
		}
		if (this.freeSince.size > 0) return ROUND_MS;
		const hasTold = destinations.states.some(
			(state) => holdOf(state, now)?.toldBy === this.queue.id,
		);
		if (waiting.length === 0) this.wokenAt.clear();
		return waiting.length > 0 || hasTold ? LONGEST_REST_MS : 0;
	}

	private howMany(id: string, now: number): number {
		const hold = holdOf(this.tasks.store.destinations.stateOf(id), now);
		// At a rising rate, since an API that has just come back is easily brought down again.
		if (!hold) return 2 ** Math.floor((now - this.freeSince.get(id)!) / DOUBLE_EVERY_MS);
		const wokenAt = this.wokenAt.get(id) ?? 0;
		if (hold.until > now || (wokenAt >= hold.until && now - wokenAt < BETWEEN_PROBE_JOBS_MS))
			return 0;
		this.wokenAt.set(id, now);
		return 1;
	}

	/** Of all the triggers whose jobs wait, the first to note that in the store says it. */
	private async tellHeld({ id }: State, now: number): Promise<void> {
		const { store, context } = this.tasks;
		let isFirst = false;
		const state = await store.destinations.change(id, (each) => {
			isFirst = each?.hold !== undefined && !each.hold.toldBy;
			return isFirst ? { ...each!, hold: { ...each!.hold!, toldBy: this.queue.id } } : each;
		});
		if (isFirst)
			sayInExecution(context, heldProblem(state!, (await waitingFor(store)).get(id) ?? 1, now));
	}

	private async tellOver(state: State): Promise<void> {
		await this.tasks.store.destinations.change(state.id, (each) =>
			each?.ended ? { ...each, ended: { ...each.ended, isTold: true } } : each,
		);
		sayInExecution(this.tasks.context, overProblem(state));
	}
}
