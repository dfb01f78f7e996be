// The question that a job in review asks, and a person's answers to it.

import type { Payload } from '../payloads';
import { Problem, quote } from '../problem';

export interface Answer {
	happened: boolean;
	/** What the call would have returned. */
	result?: Payload;
}

/** A call that may have happened. */
export interface Doubt {
	id: string;
	node: string;
	/** The name of the sub-workflow that the node is in. */
	workflow?: string;
	/** Counted from 1. Absent if the node took all its items in one call, or had only one. */
	item?: number;
	outcome: 'unknown' | 'partly_done';
	seen: string;
	answer?: Answer;
}

export type Place = Pick<Doubt, 'node' | 'workflow' | 'item'>;

/** This is a stored format. */
export interface Review {
	/** The first of the calls in doubt. The rest come up once these are settled. */
	calls: Doubt[];
	count: number;
	/** For each call in doubt, listed or not, that has no answer of its own. */
	answer?: Answer;
}

interface JobState {
	state: string;
	progress?: { review?: Review };
}

const MOST_LISTED = 100;

/** Follows a sentence that has "It happened" and then "It did not". */
export const PARTLY_DONE_MEANS =
	" The first leaves the rest of that node's work undone, and the second repeats all of it.";

export function reviewOf(doubts: Doubt[]): Review {
	return { calls: doubts.slice(0, MOST_LISTED), count: doubts.length };
}

/** The calls that wait for a person's answer. */
export function openCallsOf({ state, progress }: JobState): Doubt[] {
	const review = state === 'dead' ? progress?.review : undefined;
	return !review || review.answer ? [] : review.calls.filter(({ answer }) => !answer);
}

export function needsReview(job: JobState): boolean {
	return openCallsOf(job).length > 0;
}

/** Adds an answer for the calls that match, or for all that have none. */
export function withAnswer(
	review: Review,
	answer: Answer,
	matches?: (call: Doubt) => boolean,
): Review {
	if (!matches) return { ...review, answer };
	const calls = review.calls.map((call) =>
		!call.answer && matches(call) ? { ...call, answer } : call,
	);
	return { ...review, calls };
}

/** As in `item 3 of "Charge"`. */
export function nameOfCall({ node, workflow, item }: Place): string {
	const where = quote(node) + (workflow === undefined ? '' : ` in ${quote(workflow)}`);
	return item === undefined ? where : `item ${item} of ${where}`;
}

/** What the failed execution says. `dashboardUrl` leads to the job's page. */
export function reviewProblem(
	{ calls: [first], count }: Review,
	jobId: number,
	dashboardUrl?: string,
): Problem {
	const others = count > 1 ? `, and so may ${count - 1} more` : '';
	const where = dashboardUrl ? `at ${dashboardUrl}` : "by the link in the job's failed execution";
	const meaning = first.outcome === 'partly_done' ? PARTLY_DONE_MEANS : '';
	return new Problem(
		first.outcome === 'unknown' ? 'unknown_outcome' : 'partly_done',
		`The call for ${nameOfCall(first)} may have happened${others}: ${first.seen}`,
		`Job ${jobId} has stopped for review, so that nothing is done twice. Check at the provider whether the work was done. Then answer "It happened" or "It did not" ${where}, or with the operation Resolve Call of the Dedup Queue node.${meaning} If repeating this node does no harm, type its name into "Safe to Repeat", under Retries in the trigger or in Durable Run.`,
	);
}
