import { Mutex } from 'async-mutex';
import { LRUCache } from 'lru-cache';

import { idOfLimit, reserve, type CallLimit, type Count } from './limits';
import {
	afterIdle,
	isStale,
	LONGEST_PROBE_MS,
	withProbe,
	type State,
	type StatedLimits,
} from './state';
import { StoreClock } from './storeClock';

export interface Entries<Entry> {
	list(): Promise<Entry[]>;
	change(id: string, change: (entry?: Entry) => Entry | undefined): Promise<Entry | undefined>;
}

const READ_EVERY_MS = 1000;

/**
 * One process's copy of what a store knows of destinations. It is read as a job starts and each second while
 * any runs, so a call to a destination that is well costs nothing.
 */
export class Destinations {
	/** By destination: the probe that this process has under way. */
	readonly probes = new Map<string, { ended: Promise<void>; end: () => void }>();
	readonly clock = new StoreClock();
	private clockReadAt = -Infinity;
	private entries = new Map<string, State | StatedLimits>();
	private reading?: Promise<void>;
	/** What this process has changed since the read began that is under way, and which may not show it. */
	private changed = new Set<string>();
	/** The changes that the store does not have yet. */
	private readonly unstored = new Set<{ id: string }>();
	private readonly followers = new Set<object>();
	private timer?: NodeJS.Timeout;
	private readonly turns = new LRUCache<string, Mutex>({ max: 10_000 });

	constructor(
		private readonly store: { states: Entries<State | StatedLimits>; counts: Entries<Count> },
		private readonly readTime: () => Promise<number>,
	) {}

	get states(): State[] {
		return [...this.entries.values()].filter((entry) => 'address' in entry);
	}

	stateOf(id: string): State | undefined {
		return this.entries.get(id) as State | undefined;
	}

	limits(now: number): CallLimit[] {
		return [...this.entries.values()].flatMap((entry) =>
			'limits' in entry && !isStale(entry, now) ? entry.limits : [],
		);
	}

	read(): Promise<void> {
		if (this.reading) return this.reading;
		const changed = (this.changed = new Set([...this.unstored].map(({ id }) => id)));
		return (this.reading = this.store.states
			.list()
			.then((listed) => {
				const own = [...this.entries.values()].filter(({ id }) => changed.has(id));
				const others = listed.filter(({ id }) => !changed.has(id));
				this.entries = new Map([...others, ...own].map((entry) => [entry.id, entry]));
			})
			.finally(() => (this.reading = undefined)));
	}

	/** Keeps the copy fresh until the returned function is called. */
	follow(): () => void {
		const follower = {};
		this.followers.add(follower);
		this.timer ??= setInterval(
			() => void this.read().catch(() => undefined),
			READ_EVERY_MS,
		).unref();
		return () => {
			this.followers.delete(follower);
			if (this.followers.size > 0) return;
			clearInterval(this.timer);
			this.timer = undefined;
		};
	}

	/**
	 * The copy changes at once, so that the calls which this process is about to send see it. `setsClock` is for a
	 * change that must go by the store's own time: the clock is set before it is stored.
	 */
	async change(
		id: string,
		change: (state?: State) => State | undefined,
		{ setsClock = false } = {},
	): Promise<State | undefined> {
		this.keep(id, change(this.stateOf(id)));
		const unstored = { id };
		this.unstored.add(unstored);
		return await this.inTurn(id, async () => {
			if (setsClock) await this.readClock();
			const state = await this.store.states.change(id, (entry) =>
				change(entry as State | undefined),
			);
			this.keep(id, state);
			return state as State | undefined;
		}).finally(() => this.unstored.delete(unstored));
	}

	/** Returns whether this process has got the probe that is due. It must then end that. */
	async beginProbe(id: string): Promise<boolean> {
		let resolve!: () => void;
		const ended = new Promise<void>((each) => (resolve = each));
		const timer = setTimeout(() => end(), LONGEST_PROBE_MS).unref();
		const end = (): void => {
			clearTimeout(timer);
			this.probes.delete(id);
			resolve();
		};
		this.probes.set(id, { ended, end });
		let isOwn = false;
		try {
			await this.change(id, (state) => {
				const probed = withProbe(state, this.clock.now());
				isOwn = probed !== undefined;
				return probed ?? state;
			});
		} catch (error) {
			end();
			throw error;
		}
		if (!isOwn) end();
		return isOwn;
	}

	/** States a queue's limits. They are forgotten unless this is done again every few minutes. */
	async stateLimits(queue: string, limits: CallLimit[], now: number): Promise<void> {
		await this.store.states.change(queue, () =>
			limits.length > 0 ? { id: queue, changedAt: now, limits } : undefined,
		);
	}

	async reserve(limit: CallLimit, longestMs: number): Promise<{ at: number; isCounted: boolean }> {
		// Workers keep to one limit only as well as their clocks agree.
		if (performance.now() - this.clockReadAt > READ_EVERY_MS) await this.readClock();
		const { now } = this.clock;
		let reserved!: ReturnType<typeof reserve>;
		await this.store.counts.change(idOfLimit(limit), (count) => {
			reserved = reserve(count, limit, { now: now(), latest: now() + longestMs });
			return reserved.count;
		});
		return reserved;
	}

	/** Runs the work after all that this process has begun under that ID. */
	async inTurn<Result>(id: string, work: () => Promise<Result>): Promise<Result> {
		const turn = this.turns.get(id) ?? new Mutex();
		this.turns.set(id, turn);
		return await turn.runExclusive(work);
	}

	/** Frees space, and ends the holds that no call has come to end. */
	async sweep(now: number): Promise<void> {
		const { states, counts } = this.store;
		for (const { id } of (await states.list()).filter((entry) => isStale(entry, now)))
			await states.change(id, (entry) =>
				entry && isStale(entry, now) ? afterIdle(entry, now) : entry,
			);
		for (const { id } of (await counts.list()).filter((entry) => isStale(entry, now)))
			await counts.change(id, (entry) => (entry && !isStale(entry, now) ? entry : undefined));
	}

	private async readClock(): Promise<void> {
		this.clockReadAt = performance.now();
		this.clock.note(await this.readTime());
	}

	private keep(id: string, entry?: State | StatedLimits): void {
		this.changed.add(id);
		if (entry) this.entries.set(id, entry);
		else this.entries.delete(id);
	}
}
