import { setTimeout as sleep } from 'node:timers/promises';

import { randomToken } from '../ids';
import type { Limits, SurveyResult } from './store';

export interface Dispatch {
	limits: Limits;
	/** If it fails, it is asked again. Saying so is up to it. */
	survey: (wakeUps: string[]) => Promise<SurveyResult>;
	/** Starts an execution that carries this ID. Settles when it has ended, if ever. */
	wake: (id: string) => Promise<unknown>;
	warn: (message: string) => void;
	/** Called once when wake-ups have neither ended nor been answered for about ten minutes. */
	onLongSilence?: () => void;
	/** The longest rest while a wake-up is under way or the store fails, and otherwise. */
	pollMs: number;
	idleMs: number;
	/** How long a wake-up may go unanswered before another takes its place. */
	forgetAfterMs?: number;
	/** How many may wait in n8n's own queue, where they stand ahead of other executions. */
	mostAtOnce?: number;
}

interface WakeUp {
	sentAt: number;
	ended: boolean;
}

const SHORTEST_REST_MS = 10;
const LONGEST_BACKOFF_MS = 30_000;
/** In rounds, each twice as long as the one before. */
const LONG_SILENCE = 6;

/**
 * Sends as many wake-ups as there are jobs to start and slots to start them in. It holds no job
 * itself, so nothing is lost with it, and a wake-up too many only finds nothing to take.
 */
export class Dispatcher {
	private readonly unanswered = new Map<string, WakeUp>();
	private readonly loop: Promise<void>;
	private rest = new AbortController();
	private stopped = false;
	/** Rounds in a row in which wake-ups took no job. */
	private failures = 0;
	/** Rounds in a row in which wake-ups timed out without their executions ending. */
	private silences = 0;
	private quietUntil = 0;

	constructor(private readonly dispatch: Dispatch) {
		this.loop = this.run();
	}

	/** Something has changed in the queue: look again soon. */
	readonly nudge = (): void => this.rest.abort();

	async stop(): Promise<void> {
		this.stopped = true;
		this.nudge();
		await this.loop;
	}

	private async run(): Promise<void> {
		while (!this.stopped) {
			// Before the survey, so that a nudge during it is not lost.
			this.rest = new AbortController();
			const restMs = await this.round().catch(() => this.dispatch.pollMs);
			// The fixed pause merges a burst of notifications into one survey; only the rest can be cut short.
			await sleep(SHORTEST_REST_MS);
			await sleep(Math.max(restMs - SHORTEST_REST_MS, 0), undefined, {
				signal: this.rest.signal,
			}).catch(() => undefined);
		}
	}

	/** Returns how long to rest. */
	private async round(): Promise<number> {
		const {
			limits,
			survey,
			pollMs,
			idleMs,
			forgetAfterMs = 10_000,
			mostAtOnce = Infinity,
		} = this.dispatch;
		// While all workers are down, wake-ups pile up in n8n's own queue ever more slowly.
		const forgetBefore = performance.now() - forgetAfterMs * Math.min(2 ** this.silences, 32);
		// Before the survey: one that ends during it may have taken its job just too late to be seen.
		const overdue = [...this.unanswered].filter(
			([, { ended, sentAt }]) => ended || sentAt <= forgetBefore,
		);
		const {
			answered,
			startable,
			freeSlots,
			changesInMs = idleMs,
		} = await survey([...this.unanswered.keys()]);

		for (const id of answered) this.unanswered.delete(id);
		const failed = overdue.filter(([id]) => this.unanswered.delete(id));
		if (answered.length > 0) [this.failures, this.silences, this.quietUntil] = [0, 0, 0];
		if (failed.some(([, { ended }]) => !ended) && ++this.silences === LONG_SILENCE)
			this.dispatch.onLongSilence?.();
		if (failed.length > 0) this.backOff();

		const quietMs = this.quietUntil - performance.now();
		if (quietMs > 0) return Math.min(quietMs, pollMs);
		const wanted = Math.min(Math.ceil(startable / limits.batchSize), freeSlots, mostAtOnce);
		while (!this.stopped && this.unanswered.size < wanted) this.send();
		return Math.max(Math.min(changesInMs, this.unanswered.size > 0 ? pollMs : idleMs), 0);
	}

	private send(): void {
		const id = randomToken();
		const wakeUp = { sentAt: performance.now(), ended: false };
		this.unanswered.set(id, wakeUp);
		const onEnd = (): void => {
			wakeUp.ended = true;
			// A slot is free, which no notification says behind a transaction pooler.
			this.nudge();
		};
		void this.dispatch.wake(id).then(onEnd, onEnd);
	}

	private backOff(): void {
		this.quietUntil = performance.now() + Math.min(100 * 2 ** this.failures, LONGEST_BACKOFF_MS);
		if (++this.failures === 5) {
			this.dispatch.warn(
				"Jobs are waiting, but executions do not take them. Check that workers are running and have this package, and look at the workflow's failed executions.",
			);
		}
	}
}
