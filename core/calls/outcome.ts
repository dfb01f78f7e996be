// Decides what became of a call, from its requests and its error.

import type { Destination, Trouble } from '../destinations/state';

/**
 * - `failed`: it had no effect that a repeat would double, and another try may succeed.
 * - `refused`: it had none either, and would fail the same way again.
 * - `unknown`: it may have written.
 * - `partly_done`: it wrote, and then failed.
 */
export type CallOutcome = 'done' | 'failed' | 'refused' | 'unknown' | 'partly_done';

/** What became of one request, and in what words to tell a person. */
export interface Result {
	outcome: Exclude<CallOutcome, 'partly_done'>;
	seen: string;
}

/** A request of a call. Work that cannot be watched counts as one request. */
export interface Request {
	/** Its method and host. A path or a query can hold a secret. */
	label: string;
	isWrite: boolean;
	/** Whether sending it again cannot double an effect. */
	isSafe: boolean;
	/** Absent while it is under way. */
	result?: Result;
	/** Present if its answer, or the lack of one, says that its destination is in trouble. */
	fault?: Fault;
}

export interface Fault {
	destination: Destination;
	trouble: Trouble;
}

/** What an error says for itself. */
export interface ErrorFacts {
	status?: number;
	/** Of the socket, or of TLS. */
	code?: string;
	syscall?: string;
	smtpCode?: number;
	sqlState?: string;
	/** Set if the workflow's own expression or code threw it. */
	isWorkflowError?: boolean;
}

const PASSING_STATUSES = [401, 408, 409, 425, 429, 500, 503];
const NEVER_SENT =
	/^(ENOTFOUND|EAI_AGAIN|EDNS|ECONNREFUSED|ERR_TLS_CERT_ALTNAME_INVALID)$|CERT|UNABLE_TO_VERIFY/;
const TIMEOUTS = ['ECONNABORTED', 'ETIMEDOUT', 'ESOCKETTIMEDOUT'];
/** A wrong login, a deadlock, a lack of resources, a lock, a cancelled statement, a server that is starting. */
const PASSING_SQL_STATES = /^(28|40|53|55|57014|57P03)/;
/** The connection ended, which can happen after the commit. */
const UNKNOWN_SQL_STATES = /^(08|57P0[12]|58|XX)/;

export const DONE: Result = { outcome: 'done', seen: 'was answered' };
export const NOT_SENT: Result = { outcome: 'failed', seen: 'was not sent' };
export const UNCLEAR: Result = {
	outcome: 'unknown',
	seen: 'ended with an error that does not say how far it got',
};
export const NO_ANSWER: Result = {
	outcome: 'unknown',
	seen: 'was under way when its execution ended',
};

export function resultOfStatus(status: number): Result {
	const seen = `was answered ${status}`;
	if (status < 400) return { outcome: 'done', seen };
	if (PASSING_STATUSES.includes(status)) return { outcome: 'failed', seen };
	// A gateway's error says nothing of what the server behind it did.
	return { outcome: status < 500 ? 'refused' : 'unknown', seen };
}

export function isTimeout({ code = '' }: ErrorFacts): boolean {
	return TIMEOUTS.includes(code);
}

/** Gives nothing for an error that does not say how far its request got. */
export function resultOfError(facts: ErrorFacts): Result | undefined {
	const { status, code = '', syscall, smtpCode, sqlState } = facts;
	if (status !== undefined && status >= 400) return resultOfStatus(status);
	if (smtpCode !== undefined) {
		const isPassing = smtpCode < 500 || code === 'EAUTH';
		return { outcome: isPassing ? 'failed' : 'refused', seen: `was answered ${smtpCode}` };
	}
	if (sqlState !== undefined) {
		const seen = `was answered with the code ${sqlState}`;
		if (UNKNOWN_SQL_STATES.test(sqlState)) return { outcome: 'unknown', seen };
		return { outcome: PASSING_SQL_STATES.test(sqlState) ? 'failed' : 'refused', seen };
	}
	if (NEVER_SENT.test(code) || syscall === 'connect')
		return { outcome: 'failed', seen: `was never sent (${code})` };
	if (facts.isWorkflowError || code === 'EENVELOPE' || code === 'ERR_INVALID_URL')
		return { outcome: 'refused', seen: 'was not sent' };
	if (isTimeout(facts)) return { outcome: 'unknown', seen: 'got no answer in time' };
	return code === '' ? undefined : { outcome: 'unknown', seen: `got no whole answer (${code})` };
}

export interface Verdict {
	outcome: CallOutcome;
	seen?: string;
}

/** Judges a call that did not succeed. `otherwise` is its outcome if none of its requests is to blame. */
export function judgeFailure(requests: Request[], otherwise: 'failed' | 'refused'): Verdict {
	const outcomeOf = ({ result = NO_ANSWER }: Request): Result['outcome'] => result.outcome;
	const seenOf = ({ label, result = NO_ANSWER }: Request): string => `${label} ${result.seen}`;

	const writes = requests.filter(({ isSafe }) => !isSafe);
	const inDoubt = writes.find((write) => outcomeOf(write) === 'unknown');
	if (inDoubt) return { outcome: 'unknown', seen: seenOf(inDoubt) };
	const written = writes.filter((write) => outcomeOf(write) === 'done');
	if (written.length > 0) {
		const times = written.length > 1 ? `, as were ${written.length - 1} more` : '';
		return {
			outcome: 'partly_done',
			seen: `${seenOf(written[0])}${times}, and then the node failed`,
		};
	}

	const last = requests.at(-1);
	if (!last || outcomeOf(last) === 'done') return { outcome: otherwise };
	return { outcome: outcomeOf(last) === 'refused' ? 'refused' : 'failed', seen: seenOf(last) };
}

export function worstLast(requests: Request[]): Request[] {
	const rank = ({ result = NO_ANSWER }: Request): number =>
		['done', 'refused', 'failed', 'unknown'].indexOf(result.outcome);
	return requests.toSorted((a, b) => rank(a) - rank(b));
}

export function allSucceeded(requests: Request[]): boolean {
	return requests.length > 0 && requests.every(({ result }) => result?.outcome === 'done');
}

/** Whether a node that gave no error has passed over one: in its last request, or in a write that may have happened. */
export function endsBadly(requests: Request[]): boolean {
	return requests.some(({ isSafe, result: { outcome } = NO_ANSWER }, index) =>
		index === requests.length - 1 ? outcome !== 'done' : !isSafe && outcome === 'unknown',
	);
}

export function mayHaveWritten({ isWrite, result = NO_ANSWER }: Request): boolean {
	return isWrite && (result.outcome === 'done' || result.outcome === 'unknown');
}

export function isInDoubt(outcome: CallOutcome): outcome is 'unknown' | 'partly_done' {
	return outcome === 'unknown' || outcome === 'partly_done';
}
