// A trigger's waits are multiples of its Poll Interval, so a shorter one shortens them all.

/** The default Poll Interval. A longer one must not delay a report, or the following of a changed credential. */
const LONGEST_POLL_MS = 5000;
const POLLS_OF_GRACE = 6;

export function boundedPollMs(pollMs: number): number {
	return Math.min(pollMs, LONGEST_POLL_MS);
}

/** How long a trigger may be unable to work before an execution says so. */
export function graceMsOf(pollMs: number): number {
	return POLLS_OF_GRACE * boundedPollMs(pollMs);
}
