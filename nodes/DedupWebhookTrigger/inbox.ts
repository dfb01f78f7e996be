// Makes jobs of the requests that an intake server has stored.

import { setTimeout as sleep } from 'node:timers/promises';

import type { ITriggerFunctions } from 'n8n-workflow';

import { randomToken } from '../../core/ids';
import type { InboxAddress, StoredRequest } from '../../core/intake/inbox';
import { encodePayload } from '../../core/jobs/jobPayload';
import type { NewJob } from '../../core/jobs/newJob';
import { isFields } from '../../core/keys/canonical';
import { MAX_JOBS_AT_ONCE } from '../../core/limits';
import { Problem } from '../../core/problem';
import { jsonIn } from '../../core/senders/body';
import { fromPortable, type PortableDelivery } from '../../core/senders/request';
import { RequestCounter } from '../../core/senders/requestCounts';
import { Sandbox } from '../../n8n/sandbox';
import { Settings } from '../../n8n/settings';
import { whileBusy } from '../../runtime/queue/dispatch';
import type { JobRules } from '../../runtime/queue/jobRules';
import type { Tasks } from '../../runtime/queue/tasks';
import { jobsIn, type ReadEvents } from './intake';
import { INTAKE_ADDRESS } from './intakeAddress';
import { reportNoMatch } from './noMatch';
import { readRules } from './verifier';

/** Every change to a queue is announced, so without this a busy one would have its inbox read for each. */
const REST_MS = 50;

/** Requests, and what is made of them. */
interface Batch extends ReadEvents {
	ids: string[];
}

/** Gives a function after which an inbox's requests are moved into its queue whenever it has any. */
export function inboxFollower(tasks: Tasks, pollMs: number): (inbox: InboxAddress) => void {
	const followed = new Set<string>();
	let hasStopped = false;
	tasks.onStop(() => (hasStopped = true));
	return (inbox) => {
		if (hasStopped || followed.size === followed.add(inbox.id).size) return;
		const mover = new Mover(tasks, inbox);
		let hasNews = false;
		const move = tasks.onDemand(`inbox ${inbox.id}`, async (signal) => {
			while (hasNews && !signal.aborted) {
				hasNews = false;
				if (await mover.moveSome()) hasNews = true;
				else await sleep(REST_MS);
			}
		});
		const nudge = (): void => {
			hasNews = true;
			move();
		};
		tasks.onStop(tasks.store.notifications.subscribe(inbox.queue, nudge));
		whileBusy(tasks, { id: inbox.queue }, pollMs, nudge);
		nudge();
	};
}

class Mover {
	private readonly sandbox?: Sandbox<ITriggerFunctions>;
	private readonly counter: RequestCounter;

	constructor(
		private readonly tasks: Tasks,
		private readonly inbox: InboxAddress,
	) {
		const { context, store } = tasks;
		const parameters = { ...context.getNode().parameters, [INTAKE_ADDRESS]: undefined };
		const hasExpression = JSON.stringify(parameters).includes('"=');
		if (hasExpression) this.sandbox = new Sandbox(context);
		this.counter = new RequestCounter(store.webhooks, inbox.queue);
	}

	/** Moves the first requests. Says whether there were any. */
	async moveSome(): Promise<boolean> {
		const { context, store } = this.tasks;
		const { inbox } = store;
		const page = await inbox.read(this.inbox);
		if (page.length === 0) return false;
		const read = async (): Promise<Batch & { rules: JobRules }> => await this.read(page);
		const { ids, rules, ...events } = await (this.sandbox?.use(read) ?? read());
		const rest = await this.enqueueAhead(events.jobs, rules);
		if (!(await inbox.move(this.inbox, ids, { ...rules, jobs: rest }))) return true;
		this.counter.verified(events.droppedTypes.length);
		const settings = Settings.ofTrigger(context);
		const json = await reportNoMatch(context, settings, store, this.inbox.queue, events);
		if (json) context.emit([[{ json }]]);
		return true;
	}

	/**
	 * Stores jobs that one step cannot take, and gives those that are left for the move. After a crash
	 * in between they are stored again, and are duplicates.
	 */
	private async enqueueAhead(jobs: NewJob[], rules: JobRules): Promise<NewJob[]> {
		if (jobs.length <= MAX_JOBS_AT_ONCE && !jobs.some(({ sameAs }) => sameAs)) return jobs;
		const request = { ...rules, jobs: jobs.filter(({ event }) => event), token: randomToken() };
		await this.tasks.store.jobs.enqueue(this.inbox.queue, request);
		return jobs.filter(({ event }) => !event);
	}

	/** Reads as many of the first requests as one step of the store can take. */
	private async read(page: StoredRequest[]): Promise<Batch & { rules: JobRules }> {
		const context = this.sandbox?.context ?? this.tasks.context;
		const settings = Settings.ofTrigger(context);
		const batch = {
			ids: [] as string[],
			jobs: [] as NewJob[],
			droppedTypes: [] as string[],
			rules: readRules(settings),
		};
		for (const request of page) {
			const { jobs, droppedTypes } = jobsOf(context, settings, request);
			if (jobs.some(({ fault }) => fault)) await this.sandbox?.mend();
			if (batch.ids.length > 0 && batch.jobs.length + jobs.length > MAX_JOBS_AT_ONCE) break;
			batch.ids.push(request.id);
			batch.jobs.push(...jobs);
			batch.droppedTypes.push(...droppedTypes);
		}
		return batch;
	}
}

/** Never throws: a request that cannot be read would hold up all behind it. */
function jobsOf(
	context: ITriggerFunctions,
	settings: Settings,
	request: StoredRequest,
): ReadEvents {
	try {
		const delivery = fromPortable(JSON.parse(request.content) as PortableDelivery);
		return jobsIn(context, settings, delivery);
	} catch (error) {
		return { jobs: [deadJobOf(request, error as Error)], droppedTypes: [] };
	}
}

/** It has no event ID, so that the events are no duplicates if they are sent again. */
function deadJobOf({ content, receivedAt }: StoredRequest, error: Error): NewJob {
	const portable = jsonIn(content);
	const { headers = {}, query = {}, body = content, encoding } = isFields(portable) ? portable : {};
	return {
		labels: { key: `request of ${new Date(receivedAt).toISOString()}` },
		// A parser's message quotes what it was reading, which may be a token.
		fault: `A request that the intake server has stored could not be read. ${error instanceof Problem ? error.withRemedy : 'It is damaged.'}`,
		priority: 0,
		delayMs: 0,
		...encodePayload({ json: { headers, query, body, encoding }, files: new Map() }),
	};
}
