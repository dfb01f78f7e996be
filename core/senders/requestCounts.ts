// The webhook requests that become no job. They are only counted, so that they cannot fill the store.

import { setTimeout as sleep } from 'node:timers/promises';

import { MAX_JOBS_AT_ONCE } from '../limits';
import { quote } from '../problem';

/** This many refusals in a run need attention. One or two may be somebody trying the address out. */
const ALARMING_RUN = 3;
/** A verified request ends a run once nothing has been refused for this long. */
const RUN_ENDS_AFTER_MS = 3_600_000;
const WRITE_EVERY_MS = 1000;
const REPORT_VERIFIED_EVERY_MS = 60_000;

export const REFUSALS = {
	no_signature: {
		status: 401,
		because: 'it had no signature',
		remedy: 'Check "Sender", and that the sender has been given a secret.',
	},
	wrong_signature: {
		status: 401,
		because: 'its signature did not match the secret',
		remedy: "Paste the secret from the sender's settings into the credential again.",
	},
	stale: {
		status: 401,
		because: 'it was signed too long ago',
		remedy:
			'Check the clock of n8n\'s machine, or raise "Signature Tolerance" under Tuning, on the node\'s Settings tab.',
	},
	too_large: {
		status: 413,
		because: 'it was too large',
		remedy: `A request may have 16 MiB and ${MAX_JOBS_AT_ONCE} events. Have the sender send less at once.`,
	},
	unreadable: {
		status: 400,
		because: 'it could not be read',
		remedy:
			'It was cut short, or is not packed as its Content-Encoding says. Check any proxy before n8n.',
	},
};

export type RefusalReason = keyof typeof REFUSALS;

export function refusalAnswer(reason: RefusalReason): {
	status: number;
	body: { message: string };
} {
	const { status, because } = REFUSALS[reason];
	return { status, body: { message: `A request was refused, because ${because}` } };
}

export interface RequestTally {
	/** Events that were left out for their type. */
	filtered: number;
	refused: number;
	/** Of the last refusal. */
	reason?: RefusalReason;
	/** Set if a request was verified. */
	endsRunAfterMs?: number;
}

export interface RefusalRun {
	count: number;
	since: number;
	lastAt: number;
	reason: RefusalReason;
}

export interface RequestCounts {
	filtered: number;
	refused: number;
	run?: RefusalRun;
}

export interface RequestStore {
	/** Adds a tally once, however often it is sent with the same receipt. */
	addRequests(queue: string, tally: RequestTally, receipt?: string): Promise<void>;
	/** Gives nothing for a queue that has had no request. */
	countRequests(queue: string): Promise<RequestCounts | undefined>;
}

export function alarmingRunIn({ run }: Partial<RequestCounts> = {}): RefusalRun | undefined {
	return run && run.count >= ALARMING_RUN ? run : undefined;
}

export function refusalSummary(queueLabel: string, { count, reason }: RefusalRun): string {
	const { because, remedy } = REFUSALS[reason];
	return `The webhook of ${quote(queueLabel)} has refused ${count.toLocaleString('en-US')} requests, the last because ${because}. ${remedy}`;
}

/** Counts one queue's requests in this process, and writes once a second at most, however many come. */
export class RequestCounter {
	private unwritten?: RequestTally;
	private isWriting = false;
	private reportedVerifiedAt = -Infinity;

	constructor(
		private readonly store: RequestStore,
		private readonly queue: string,
	) {}

	refused(reason: RefusalReason): void {
		this.change((tally) => Object.assign(tally, { refused: tally.refused + 1, reason }));
	}

	verified(filteredEvents: number): void {
		const isRecent = performance.now() - this.reportedVerifiedAt < REPORT_VERIFIED_EVERY_MS;
		if (isRecent && filteredEvents === 0) return;
		this.reportedVerifiedAt = performance.now();
		this.change((tally) => {
			tally.filtered += filteredEvents;
			tally.endsRunAfterMs = RUN_ENDS_AFTER_MS;
		});
	}

	/** Writes now what would wait for its second to end. */
	async flush(): Promise<void> {
		const tally = this.unwritten;
		this.unwritten = undefined;
		// Counts are given up while the store is down, which the failed executions report.
		if (tally) await this.store.addRequests(this.queue, tally).catch(() => undefined);
	}

	private change(apply: (tally: RequestTally) => unknown): void {
		apply((this.unwritten ??= { filtered: 0, refused: 0 }));
		if (!this.isWriting) void this.keepWriting();
	}

	private async keepWriting(): Promise<void> {
		this.isWriting = true;
		while (this.unwritten) {
			await this.flush();
			await sleep(WRITE_EVERY_MS, undefined, { ref: false });
		}
		this.isWriting = false;
	}
}
