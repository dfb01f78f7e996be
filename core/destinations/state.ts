// What the store knows of a destination, and how each answer changes that. Times are on the store's clock.

import type { CallLimit } from './limits';

/** An address with a credential. */
export interface Destination {
	id: string;
	/** A host and a port. A path, a query or a login can hold a secret. */
	address: string;
	/** The name of the credential, if it is one of n8n's. */
	credential?: string;
}

/** `asked`: the API has named a time. `limit`: it has said "too many", and no time. */
export const CAUSES = ['asked', 'limit', 'outage', 'credential'] as const;
export type Cause = (typeof CAUSES)[number];

export interface Trouble {
	cause: Cause;
	/** As in "was answered 503". */
	seen: string;
	pauseMs?: number;
}

export interface Hold extends Pick<Trouble, 'cause' | 'seen'> {
	since: number;
	/** When the next call may go. */
	until: number;
	/** Set while that call is under way. */
	isProbed?: boolean;
	/** The queue whose trigger has told people of it. */
	toldBy?: string;
}

/** This is a stored format. A destination that is well has no state. */
export interface State extends Destination {
	changedAt: number;
	/** The jobs that have failed there since the last call that did not. */
	failedJobs?: string[];
	hold?: Hold;
	/** The last hold that people were told of, once it is over. It is untried if no call has ended it. */
	ended?: Hold & { at: number; isTold?: boolean; isUntried?: true };
}

/** The limits that one queue's trigger has stated. They hold for all. */
export interface StatedLimits {
	id: string;
	changedAt: number;
	limits: CallLimit[];
}

/** So many that a job which always fails, or a few of them, hold nobody else. */
const FAILED_JOBS_FOR_HOLD = 5;
export const SHORTEST_PAUSE_MS = 2000;
const LONGEST_PAUSE_MS = 5 * 60_000;
/** After this, another call may probe, since this one's worker may be dead. */
export const LONGEST_PROBE_MS = 30_000;
const FORGET_AFTER_MS = 15 * 60_000;
/** How long the end of a hold waits for the trigger that is to tell of it. */
const LONGEST_UNTOLD_MS = 86_400_000;

/** A quarter of the time that it has lasted, so that jobs go on soon after a short outage. */
function pauseAfter(sinceMs: number): number {
	return Math.round(Math.min(Math.max(sinceMs / 4, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS));
}

/** Whether nothing has called it for so long that its state says nothing any more. */
export function isStale(
	{ changedAt, hold }: Pick<State, 'changedAt' | 'hold'>,
	now: number,
): boolean {
	return now > Math.max(changedAt, hold?.until ?? 0) + FORGET_AFTER_MS;
}

/** What is left of a stale entry: only the end of a hold, while people have yet to be told of that. */
export function afterIdle(entry: State | StatedLimits, now: number): State | undefined {
	if ('limits' in entry) return undefined;
	const { hold, id, address, credential } = entry;
	const ended = hold?.toldBy ? { ...hold, at: now, isUntried: true as const } : entry.ended;
	if (!ended || 'isTold' in ended || now - ended.at > LONGEST_UNTOLD_MS) return undefined;
	return { id, address, credential, changedAt: now, ended };
}

/** `job` is given if that job has not failed there before. */
export function afterTrouble(
	state: State | undefined,
	destination: Destination,
	{ cause, seen, pauseMs }: Trouble,
	{ now, job, wasProbe }: { now: number; job?: string; wasProbe?: boolean },
): State {
	const {
		hold,
		ended,
		failedJobs = [],
	} = (state && isStale(state, now) ? afterIdle(state, now) : state) ?? {};
	const base = { ...destination, changedAt: now, ended };
	if (!hold && cause === 'outage') {
		const failed = [...new Set([...failedJobs, ...(job ? [job] : [])])];
		if (failed.length < FAILED_JOBS_FOR_HOLD) return { ...base, failedJobs: failed };
	}
	// A call that left before the hold began brings no news, unless it names a time.
	if (hold && !wasProbe && pauseMs === undefined && hold.until > now) return { ...base, hold };
	const since = hold?.since ?? now;
	const until = Math.max(
		now + (pauseMs ?? pauseAfter(now - since)),
		hold?.cause === 'asked' ? hold.until : 0,
	);
	return { ...base, hold: { since, until, cause, seen, toldBy: hold?.toldBy } };
}

/** `sentAt` is when the call left. One from before a hold does not end it. */
export function afterSuccess(
	state: State | undefined,
	now: number,
	sentAt: number,
	wasProbe: boolean,
): State | undefined {
	if (!state) return undefined;
	const { hold, ended, id, address, credential } = state;
	const isOver =
		hold?.cause === 'asked' ? sentAt >= hold.until : wasProbe || sentAt > (hold?.since ?? 0);
	if (hold && !isOver) return state;
	const last = hold?.toldBy ? { ...hold, at: now } : ended;
	return last && { id, address, credential, changedAt: now, ended: last };
}

/** Gives nothing unless a probe is due. */
export function withProbe(state: State | undefined, now: number): State | undefined {
	if (!state?.hold || state.hold.until > now) return undefined;
	return {
		...state,
		changedAt: now,
		hold: { ...state.hold, until: now + LONGEST_PROBE_MS, isProbed: true },
	};
}

/** The hold that keeps calls from leaving. One for a time that the API has named needs no probe to end. */
export function holdOf(state: State | undefined, now: number): Hold | undefined {
	const { hold } = state ?? {};
	if (!hold || isStale(state!, now)) return undefined;
	return hold.cause === 'asked' && hold.until <= now ? undefined : hold;
}

/** As in `api.example.com with the credential "Shop"`. */
export function nameOf({ address, credential }: Destination): string {
	return credential === undefined ? address : `${address} with the credential "${credential}"`;
}
