/** Spaces out the reports of a trouble that lasts. The pause after each is twice the one before, until the trouble stops. */
export class Spacing {
	private pauseMs = 0;
	private nextAt = -Infinity;

	constructor(
		private readonly shortestMs: number,
		private readonly longestMs: number,
	) {}

	/** How long the next report must wait. */
	get restMs(): number {
		return Math.max(this.nextAt - performance.now(), 0);
	}

	/** Notes a report. */
	use(): void {
		const now = performance.now();
		const hadStopped = now - this.nextAt > this.longestMs;
		this.pauseMs = hadStopped ? this.shortestMs : Math.min(2 * this.pauseMs, this.longestMs);
		this.nextAt = now + this.pauseMs;
	}

	/** Notes a report if one is due, and says whether it is. */
	tryUse(): boolean {
		if (this.restMs > 0) return false;
		this.use();
		return true;
	}
}
