// What an operator can do to jobs, from a node or from the dashboard.

import {
	needsReview,
	openCallsOf,
	withAnswer,
	type Answer,
	type Doubt,
} from '../core/calls/review';
import { groupBy } from '../core/groupBy';
import { digestOf } from '../core/ids';
import { versionDigest } from '../core/keys/jobDigests';
import { FINISHED, type JobPage } from '../core/jobs/history';
import {
	jobPages,
	LIVE,
	STATUSES,
	statusOf,
	type JobFilter,
	type Status,
} from '../core/jobs/jobFilter';
import { decodePayload, encodePayload } from '../core/jobs/jobPayload';
import type { GroupRule, NewJob } from '../core/jobs/newJob';
import type { Job } from '../core/jobs/store';
import type { Store } from '../stores';
import { eraseRequests } from './eraseRequests';
import { eraseClaims, wholeTenantIn } from './eraseTenant';
import { originalOf, withoutOutdated } from './outdated';

export interface ActionTarget {
	store: Store;
	queue: string;
	/** The same for a request that is made twice, which then replays each job once. */
	token: string;
}

export interface JobAction {
	/** The jobs that it can act on. */
	statuses: readonly Status[];
	/** Those that a filter means if it does not say. */
	usualStatuses?: readonly Status[];
	suits?: (job: Job) => boolean;
	needsPayloads?: boolean;
	/** Set if it runs jobs again, which must not undo a newer job. */
	skipsOutdated?: boolean;
	/** Set if a job that moves back in its queue during a search must not escape. */
	looksAgain?: boolean;
	/** What it counts a job as, if not as itself. */
	identify?: (job: Job) => number;
	/** These run before its jobs are looked for, and after the last that a filter finds. */
	prepare?: (target: ActionTarget, filter?: JobFilter) => Promise<void>;
	finish?: (target: ActionTarget, filter: JobFilter) => Promise<void>;
	/** Returns the IDs that it acted on. */
	apply(target: ActionTarget, jobs: Job[]): Promise<Set<number>>;
}

const REMEMBER_REPLAY_MS = 86_400_000;

const idsOf = (jobs: Job[]): number[] => jobs.map(({ id }) => id);

/** The digests of the event IDs that a job is known to stand for. Its key is one unless it is its group. */
function eventsOf({ labels, timeline }: Job): string[] {
	const events = [labels, ...timeline!.merged].flatMap(({ key, eventId, group }) => {
		const text =
			eventId ?? (timeline!.group === undefined || group !== undefined ? key : undefined);
		return text === undefined ? [] : digestOf(text);
	});
	// Or the event, sent again, could still be skipped as stale.
	return labels.version && timeline!.group ? [...events, versionDigest(timeline!.group)] : events;
}

/** Returns the jobs of which an event ID was still remembered. */
async function forgetEvents({ store, queue }: ActionTarget, all: Job[]): Promise<Set<number>> {
	const ids = new Set<number>();
	for (const [tenant, jobs] of groupBy(all, ({ labels }) => labels.tenant)) {
		const forgotten = await store.jobs.forgetEvents(queue, jobs.flatMap(eventsOf), tenant);
		for (const job of jobs) if (eventsOf(job).some((each) => forgotten.has(each))) ids.add(job.id);
	}
	return ids;
}

const redrive = (startOver: boolean): JobAction => ({
	statuses: ['dead'],
	suits: (job) => !needsReview(job),
	skipsOutdated: true,
	apply: async ({ store, queue }, jobs) => await store.jobs.redrive(queue, idsOf(jobs), startOver),
});

export interface Resolution {
	answer: Answer;
	/** Which calls the answer is for. Without this, all of a job's that are in doubt. */
	matches?: (call: Doubt) => boolean;
}

/** Answers for calls in doubt, and redrives each job that has no question left. */
export const resolveCalls = ({ answer, matches }: Resolution): JobAction => ({
	statuses: ['dead'],
	suits: (job) => openCallsOf(job).some((call) => matches?.(call) ?? true),
	async apply({ store, queue }, jobs) {
		const answered: Job[] = [];
		for (const job of jobs) {
			const progress = {
				...job.progress!,
				review: withAnswer(job.progress!.review!, answer, matches),
			};
			if (await store.jobs.replaceProgress(queue, job, progress))
				answered.push({ ...job, progress });
		}
		await store.jobs.redrive(queue, idsOf(answered.filter((job) => !needsReview(job))));
		return new Set(idsOf(answered));
	},
});

const erase = (forgetsEvents: boolean): JobAction => ({
	statuses: STATUSES,
	suits: ({ timeline }) => timeline!.ending !== 'erased',
	looksAgain: true,
	async prepare({ store, queue }, filter) {
		if (filter) await eraseRequests(store, queue, filter);
		const tenant = filter && wholeTenantIn(filter);
		if (tenant) await store.outbox?.eraseTenant(queue, tenant);
		// History that has expired is hidden, but may not have been deleted yet.
		while (await store.history.keep(queue));
	},
	async finish({ store, queue }, filter) {
		const tenant = wholeTenantIn(filter);
		if (!tenant) return;
		await eraseClaims(store, queue, tenant, forgetsEvents);
		// A pause has the tenant's name. Last, or its jobs could start.
		await store.jobs.setPaused(queue, false, tenant);
	},
	async apply(target, jobs) {
		// First, because an erased job no longer tells its event IDs.
		if (forgetsEvents) await forgetEvents(target, jobs);
		return await target.store.jobs.erase(target.queue, idsOf(jobs));
	},
});

function replayOf(job: Job, token: string): NewJob {
	const original = originalOf(job);
	return {
		event: digestOf('replay', token, String(original)),
		group: job.timeline!.group,
		labels: { ...job.labels, replayOf: original },
		replays: job.isReplaceable ? job.id : undefined,
		// One for all, since a priority would change their order.
		priority: 0,
		delayMs: 0,
		...encodePayload(decodePayload(job)),
	};
}

async function replay({ store, queue, token }: ActionTarget, all: Job[]): Promise<Set<number>> {
	// In Latest, a newer job must take the place of a replay too.
	const ruleOf = (job: Job): GroupRule => (job.isReplaceable ? 'replace' : 'replay');
	const replayed = new Set<number>();
	for (const [rule, jobs] of groupBy(all, ruleOf)) {
		const placed = await store.jobs.enqueue(queue, {
			token: digestOf(token, idsOf(jobs).join()),
			rule,
			keepMs: REMEMBER_REPLAY_MS,
			blocksGroup: false,
			jobs: jobs.map((job) => replayOf(job, token)),
		});
		for (const [at, { outcome }] of placed.entries())
			if (outcome !== 'stale') replayed.add(jobs[at].id);
	}
	return replayed;
}

export const JOB_ACTIONS = {
	redrive: redrive(false),
	startOver: redrive(true),
	delete: {
		statuses: ['dead'],
		apply: async ({ store, queue }, jobs) => await store.jobs.discard(queue, idsOf(jobs), true),
	},
	cancel: {
		statuses: LIVE,
		suits: ({ timeline }) => timeline!.ending === undefined,
		looksAgain: true,
		apply: async ({ store, queue }, jobs) => await store.jobs.cancel(queue, idsOf(jobs)),
	},
	runNow: {
		statuses: ['delayed', 'waiting'],
		usualStatuses: ['delayed'],
		suits: ({ state }) => state !== 'ready',
		apply: async ({ store, queue }, jobs) => await store.jobs.promote(queue, idsOf(jobs)),
	},
	replay: {
		statuses: FINISHED,
		usualStatuses: ['done'],
		suits: ({ timeline }) => !timeline!.lacksPayload,
		needsPayloads: true,
		skipsOutdated: true,
		// So that an event runs once more, even if the jobs include an earlier replay of it.
		identify: originalOf,
		apply: replay,
	},
	forgetEvent: {
		statuses: STATUSES,
		suits: (job) => eventsOf(job).length > 0,
		apply: forgetEvents,
	},
	erase: erase(false),
	eraseAndForget: erase(true),
} satisfies Record<string, JobAction>;

export function canActOn({ statuses, suits }: JobAction, job: Job): boolean {
	return statuses.includes(statusOf(job)) && (suits?.(job) ?? true);
}

/** Those of the jobs that it can act on and that, if it would run them again, are not outdated. */
export async function jobsFor(
	action: JobAction,
	{ store, queue }: Omit<ActionTarget, 'token'>,
	jobs: Job[],
): Promise<Job[]> {
	const suited = jobs.filter((job) => canActOn(action, job));
	return action.skipsOutdated ? await withoutOutdated(store.history, queue, suited) : suited;
}

/** Whether the time of each such job says when it came to have its status. */
export function areTimed(statuses: readonly Status[]): boolean {
	return statuses.every(
		(status) => status === 'dead' || !(LIVE as readonly Status[]).includes(status),
	);
}

/** Narrows a filter to what an action is for, and to the jobs that were there at that time on the store's clock. */
export function filterFor(action: JobAction, filter: Partial<JobFilter>, asOf: number): JobFilter {
	const { statuses: asked = action.usualStatuses ?? action.statuses, until = Infinity } = filter;
	const statuses = asked.filter((status) => action.statuses.includes(status));
	return {
		...filter,
		statuses,
		enqueuedUntil: asOf,
		...(areTimed(statuses) && { until: Math.min(until, asOf) }),
	};
}

/** The jobs that match and that the action suits, each once, from the start or from a page's `next`. */
export async function* pagesFor(
	action: JobAction,
	target: ActionTarget,
	filter: JobFilter,
	purpose: 'count' | 'act',
	after?: string,
): AsyncGenerator<JobPage> {
	const withPayloads = purpose === 'act' && action.needsPayloads;
	if (purpose === 'act') await action.prepare?.(target, filter);
	const met = new Set<number>();
	const isFresh = (job: Job): boolean => met.size < met.add(action.identify?.(job) ?? job.id).size;
	for (let from = after; ; from = undefined) {
		const before = met.size;
		for await (const { jobs, ...rest } of jobPages(target.store.history, target.queue, filter, {
			withPayloads,
			after: from,
		}))
			yield { jobs: (await jobsFor(action, target, jobs)).filter(isFresh), ...rest };
		if (purpose === 'count' || !action.looksAgain || (met.size === before && from === undefined))
			break;
	}
	if (purpose === 'act') await action.finish?.(target, filter);
}
