// What happens to a request: verify, split, filter, store, answer. None of that starts an execution.

import type { IDataObject, IWebhookFunctions, IWebhookResponseData } from 'n8n-workflow';

import { asProblem, Problem } from '../../core/problem';
import type { Scope } from '../../core/scope';
import { UNAVAILABLE, type Answer, type Delivery } from '../../core/senders/request';
import {
	refusalAnswer,
	REFUSALS,
	RequestCounter,
	type RefusalReason,
} from '../../core/senders/requestCounts';
import { detourItem, stopWith } from '../../n8n/detours';
import { Settings } from '../../n8n/settings';
import { storeNameIn, storeOf } from '../../runtime/node/openStore';
import type { Store } from '../../stores';
import { credentialsOf, keptCredentialsOf } from './credentials';
import { readRequest, send } from './http';
import { jobsIn, type ReadEvents } from './intake';
import { reportNoMatch } from './noMatch';
import { reportNoTrigger } from './noTrigger';
import { answerNotion } from './notionToken';
import { reportKept, storeOrKeep } from './outage';
import { WebhookQueue } from './queue';
import { logSparingly, mayStartExecution, reportRefusal } from './reports';
import { storeTestEvents } from './testEvents';
import { reportUnstored } from './unstored';
import { readVerifier, verifierOfUnsigned } from './verifier';

interface Outcome {
	answer: Answer;
	/** The input of an execution to start, for a test or to report a failure. */
	input?: IDataObject;
}

export async function receive(context: IWebhookFunctions): Promise<IWebhookResponseData> {
	const { answer, input } = await new Reception(context).handle();
	send(context, answer);
	return { noWebhookResponse: true, ...(input && { workflowData: [[{ json: input }]] }) };
}

const counters = new WeakMap<Store, Map<string, RequestCounter>>();

/** The handling of one request. */
class Reception {
	private readonly settings: Settings;
	private readonly isTest: boolean;

	constructor(private readonly context: IWebhookFunctions) {
		this.settings = Settings.ofTrigger(context);
		this.isTest = context.getMode() === 'manual';
	}

	/** Never throws, since n8n would answer 500 and save an execution for each request. */
	async handle(): Promise<Outcome> {
		try {
			return await this.verify();
		} catch (error) {
			return this.fail(UNAVAILABLE, asProblem(error));
		}
	}

	private async verify(): Promise<Outcome> {
		const { context, settings } = this;
		const read = await readRequest(context);
		if ('refusal' in read) return await this.refuse(read.refusal);
		const { request } = read;
		const verifier =
			verifierOfUnsigned(settings, request) ??
			(await readVerifier(credentialsOf(context), settings, this.isTest));
		const verdict =
			(await answerNotion(context, settings, verifier, request)) ?? verifier.judge(request);
		if ('refusal' in verdict)
			return await this.refuse(verdict.refusal, verifier.remedyFor(verdict.refusal, request));
		if ('answer' in verdict) {
			const refused =
				verdict.isWrongGuess && !this.isTest && (await this.refuse('wrong_signature'));
			return { ...refused, answer: verdict.answer };
		}
		return await this.accept(verdict.delivery, verifier.answer);
	}

	private async accept(delivery: Delivery, answer: Answer): Promise<Outcome> {
		const { context, settings } = this;
		try {
			const read = jobsIn(context, settings, delivery);
			const { jobs, droppedTypes } = read;
			const store = await this.openStore();
			if (this.isTest)
				return { answer, input: await storeTestEvents(context, settings, store, jobs) };
			const place = jobs.length > 0 && (await storeOrKeep(context, settings, store, jobs));
			this.count(store, (counter) => counter.verified(droppedTypes.length));
			if (place === 'kept') return { answer, input: reportKept(context) };
			// The events are stored, whatever comes of this.
			return { answer, input: await this.check(store, read).catch(() => undefined) };
		} catch (error) {
			const problem = asProblem(error);
			if (problem.code === 'job_too_large') {
				const { answer: refusal } = await this.refuse('too_large');
				return this.fail(
					refusal,
					new Problem(
						problem.code,
						`A verified request was refused. ${problem.message}`,
						REFUSALS.too_large.remedy,
					),
				);
			}
			if (this.isTest) return this.report(UNAVAILABLE, problem);
			return {
				answer: UNAVAILABLE,
				input: reportUnstored(context, settings, delivery, problem),
			};
		}
	}

	/** Gives the input of an execution if the request shows that no event gets to run. */
	private async check(store: Store, read: ReadEvents): Promise<IDataObject | undefined> {
		const { context, settings } = this;
		const queue = await new WebhookQueue(context, settings).in(store);
		const noMatch = await reportNoMatch(context, settings, store, queue.id, read);
		return read.jobs.length === 0 ? noMatch : await reportNoTrigger(context, settings, store);
	}

	private async refuse(reason: RefusalReason, remedy = REFUSALS[reason].remedy): Promise<Outcome> {
		const answer = refusalAnswer(reason);
		if (!this.isTest)
			this.count(await this.openStore(keptCredentialsOf), (counter) => counter.refused(reason));
		const outcome = this.report(answer, new Problem(reason, answer.body.message, remedy));
		return this.isTest ? outcome : { answer, input: reportRefusal(this.context, reason, remedy) };
	}

	/** Tells the user what went wrong: in the editor during a test, and otherwise in the log. */
	private report(answer: Answer, problem: Problem): Outcome {
		if (this.isTest) return { answer, input: detourItem(stopWith(problem)) };
		logSparingly(this.context, problem);
		return { answer };
	}

	/** Like `report`, and fails an execution now and then, because the sender's own events are being turned away. */
	private fail(answer: Answer, problem: Problem): Outcome {
		const input = mayStartExecution(this.context, 'failure', 1)
			? detourItem(stopWith(problem))
			: undefined;
		return { input, ...this.report(answer, problem) };
	}

	private async openStore(sourceOf = credentialsOf): Promise<Store> {
		return await storeOf(sourceOf(this.context), storeNameIn(this.settings));
	}

	/** No answer waits for this, or for a store that is down. */
	private count(store: Store, add: (counter: RequestCounter) => void): void {
		const addTo = ({ id }: Scope): void => {
			const byQueue = counters.get(store) ?? new Map<string, RequestCounter>();
			const counter = byQueue.get(id) ?? new RequestCounter(store.webhooks, id);
			counters.set(store, byQueue.set(id, counter));
			add(counter);
		};
		new WebhookQueue(this.context, this.settings).in(store).then(addTo, () => undefined);
	}
}
