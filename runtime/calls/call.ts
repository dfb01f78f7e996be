// One call: one node's work for one item, or for all if it takes them together.

import { AsyncLocalStorage } from 'node:async_hooks';

import { hasWritten, type CallLog, type CallRecord } from '../../core/calls/callLog';
import {
	allSucceeded,
	endsBadly,
	isInDoubt,
	judgeFailure,
	mayHaveWritten,
	resultOfError,
	worstLast,
	DONE,
	NOT_SENT,
	UNCLEAR,
	type Request,
	type Result,
	type Verdict,
} from '../../core/calls/outcome';
import { effectOf } from '../../core/calls/requests';
import { unshare } from '../../core/checkpoints/encoding';
import { digestOf } from '../../core/ids';
import { decode } from '../../core/payloads';
import { factsOf, isCausedBy, isTaskRunnerFault } from '../../n8n/errorFacts';
import type { HttpRequest } from '../../n8n/requestHelpers';
import { CallDestinations } from './callDestinations';
import { failureOfCall } from './callFailure';
import { CallKeys } from './callKeys';
import type { CallPlan, Made, Work } from './callPlan';
import { reopenIfLinkIsDead } from './deadLinks';
import type { Failure } from './failure';
import { InnerCalls } from './innerCalls';
import { isAtomic, isCode } from './nodeKinds';
import { sendRequest } from './sendRequest';

/** The call whose node is running, for the sub-workflows, models and tools that it uses. */
export const currentCall = new AsyncLocalStorage<Call | undefined>();

export class Call {
	readonly inner: InnerCalls;
	readonly keys: CallKeys;
	readonly destinations: CallDestinations;
	/** Set once the node has looked at more than its first item. */
	hasLeftFirstItem = false;
	/** Why the node could not get its credential. */
	credentialError?: unknown;
	private readonly earlier: Partial<CallRecord>;
	private readonly requests: Request[] = [];
	/** Stands for all that the node does, until it is seen to use n8n's helpers. */
	private unseen?: Request;
	private wroteInside = false;
	private isStoredInDoubt = false;
	/** Set if the call found that an earlier attempt's write cannot be repeated after all. */
	private doubt?: string;
	/** An error of the store, which the node must not swallow. */
	private halt?: { error: unknown };

	constructor(
		private readonly log: CallLog,
		readonly plan: CallPlan,
	) {
		if (plan.linksTo) reopenIfLinkIsDead(log, plan);
		this.earlier = log.get(plan.id) ?? {};
		const seed = digestOf(plan.id, String(this.earlier.round ?? 0));
		this.inner = new InnerCalls(log, seed, plan.agentTurn, plan.place, () => this.noteInnerWrite());
		this.keys = new CallKeys(seed, this.earlier, plan.keys);
		this.destinations = new CallDestinations(plan);
	}

	/** Whether `make` would run the node. */
	get isDue(): boolean {
		const { output, answered, madeFrom } = this.earlier;
		return madeFrom !== undefined || (output === undefined && !answered && !this.earlierDoubt());
	}

	/** Gives an earlier attempt's output, or makes the call and records it. Rejects if the job must not go on. */
	async make<Output>(work: Work<Output>): Promise<Made<Output>> {
		const { output, answered, madeFrom } = this.earlier;
		if (answered) return { output: work.fromResult(decode(answered.result)) };
		if (output !== undefined && (madeFrom === undefined || madeFrom === work.madeFrom?.()))
			return { output: unshare(output) as Output };
		const doubt = this.earlierDoubt();
		if (doubt) {
			this.log.set(this.plan.id, {
				...(this.earlier as CallRecord),
				...(!this.earlier.lacksOutput && doubt),
				wrote: true,
			});
			this.plan.onReach(true);
			return { failure: { ...this.failureOf(doubt), mustStop: true } };
		}

		if (this.plan.kind === 'unseen') this.unseen = await this.beginUnseenWrite('The node');
		const run = async (): Promise<Output> =>
			await currentCall.run(this, async () => await work.run());
		const ran = await this.destinations
			.askingModel(this.plan.model, () => this.inner.failures.length > 0, run)
			.then(
				(value) => ({ value }),
				(error: unknown) => ({ error }),
			);
		if (this.halt) throw this.halt.error;
		const wait = this.destinations.end();
		// The node has not run, so nothing is in doubt.
		if (wait && this.unseen) this.record({ outcome: 'failed' }, { wrote: this.earlier.wrote });
		if (wait)
			return {
				failure: {
					...this.failureOf({ outcome: 'failed' }, new Error(wait.message)),
					next: 'wait',
					wait,
					mustStop: true,
				},
			};
		return 'error' in ran ? this.failed(ran.error) : this.returned(ran.value, work);
	}

	/** Sends one of the node's requests, once it is safe against a crash. */
	async send(http: HttpRequest): Promise<unknown> {
		const effect = effectOf(http.method, http.url);
		if (effect === 'model' && this.inner.keepsAnswers)
			return await this.inner.askModel(async () => (await http.send()).value);
		const mayDouble = effect === 'write' && this.plan.kind !== 'reads';
		const keyed = mayDouble ? this.keys.keyFor(http) : undefined;
		const label = `${http.method} ${http.url?.host ?? ''}`.trim();
		if (mayDouble && !this.plan.mayRepeat && this.keys.hasChanged(keyed?.key)) {
			this.doubt = `${label} was sent before under another idempotency key`;
			throw new Error(this.doubt);
		}
		const request: Request = {
			label,
			isWrite: mayDouble || effect === 'idempotent',
			isSafe: !mayDouble || this.plan.mayRepeat || keyed !== undefined,
		};
		this.stopAssuming();
		const isFirst = this.requests.length === 0;

		try {
			return await this.destinations.send(http, request, isFirst, async (leave, answer) => {
				this.requests.push(request);
				if (keyed) this.keys.willSend(keyed.key);
				if (mayDouble && !this.plan.mayRepeat) await this.recordStart();
				await leave();
				return await sendRequest(http, keyed?.headers, request, answer);
			});
		} finally {
			if (keyed && request.result && !mayHaveWritten(request)) this.keys.close(keyed.key);
			// The API may refuse a repeat because the request was repaired, although the first one went through.
			if (
				keyed &&
				this.keys.wasSent(keyed.key) &&
				request.result?.outcome === 'refused' &&
				!this.plan.mayRepeat
			)
				this.doubt = `${label} got no clear answer, and its repeat ${request.result.seen}`;
		}
	}

	/** For work that cannot be watched. The caller sets the request's result. */
	async beginUnseenWrite(label: string): Promise<Request> {
		const request = { label, isWrite: true, isSafe: this.plan.mayRepeat };
		this.requests.push(request);
		if (!request.isSafe) await this.recordStart();
		return request;
	}

	/** A node that uses n8n's helpers is taken to use nothing else, unless it is the user's own code. */
	private stopAssuming(): void {
		if (!this.unseen || isCode(this.plan.node)) return;
		this.requests.splice(this.requests.indexOf(this.unseen), 1);
		[this.unseen, this.isStoredInDoubt] = [undefined, false];
		this.record({ outcome: 'failed' });
	}

	private async recordStart(): Promise<void> {
		const verdict = judgeFailure(this.requests, 'failed');
		if (!this.isStoredInDoubt) this.record(verdict, { wrote: this.earlier.wrote });
		try {
			if (!this.isStoredInDoubt) await this.log.flush();
		} catch (error) {
			this.halt = { error };
			throw error;
		}
		this.isStoredInDoubt ||= isInDoubt(verdict.outcome);
	}

	private earlierDoubt(): Verdict | undefined {
		const { outcome = 'failed', seen, lacksOutput } = this.earlier;
		if (this.plan.mayRepeat) return undefined;
		if (lacksOutput)
			return { outcome: 'partly_done', seen: 'it finished, but its output was too large to keep' };
		if (isInDoubt(outcome)) return { outcome, seen };
		if (!this.keys.hasExpired) return undefined;
		return {
			outcome: 'unknown',
			seen: `${seen ?? 'it was sent'}, and the API no longer keeps its idempotency key`,
		};
	}

	private failed<Output>(error: unknown): Made<Output> {
		const verdict = this.judge(error);
		this.inner.forgetUnusedAnswer();
		// A repaired request must not be refused for differing from the one that had this key.
		const renews = verdict.outcome === 'refused' && this.keys.open.length === 0;
		this.record(verdict, renews ? { renewals: (this.earlier.renewals ?? 0) + 1 } : {});
		return { failure: this.failureOf(verdict, error) };
	}

	private returned<Output>(output: Output, work: Work<Output>): Made<Output> {
		const goesOn = work.goesOn?.(output);
		const error = work.errorIn?.(output);
		if (this.doubt || this.inner.failures.some(({ mustStop }) => mustStop))
			return this.failed(error);
		if (goesOn === 'later') return { output };
		if (goesOn === 'afterWait') {
			this.record({ outcome: 'unknown', seen: 'it began to wait, and was not seen to finish' });
			return { output };
		}

		if (this.unseen && error === undefined) this.unseen.result = DONE;
		// An error beside requests that all succeeded is only a field of the answer, unless it is another item's.
		const hasFailed =
			error === undefined
				? endsBadly(this.requests)
				: this.hasLeftFirstItem || !allSucceeded(this.requests);
		if (hasFailed || this.inner.failures.length > 0) {
			const { failure } = this.failed(error);
			if (work.keepsErrors) this.log.set(this.plan.id, { ...this.log.get(this.plan.id)!, output });
			return { output, failure };
		}
		if (this.requests.length === 0 && this.plan.kind !== 'reads' && !this.inner.wereMade) {
			const madeFrom = work.madeFrom?.();
			if (madeFrom) this.record({ outcome: 'done' }, { output, madeFrom });
			return { output };
		}
		this.inner.forget();
		this.record({ outcome: 'done' }, { output, keys: undefined });
		return { output };
	}

	private judge(error: unknown): Verdict {
		if (this.doubt) return { outcome: 'unknown', seen: this.doubt };
		const facts = factsOf(error);
		const otherwise = isCausedBy(error, this.credentialError) ? NOT_SENT : UNCLEAR;
		if (this.unseen) this.unseen.result = this.resultOfUnseen(resultOfError(facts) ?? otherwise);
		const isLocal =
			this.requests.length === 0 && !this.inner.wereMade && this.plan.kind !== 'reads';
		const isRefusal = isLocal
			? !isTaskRunnerFault(error)
			: this.requests.length === 0 && resultOfError(facts)?.outcome === 'refused';
		// A node that has gone on past a failed item ends with a request that says nothing of that.
		const requests = this.plan.defersErrors ? worstLast(this.requests) : this.requests;
		return judgeFailure(requests, isRefusal ? 'refused' : 'failed');
	}

	/** An error about a later item says nothing of the earlier ones. */
	private resultOfUnseen(result: Result): Result {
		if (result.outcome === 'unknown' || !this.hasLeftFirstItem || isAtomic(this.plan.node))
			return result;
		return { outcome: 'done', seen: 'had gone on past its first item' };
	}

	private failureOf(verdict: Verdict, error?: unknown): Failure {
		return failureOfCall(this.plan, verdict, {
			error,
			fault: this.requests.at(-1)?.fault ?? this.destinations.modelFault,
			triedToWrite: this.requests.some(({ isWrite }) => isWrite),
			mustStop: this.doubt !== undefined,
			mayHaveWritten: !this.inner.wereMade && hasWritten(this.log.get(this.plan.id)),
			innerFailures: this.inner.failures,
		});
	}

	private noteInnerWrite(): void {
		if (this.wroteInside) return;
		this.wroteInside = true;
		if (!this.isStoredInDoubt) this.record({ outcome: 'failed' });
	}

	private record({ outcome, seen }: Verdict, changes: Partial<CallRecord> = {}): void {
		const { round, renewals, refusals } = this.earlier;
		const keys = this.keys.open.length > 0 ? [...this.keys.open] : undefined;
		const wrote =
			this.wroteInside ||
			this.doubt !== undefined ||
			this.requests.some(mayHaveWritten) ||
			this.earlier.wrote;
		const record: CallRecord = { outcome, seen, round, renewals, keys, wrote, ...changes };
		const { id, linksTo, place } = this.plan;
		this.log.set(id, { ...record, refusals, linksTo, place });
		if (this.requests.length > 0 || this.inner.wereMade) this.plan.onReach(wrote === true);
	}
}
