// The steps that bring new jobs, directly or through an inbox.

import { digestOf, randomToken } from '../../../core/ids';
import type { NewJob } from '../../../core/jobs/newJob';
import { parseVersion } from '../../../core/version';
import { TICK_MS } from '../subjects';
import { DEBOUNCE, KEEP, type Arrival } from './producer';
import { WORDS, type StepOf } from './sequence';
import type { Page, Steps, Trial } from './trial';

type Asked = Pick<StepOf<'enqueue'>, 'arrivals' | 'rule' | 'flag'>;

const addressOf = ({ id }: Trial, route: number) => ({ queue: id, id: digestOf(`route ${route}`) });

function arrivalsOf({ queue }: Trial, { arrivals }: Asked): Arrival[] {
	return arrivals.map(
		({ event, group, tenant, version, priority = 0, delay = 0, runIn, word, isFaulty }, at) => ({
			...{ event, tenant, priority },
			// A tab ends the item. The payloads of earlier releases have none.
			payload: `${word} ${queue.step}.${at}${at === 2 ? '' : `\t${WORDS.join()}`}`,
			...(isFaulty ? { fault: 'bad' } : group && { group: `${tenant} ${group}`, version }),
			delay: runIn === undefined ? delay : 0,
			// A little early, so that it is never the same moment as the end of a delay.
			runAt: runIn === undefined ? undefined : queue.now + runIn - 0.25,
		}),
	);
}

function newJobOf(trial: Trial, arrival: Arrival): NewJob {
	const { payload, event, sameAs, group, tenant, version, priority, delay, runAt, fault } = arrival;
	return {
		...{
			payload,
			priority,
			fault,
			bytes: 1,
			delayMs: delay * TICK_MS,
			labels: { key: 'k', tenant },
		},
		event: event && digestOf(event),
		sameAs: sameAs ? [digestOf(sameAs)] : undefined,
		group: group && digestOf(group),
		runAt: runAt && trial.timeOf(runAt),
		version: version ? parseVersion(version).version : undefined,
	};
}

function requestOf(trial: Trial, { rule, flag }: Asked, arrivals: Arrival[]) {
	const debounce = {
		quietMs: DEBOUNCE.quiet * TICK_MS,
		maxWaitMs: DEBOUNCE.maxWait * TICK_MS,
		maxCount: DEBOUNCE.maxCount,
	};
	return {
		rule,
		blocksGroup: flag && rule === 'append',
		keepMs: KEEP * TICK_MS,
		debounce: rule === 'collect' ? debounce : undefined,
		jobs: arrivals.map((arrival) => newJobOf(trial, arrival)),
	};
}

async function readInbox(trial: Trial, { route }: { route: number }): Promise<void> {
	const requests = trial.inbox.filter((each) => each.route === route);
	const page: Page = { route, requests, ids: new Map() };
	await trial.same(
		requests.map(({ content, at }) => [content, at]),
		async (subject) => {
			const stored = await subject.inbox.read(addressOf(trial, route));
			page.ids.set(
				subject,
				stored.map(({ id }) => id),
			);
			return stored.map(({ content, receivedAt }) => [content, trial.tickOf(receivedAt)]);
		},
	);
	if (requests.length > 0) trial.pages.unshift(page);
}

export const enqueueSteps = {
	enqueue(trial, step) {
		const arrivals = arrivalsOf(trial, step);
		const [first] = arrivals;
		if (first.event && first.event !== step.sameAs) first.sameAs = step.sameAs;
		const request = { ...requestOf(trial, step, arrivals), token: randomToken() };
		return trial.same(
			trial.producer.enqueue(arrivals, request.rule, request.blocksGroup),
			async ({ jobs }) =>
				(await jobs.enqueue(trial.id, request)).map(({ outcome, jobId }) => ({ outcome, jobId })),
		);
	},

	forget: (trial, { event, tenant }) =>
		trial.same(
			trial.producer.forget(event, tenant),
			async ({ jobs }) => (await jobs.forgetEvents(trial.id, [digestOf(event)], tenant)).size > 0,
		),

	async receive(trial, { route, count }) {
		const { step, now } = trial.queue;
		const contents = Array.from({ length: count }, (_, at) => `request ${step}.${at}`);
		trial.inbox.push(...contents.map((content) => ({ route, content, at: now })));
		await trial.same(undefined, ({ inbox }) => inbox.add(addressOf(trial, route), contents));
		await readInbox(trial, { route });
	},

	readInbox,

	async move(trial, step) {
		const page = trial.pages[step.page];
		if (!page) return;
		// A request need not become a job.
		const [moved, arrivals] = [
			page.requests.slice(0, step.count),
			arrivalsOf(trial, step).slice(1),
		];
		const request = requestOf(trial, step, arrivals);
		const isThere = moved.every((each) => trial.inbox.includes(each));
		if (isThere) {
			trial.inbox = trial.inbox.filter((each) => !moved.includes(each));
			trial.producer.enqueue(arrivals, request.rule, request.blocksGroup);
		}
		await trial.same(isThere, (subject) =>
			subject.inbox.move(
				addressOf(trial, page.route),
				page.ids.get(subject)!.slice(0, step.count),
				request,
			),
		);
	},

	eraseInbox(trial, { ticks }) {
		const until = trial.queue.now - ticks + 0.5;
		trial.inbox = trial.inbox.filter(({ at }) => at > until);
		return trial.same(undefined, ({ inbox }) => inbox.erase(trial.id, trial.timeOf(until)));
	},
} satisfies Partial<Steps>;
