import { retrying } from './retry';

const LONGEST_INTERVAL_MS = 2000;
const RETRY_FOR_MS = 30_000;
const LONGEST_RETRY_MS = 300_000;

const listenersByInterval = new Map<number, Set<() => void>>();

/** All executions of a process share a timer, so that their renewals reach the store as one batch. */
function onEachTick(intervalMs: number, listener: () => void): () => void {
	const listeners = listenersByInterval.get(intervalMs) ?? startTicking(intervalMs);
	listeners.add(listener);
	return () => void listeners.delete(listener);
}

/** The timer ends at a tick without listeners, so that short executions need not each start one. */
function startTicking(intervalMs: number): Set<() => void> {
	const listeners = new Set<() => void>();
	const timer = setInterval(() => {
		if (listeners.size > 0) return listeners.forEach((each) => each());
		clearInterval(timer);
		listenersByInterval.delete(intervalMs);
	}, intervalMs).unref();
	listenersByInterval.set(intervalMs, listeners);
	return listeners;
}

/** Renews a lease, and describes what was lost, if anything. `mayHaveLapsed` is set after a gap as long as the lease. */
export type Renew = (mayHaveLapsed: boolean) => Promise<string | undefined>;

/** Renews one execution's leases, on claims and on jobs, while it runs and while it settles them. */
export class LeaseRenewer {
	/** What the execution has lost, such as "2 claim(s)". */
	readonly lost = new Set<string>();
	private readonly stoppers = new Map<string, () => void>();
	private readonly underWay = new Map<string, Promise<unknown>>();
	private stopped = false;
	private renewedAt = 0;

	constructor(private readonly warn: (message: string) => void) {}

	/** Renews a lease, unless one of that name is renewed already. Returns what undoes this call. */
	keepAlive(name: string, leaseMs: number, renew: Renew): () => void {
		if (this.stopped || this.stoppers.has(name)) return () => undefined;
		let sentAt = performance.now();
		const renewOnce = async (): Promise<void> => {
			const now = performance.now();
			const lost = await renew(now - sentAt >= leaseMs);
			// After a slow renewal the old time is kept, so that the next renewal checks for a lapse.
			if (performance.now() - sentAt < leaseMs || now - sentAt >= leaseMs) sentAt = now;
			this.renewedAt = performance.now();
			if (lost && !this.stopped) this.reportLoss(lost);
		};
		const stop = onEachTick(Math.min(LONGEST_INTERVAL_MS, leaseMs / 4), () => {
			if (this.underWay.has(name)) return;
			const renewal = renewOnce()
				.catch((error: Error) => this.warn(`Could not renew a lease: ${error.message}`))
				.finally(() => this.underWay.delete(name));
			this.underWay.set(name, renewal);
		});
		this.stoppers.set(name, stop);
		return () => {
			stop();
			this.stoppers.delete(name);
		};
	}

	stop(): void {
		this.stopped = true;
		for (const stop of this.stoppers.values()) stop();
	}

	/**
	 * Waits for the renewals that are under way. One that reached the store after a failure was reported
	 * would show the sender's next copy a live holder, and that copy would be dropped as a duplicate.
	 */
	async idle(): Promise<void> {
		await Promise.all(this.underWay.values());
	}

	/** Retries a call to the store until no lease has been renewed for that long. */
	whileLeased<T>(leaseMs: number, call: () => Promise<T>): Promise<T> {
		const startedAt = performance.now();
		const mayRetry = (): boolean =>
			performance.now() - Math.max(startedAt, this.renewedAt) < leaseMs &&
			performance.now() - startedAt < Math.max(leaseMs, LONGEST_RETRY_MS);
		return retrying(call, mayRetry, { maxDelay: 1000 });
	}

	/**
	 * Records how the execution ended, retrying through a restart of the store and for as long as its
	 * leases are still renewed. Never throws: what is not settled lapses, and counts as a crash.
	 */
	async retryWhileLeased(
		what: string,
		leaseMs: number,
		settle: () => Promise<unknown>,
	): Promise<void> {
		try {
			await this.whileLeased(Math.min(leaseMs, RETRY_FOR_MS), settle);
		} catch (error) {
			this.warn(`Could not settle ${what}, so the lease will lapse: ${(error as Error).message}`);
		}
	}

	private reportLoss(lost: string): void {
		if (this.lost.has(lost)) return;
		this.lost.add(lost);
		this.warn(`This execution has lost ${lost}, and another may be doing the same work`);
	}
}
