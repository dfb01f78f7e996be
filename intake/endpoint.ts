// What happens to a request for a route: verify, store, answer.

import type { IncomingMessage } from 'node:http';

import { parse as parseQuery } from 'qs';

import { KEY_VARIABLE } from '../core/intake/intakeServer';
import { verificationOf, type Route } from '../core/intake/routes';
import { MAX_JOBS_AT_ONCE } from '../core/limits';
import { asProblem, Problem, quote } from '../core/problem';
import { eventsIn } from '../core/senders/events';
import { answerAboutToken } from '../core/senders/notionToken';
import {
	toPortable,
	UNAVAILABLE,
	type Answer,
	type Delivery,
	type WebhookRequest,
} from '../core/senders/request';
import {
	REFUSALS,
	refusalAnswer,
	RequestCounter,
	type RefusalReason,
} from '../core/senders/requestCounts';
import { Verifier, type Verdict } from '../core/senders/verifier';
import type { Store } from '../stores';
import { Body } from './body';
import type { Config } from './config';
import { inboxWriter } from './inboxWriter';
import { log, logSparingly } from './log';
import { requests, type Outcome } from './metrics';

const TOKENS_A_MINUTE = 10;

/** What a route's requests are verified with, or why they cannot be. */
type Checks = { verifier: Verifier; baseUrls: string[] } | { problem: string };

/** Serves one route, through all its renewals. */
export class Endpoint {
	readonly counter: RequestCounter;
	/** Whether a trigger seems to be there to move its requests. */
	hasTrigger = true;
	private checks: Checks;
	private readonly write: (content: string) => Promise<void>;
	private tokenWrites: number[] = [];

	constructor(
		private readonly store: Store,
		private readonly config: Config,
		private route: Route,
	) {
		this.counter = new RequestCounter(store.webhooks, route.queue);
		this.write = inboxWriter(store.inbox, route);
		this.checks = checksOf(route, config);
	}

	renew(route: Route): void {
		if (route.encrypted !== this.route.encrypted) this.checks = checksOf(route, this.config);
		this.route = route;
	}

	/** `target` is the path and the query as they were called. Never throws. */
	async answer(incoming: IncomingMessage, target: string): Promise<Answer> {
		const body = new Body(incoming);
		try {
			const bytes = await body.read();
			if (bytes === 'no_room') return this.fail('Too many large requests are under way at once.');
			return typeof bytes === 'string'
				? this.refuse(bytes)
				: await this.verify(incoming, target, bytes);
		} catch (error) {
			return this.fail(asProblem(error).withRemedy);
		} finally {
			body.release();
		}
	}

	private async verify(incoming: IncomingMessage, target: string, bytes: Buffer): Promise<Answer> {
		if ('problem' in this.checks) return this.fail(this.checks.problem);
		const {
			verifier,
			baseUrls: [baseUrl, otherBaseUrl],
		} = this.checks;
		const queryAt = target.indexOf('?');
		const request: WebhookRequest = {
			method: incoming.method!,
			url: baseUrl + target,
			headers: incoming.headers as WebhookRequest['headers'],
			// As n8n's Express does, so that an event is the same by both ways.
			query: queryAt < 0 ? {} : parseQuery(target.slice(queryAt + 1), { allowPrototypes: true }),
			bytes,
		};
		let verdict = (await this.answerAboutToken(verifier, request)) ?? verifier.judge(request);
		// A proxy may send the Production URL's requests here too, which are signed with that address.
		if (
			'refusal' in verdict &&
			verdict.refusal === 'wrong_signature' &&
			otherBaseUrl &&
			verifier.sender.signature?.coversUrl
		)
			verdict = verifier.judge({ ...request, url: otherBaseUrl + target });
		if ('refusal' in verdict) {
			const { refusal } = verdict;
			return this.refuse(refusal, () => verifier.remedyFor(refusal, request));
		}
		if ('delivery' in verdict) return await this.accept(verifier, verdict.delivery);
		if (verdict.isWrongGuess) this.refuse('wrong_signature');
		else this.count('handshake');
		return verdict.answer;
	}

	private async accept(verifier: Verifier, delivery: Delivery): Promise<Answer> {
		const { sender } = verifier;
		try {
			// Only to refuse a batch of too many events, each of which takes at least two bytes.
			if (sender.split && delivery.bytes.length > 2 * MAX_JOBS_AT_ONCE) eventsIn(delivery, sender);
			await this.write(JSON.stringify(toPortable(delivery)));
		} catch (error) {
			const problem = asProblem(error);
			if (problem.code === 'job_too_large') return this.refuse('too_large');
			const ids = eventsIn(delivery, sender).map(({ id }) => id);
			log(`${quote(this.route.label)}: Answered 503 to the events ${JSON.stringify(ids)}.`);
			return this.fail(problem.withRemedy);
		}
		this.count('stored');
		if (!this.hasTrigger)
			this.warn(
				'no_trigger',
				() =>
					'Requests are stored, but no trigger is running. They wait until n8n runs the published workflow.',
			);
		return verifier.answer;
	}

	private async answerAboutToken(
		verifier: Verifier,
		request: WebhookRequest,
	): Promise<Verdict | undefined> {
		return await answerAboutToken(verifier, request, {
			open: async () => await Promise.resolve(this.store.webhooks.tokenOf(this.route.queue)),
			mayWrite: () => {
				const now = performance.now();
				this.tokenWrites = this.tokenWrites.filter((at) => now - at < 60_000);
				return this.tokenWrites.length < TOKENS_A_MINUTE && this.tokenWrites.push(now) > 0;
			},
		});
	}

	private refuse(reason: RefusalReason, remedy = (): string => REFUSALS[reason].remedy): Answer {
		const answer = refusalAnswer(reason);
		this.counter.refused(reason);
		this.count('refused');
		this.warn(reason, () => `${answer.body.message}. ${remedy()}`);
		return answer;
	}

	private fail(cause: string): Answer {
		this.count('unavailable');
		this.warn(cause, () => `A request was answered 503. ${cause}`);
		return UNAVAILABLE;
	}

	private count(outcome: Outcome): void {
		requests.inc({ queue: this.route.label, outcome });
	}

	private warn(kind: string, message: () => string): void {
		logSparingly(`${this.route.id} ${kind}`, () => `${quote(this.route.label)}: ${message()}`);
	}
}

function checksOf(route: Route, { key, url }: Config): Checks {
	try {
		const verification = verificationOf(route, key);
		if (!verification)
			return { problem: `${KEY_VARIABLE} is not the one that n8n has. Give both the same key.` };
		if ('problem' in verification) return verification;
		const { settings, secrets, n8nUrl } = verification;
		return {
			verifier: new Verifier(settings, secrets),
			baseUrls: [...new Set([url ?? n8nUrl, n8nUrl])],
		};
	} catch (error) {
		const remedy = 'Run the version of the package that n8n has, and publish the workflow again.';
		return {
			problem: error instanceof Problem ? error.withRemedy : `Its route cannot be read. ${remedy}`,
		};
	}
}
