import { nameOfCall, openCallsOf } from '../calls/review';
import { failureIn } from '../ending';
import { foldName } from '../ids';
import { groupDigest } from '../keys/jobDigests';
import { toKey } from '../keys/key';
import { FINISHED, type JobHistory, type JobList, type JobPage } from './history';
import { SearchPace } from './searchPace';
import { SearchText, type Hit } from './searchText';
import type { Job } from './store';

export const LIVE = ['waiting', 'delayed', 'running', 'suspended', 'dead'] as const;
export const STATUSES = [...LIVE, ...FINISHED] as const;

/** A job's state as users see it. */
export type Status = (typeof STATUSES)[number];

export function statusOf({ state }: Job): Status {
	return state === 'blocked' || state === 'ready' ? 'waiting' : state;
}

/** When a job finished or died, or else when it was enqueued. */
export function timeOf(job: Job): number {
	return job.timeline?.finishedAt ?? job.diedAt ?? job.enqueuedAt;
}

/** What dead jobs are grouped by: the node in doubt, the node that failed with its HTTP status, or else the reason. */
export function causeOf(job: Job): string {
	const [inDoubt] = openCallsOf(job);
	if (inDoubt) return `${nameOfCall({ ...inDoubt, item: undefined })} may have happened`;
	return failureIn(job.message)?.text ?? job.reason ?? '';
}

/** A job matches if all that is set does. */
export interface JobFilter {
	statuses: readonly Status[];
	/** A part of its key, event ID, group or tenant, or of a merged event's, in any letter case. */
	text?: string;
	/** The same, or a part of its event's type or of a value in its item. */
	search?: string;
	group?: string;
	tenant?: string;
	cause?: string;
	/** A part of its reason or its message, in any letter case. */
	error?: string;
	/** Bounds on `timeOf`, both included. */
	from?: number;
	until?: number;
	enqueuedUntil?: number;
}

export const DEAD: JobFilter = { statuses: ['dead'] };

/** In the order that jobs pass through them, so that one which moves on during a search is still met. */
const LISTS: Array<[JobList, readonly Status[]]> = [
	['blocked', ['waiting']],
	['delayed', ['delayed']],
	['ready', ['waiting']],
	['running', ['running', 'suspended']],
	['dead', ['dead']],
	['finished', FINISHED],
];

const PAGE = 500;
const SEARCHED_PAGE = 100;

function isInGroup({ timeline, labels }: Job, group: string): boolean {
	const { digest } = toKey(group, labels.caseless?.includes('group') ?? false);
	// A job from a format without turns has its group outside its tenant.
	return timeline?.group === groupDigest(digest, labels.tenant) || timeline?.group === digest;
}

function matches(job: Job, filter: JobFilter): boolean {
	const {
		text,
		group,
		tenant,
		cause,
		error,
		from = 0,
		until = Infinity,
		enqueuedUntil = Infinity,
	} = filter;
	const all = [job.labels, ...(job.timeline?.merged ?? [])];
	const anyHas = (texts: Array<string | undefined>, part: string): boolean =>
		texts.some((each) => each !== undefined && foldName(each).includes(foldName(part)));
	return (
		filter.statuses.includes(statusOf(job)) &&
		timeOf(job) >= from &&
		timeOf(job) <= until &&
		job.enqueuedAt <= enqueuedUntil &&
		(!text ||
			all.some((each) => anyHas([each.key, each.eventId, each.group, each.tenant], text))) &&
		(!group || isInGroup(job, group)) &&
		(!tenant || all.some((each) => foldName(each.tenant ?? '') === foldName(tenant))) &&
		(!cause || causeOf(job) === cause) &&
		(!error || anyHas([job.reason, job.message], error))
	);
}

/** The longest piece of the filter that a store can look for in labels, which spares it sending the rest. */
function pieceOf({ text = '', group = '', tenant = '' }: JobFilter): string {
	const pieces = `${text} ${group} ${tenant}`.normalize('NFC').match(/[\w.:/@-]+/g) ?? [];
	return pieces
		.reduce((longest, each) => (each.length > longest.length ? each : longest), '')
		.toLowerCase();
}

export interface Paging {
	/** As an earlier page with the same filter gave it. */
	after?: string;
	limit?: number;
	withPayloads?: boolean;
	/** Of the finished jobs. */
	newestFirst?: boolean;
}

export const CURSOR = /^[0-5](:[\da-f.e+-]{1,37} \d{1,16})?$/;

export interface FoundJob extends Job {
	/** Where its item has the text that was searched for. */
	hit?: Hit;
}

export interface FoundPage extends JobPage {
	jobs: FoundJob[];
}

/** If a cursor is among the finished jobs, when the last one that was read had finished. */
export function finishedAtOf(cursor: string): number | undefined {
	const [index, position = ''] = cursor.split(':');
	return LISTS[Number(index)][0] === 'finished' && position ? parseInt(position) : undefined;
}

type ReadPage = (list: JobList, after: string | undefined, left: number) => Promise<FoundPage>;

/** Gives a function that reads one page of a list, with at most `left` jobs. */
function pageReader(
	history: JobHistory,
	queue: string,
	filter: JobFilter,
	withPayloads: boolean,
): ReadPage {
	const request = { text: pieceOf(filter), from: filter.from, until: filter.until, withPayloads };
	const read = async (
		list: JobList,
		after: string | undefined,
		limit: number,
		more = {},
	): Promise<JobPage> => await history.list(queue, { ...request, list, after, limit, ...more });
	if (!filter.search) {
		return async (list, after, left) => {
			const page = await read(list, after, Math.min(left, PAGE));
			return { ...page, jobs: page.jobs.filter((job) => matches(job, filter)) };
		};
	}

	const [text, pace] = [new SearchText(filter.search), SearchPace.of(history)];
	const search = { spellings: text.spellings, withPayloads: true };
	const found = (job: Job): FoundJob | [] => {
		const match = matches(job, filter) && text.findIn(job);
		return match ? { ...job, ...match, payloads: withPayloads ? job.payloads : [] } : [];
	};
	return async (list, after, left) => {
		// A list that fits one page costs little, and a store can have hundreds of them.
		if (after !== undefined) await pace.rest();
		const startedAt = performance.now();
		// Not `left`, since the store can send many jobs for each that matches.
		for (let limit = SEARCHED_PAGE; ;) {
			const page = await read(list, after, limit, search);
			const jobs = page.jobs.flatMap(found);
			if (jobs.length <= left) {
				if (page.next !== undefined) pace.charge(startedAt);
				return { ...page, jobs };
			}
			limit = page.jobs.findIndex(({ id }) => id === jobs[left].id);
		}
	};
}

/** The jobs that match, list by list. A page may be empty. The last has no `next`, unless the limit ends it. */
export async function* jobPages(
	history: JobHistory,
	queue: string,
	filter: JobFilter,
	{ after = '0', limit = Infinity, withPayloads = false, newestFirst = false }: Paging = {},
): AsyncGenerator<FoundPage> {
	const listFrom = (first: number): string | undefined => {
		const index = LISTS.findIndex(
			([, statuses], at) => at >= first && statuses.some((each) => filter.statuses.includes(each)),
		);
		return index === -1 ? undefined : String(index);
	};
	const read = pageReader(history, queue, filter, withPayloads);
	let cursor = after.includes(':') ? after : listFrom(Number(after));
	for (let left = limit; cursor !== undefined && left > 0;) {
		const [index, position] = cursor.split(':');
		const [name] = LISTS[Number(index)];
		const page = await read(
			name === 'finished' && newestFirst ? 'last finished' : name,
			position,
			left,
		);
		cursor = page.next === undefined ? listFrom(Number(index) + 1) : `${index}:${page.next}`;
		left -= page.jobs.length;
		yield { ...page, next: cursor };
	}
}

/** The pages as one: all of them, or those that are read before `isOver` says so. */
export async function joinPages(
	pages: AsyncGenerator<FoundPage>,
	isOver: () => boolean,
): Promise<FoundPage> {
	const found: FoundPage = { jobs: [], looked: 0 };
	for await (const { jobs, next, looked } of pages) {
		found.jobs.push(...jobs);
		found.next = next;
		found.looked += looked;
		if (isOver()) break;
	}
	return found;
}
