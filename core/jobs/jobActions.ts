// What an operator can do to jobs, from a node or from the dashboard.

import { digestOf } from '../ids';
import { FINISHED, type JobHistory } from './history';
import { jobPages, LIVE, STATUSES, statusOf, type JobFilter, type Status } from './jobFilter';
import { decodePayload, encodePayload } from './jobPayload';
import type { Job, JobStore, QueueAdmin } from './store';

export interface ActionTarget {
	store: { jobs: JobStore & QueueAdmin; history: JobHistory };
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
	/** Set if a job that moves back in its queue during a search must not escape. */
	looksAgain?: boolean;
	/** Set if its jobs can come to match again, as a redriven job can die. */
	recurs?: boolean;
	/** Returns the IDs that it acted on. */
	apply(target: ActionTarget, jobs: Job[]): Promise<Set<number>>;
}

const REMEMBER_REPLAY_MS = 86_400_000;
const MOST_LOOKS = 3;

const idsOf = (jobs: Job[]): number[] => jobs.map(({ id }) => id);

/** The digests of the event IDs that a job stands for. Its key is one unless it is its group. */
export function eventsOf({ labels, story }: Job): string[] {
	return [labels, ...story!.merged].flatMap(({ key, eventId, group }) => {
		const text = eventId ?? (story!.group === undefined || group !== undefined ? key : undefined);
		return text === undefined ? [] : digestOf(text);
	});
}

const redrive = (startOver: boolean): JobAction => ({
	statuses: ['dead'],
	recurs: true,
	apply: async ({ store, queue }, jobs) => await store.jobs.redrive(queue, idsOf(jobs), startOver),
});

const erase = (forgetsEvents: boolean): JobAction => ({
	statuses: STATUSES,
	suits: ({ story }) => story!.ending !== 'erased',
	looksAgain: true,
	async apply({ store, queue }, jobs) {
		// First, because an erased job no longer tells its event IDs.
		if (forgetsEvents) await store.jobs.forgetEvents(queue, jobs.flatMap(eventsOf));
		return await store.jobs.erase(queue, idsOf(jobs));
	},
});

async function replay({ store, queue, token }: ActionTarget, jobs: Job[]): Promise<Set<number>> {
	await store.jobs.enqueue(queue, {
		token: digestOf(token, idsOf(jobs).join()),
		rule: 'append',
		keepMs: REMEMBER_REPLAY_MS,
		blocksGroup: false,
		jobs: jobs.map((job) => {
			// So that an event runs once more, even if the jobs include an earlier replay of it.
			const replayOf = job.labels.replayOf ?? job.id;
			return {
				event: digestOf('replay', token, String(replayOf)),
				group: job.story!.group,
				labels: { ...job.labels, replayOf },
				// One for all, since a priority would change their order.
				priority: 0,
				delayMs: 0,
				...encodePayload(decodePayload(job)),
			};
		}),
	});
	return new Set(idsOf(jobs));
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
		suits: ({ story }) => story!.ending === undefined,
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
		suits: ({ story }) => !story!.lacksPayload,
		needsPayloads: true,
		recurs: true,
		apply: replay,
	},
	forgetEvent: {
		statuses: STATUSES,
		suits: (job) => eventsOf(job).length > 0,
		async apply({ store, queue }, jobs) {
			const forgotten = await store.jobs.forgetEvents(queue, jobs.flatMap(eventsOf));
			return new Set(
				idsOf(jobs.filter((job) => eventsOf(job).some((each) => forgotten.has(each)))),
			);
		},
	},
	erase: erase(false),
	eraseAndForget: erase(true),
} satisfies Record<string, JobAction>;

export function canActOn({ statuses, suits }: JobAction, job: Job): boolean {
	return statuses.includes(statusOf(job)) && (suits?.(job) ?? true);
}

/** Narrows a filter to what an action is for, and to the jobs that were there at that time on the store's clock. */
export function filterFor(action: JobAction, filter: Partial<JobFilter>, asOf: number): JobFilter {
	const { statuses = action.usualStatuses ?? action.statuses, until = Infinity } = filter;
	return {
		...filter,
		statuses: statuses.filter((status) => action.statuses.includes(status)),
		enqueuedUntil: asOf,
		...(action.recurs && { until: Math.min(until, asOf) }),
	};
}

/** The jobs that match and that the action suits, a page at a time, each once. A page may be empty. */
export async function* pagesFor(
	action: JobAction,
	{ store, queue }: Omit<ActionTarget, 'token'>,
	filter: JobFilter,
	purpose: 'count' | 'act',
): AsyncGenerator<Job[]> {
	const withPayloads = purpose === 'act' && action.needsPayloads;
	const met = new Set<number>();
	for (let looks = purpose === 'act' && action.looksAgain ? MOST_LOOKS : 1; looks > 0; looks--) {
		const before = met.size;
		for await (const { jobs } of jobPages(store.history, queue, filter, { withPayloads })) {
			const fresh = jobs.filter((job) => !met.has(job.id) && canActOn(action, job));
			for (const { id } of fresh) met.add(id);
			yield fresh;
		}
		if (met.size === before) return;
	}
}
