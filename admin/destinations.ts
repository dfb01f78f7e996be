// What people are told of held destinations.

import ms from 'ms';

import { holdOf, nameOf, type Cause, type Hold, type State } from '../core/destinations/state';
import { Problem } from '../core/problem';
import type { Scope } from '../core/scope';
import type { Store } from '../stores';

const REMEDIES: Record<Cause, string> = {
	asked:
		'The API has asked for a pause, and the jobs go on by themselves after it. To stay under its limit, add the option "Call Limits".',
	limit:
		'The API says that it gets too many calls, or that a quota is used up. One call tries now and then, and the jobs go on by themselves. To stay under its limit, add the option "Call Limits".',
	outage:
		'Nothing needs doing here: one call tries now and then, and the jobs go on by themselves once it answers.',
	credential:
		'Put the credential right. One call tries now and then, and the jobs go on by themselves once it is accepted.',
};

/** By destination, how many jobs wait for it: of these queues, or of all. */
export async function waitingFor(
	{ queues, jobs }: Store,
	among?: Scope[],
): Promise<Map<string, number>> {
	const counts = new Map<string, number>();
	for (const queue of among ?? (await queues.list()))
		for (const { destination, count } of await jobs.listWaiting(queue.id, 1))
			counts.set(destination, (counts.get(destination) ?? 0) + count);
	return counts;
}

export interface Held {
	state: State;
	hold: Hold;
}

/** The oldest first. */
export async function heldDestinations({ destinations }: Store, now: number): Promise<Held[]> {
	await destinations.read();
	return destinations.states
		.flatMap((state) => {
			const hold = holdOf(state, now);
			return hold ? { state, hold } : [];
		})
		.sort((a, b) => a.hold.since - b.hold.since);
}

/** Only a person can mend a credential. Any other hold is usually over soon. */
export function isWorthTelling(state: State, now: number, afterMs: number): boolean {
	const hold = holdOf(state, now);
	return (
		hold !== undefined &&
		!hold.toldBy &&
		(hold.cause === 'credential' || now - hold.since >= afterMs)
	);
}

export function heldProblem(state: State, jobCount: number, now: number): Problem {
	const { cause, seen, since } = state.hold!;
	const howLong = cause === 'credential' ? '' : ` for ${ms(now - since, { long: true })}`;
	return new Problem(
		'destination_held',
		`Calls to ${nameOf(state)} have been held${howLong}, because the last one ${seen}. ${jobCount} job(s) wait, and use no attempts`,
		REMEDIES[cause],
	);
}

export function overProblem(state: State): Problem {
	const { since, at, isUntried } = state.ended!;
	if (isUntried)
		return new Problem(
			'destination_free',
			`Calls to ${nameOf(state)} are no longer held, because no job has tried it for a while. The next call will show whether it works`,
			'This execution has failed only so that the Error Workflow hears of it.',
		);
	return new Problem(
		'destination_free',
		`Calls to ${nameOf(state)} work again, after ${ms(at - since, { long: true })}`,
		'The jobs that waited go on by themselves. This execution has failed only so that the Error Workflow hears of it.',
	);
}

/** Lets the next call go now. */
export async function tryNow({ destinations }: Store, id: string, now: number): Promise<void> {
	await destinations.change(id, (state) =>
		state?.hold ? { ...state, hold: { ...state.hold, until: now } } : state,
	);
}
