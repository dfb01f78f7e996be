const LONGEST_INTERVAL_MS = 2000;

/** Renews one lease until stopped. Beats never overlap, and a failed one does not end them. */
export class Heartbeat {
	private readonly timer: NodeJS.Timeout;
	private beating = false;

	constructor(leaseMs: number, renew: () => Promise<void>, onFault: (error: Error) => void) {
		const beat = (): void => {
			if (this.beating) return;
			this.beating = true;
			void renew()
				.catch(onFault)
				.finally(() => (this.beating = false));
		};
		this.timer = setInterval(beat, Math.min(LONGEST_INTERVAL_MS, leaseMs / 4)).unref();
	}

	stop(): void {
		clearInterval(this.timer);
	}
}
