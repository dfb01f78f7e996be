import { retrying } from './retry';

const LONGEST_BEAT_MS = 2000;
const LONGEST_PERSISTENCE_MS = 30_000;

/** Looks after one execution's leases, on claims and on jobs, while it lives and as it ends. */
export class Keeper {
	private readonly timers = new Map<string, NodeJS.Timeout>();
	private stopped = false;

	constructor(private readonly warn: (message: string) => void) {}

	/** Renews a lease, unless one of that name is renewed already. Returns what undoes this call. */
	keepAlive(name: string, leaseMs: number, renew: () => Promise<void>): () => void {
		if (this.stopped || this.timers.has(name)) return () => undefined;
		let renewing = false;
		const beat = (): void => {
			if (renewing) return;
			renewing = true;
			void renew()
				.catch((error: Error) => this.warn(`Could not renew a lease: ${error.message}`))
				.finally(() => (renewing = false));
		};
		this.timers.set(name, setInterval(beat, Math.min(LONGEST_BEAT_MS, leaseMs / 4)).unref());
		return () => {
			clearInterval(this.timers.get(name));
			this.timers.delete(name);
		};
	}

	stop(): void {
		this.stopped = true;
		for (const timer of this.timers.values()) clearInterval(timer);
	}

	/**
	 * Sends an execution's last word, through a restart of the store if need be, since nobody else
	 * knows how it ended. Never throws: what is not settled lapses, and is noticed as a crash.
	 */
	async persist(what: string, leaseMs: number, settle: () => Promise<unknown>): Promise<void> {
		const giveUpAt = performance.now() + Math.min(leaseMs, LONGEST_PERSISTENCE_MS);
		try {
			await retrying(settle, () => performance.now() < giveUpAt, { maxDelay: 1000 });
		} catch (error) {
			this.warn(`Could not settle ${what}, so the lease will lapse: ${(error as Error).message}`);
		}
	}
}
