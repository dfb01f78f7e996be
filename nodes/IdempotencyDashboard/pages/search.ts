import { findClaims } from '../../../admin/findClaims';
import { findByIds, findByKeys, jobsIn } from '../../../admin/findJobs';
import { coverageOf, historyNote } from '../../../admin/searchCoverage';
import { firstUnfinished } from '../../../core/claims/unfinished';
import { countOf } from '../../../core/countOf';
import { foldName } from '../../../core/ids';
import { STATUSES, type FoundJob } from '../../../core/jobs/jobFilter';
import { toKey, type Key } from '../../../core/keys/key';
import { quote } from '../../../core/problem';
import type { CatalogEntry } from '../../../stores/catalog';
import { claimRow, shorten, type Row } from '../display';
import { findPage, jobRows } from '../jobLists';
import { entryOf, linkTo, PAGE_SIZE, SEARCH_MS, type Page, type PageRequest } from '../pageRequest';

const MOST_CLAIMS_READ = 5000;
/** For someone who has asked to look further, and so expects to wait. */
const FURTHER_MS = 15_000;
/** Enough for a small queue, however many others there are. */
const LEAST_MS = 250;

interface Link {
	label: string;
	href: string;
}

/** What a search has found in one scope or queue, and what it has covered there. */
interface Findings {
	label: string;
	rows: Row[];
	covered: string;
	isPartial: boolean;
	links: Link[];
}

/** A done key is kept only as a digest, so only the whole of it finds it. */
async function inScope(request: PageRequest, scope: CatalogEntry, keys: Key[]): Promise<Findings> {
	const { claims } = request.store;
	const rows = new Map<string, Row>();
	const records = await findClaims(
		claims,
		scope.id,
		keys.map(({ digest }) => digest),
	);
	for (const { digest, text } of keys) {
		const record = records.get(digest);
		if (record) rows.set(digest, claimRow(request, scope, text, record, { key: text }));
	}
	let isPartial = false;
	for (const list of ['interrupted', 'running'] as const) {
		const listed = await firstUnfinished(claims, scope.id, { list, limit: MOST_CLAIMS_READ });
		isPartial ||= listed.length === MOST_CLAIMS_READ;
		for (const { key, digest, record } of listed)
			if (foldName(key).includes(foldName(keys[0].text)))
				rows.set(digest, claimRow(request, scope, key, record, { digest }));
	}
	const unfinished = isPartial ? `the oldest ${countOf(MOST_CLAIMS_READ)} of those` : 'those';
	const more = rows.size > PAGE_SIZE ? ` ${countOf(rows.size - PAGE_SIZE)} more match.` : '';
	return {
		label: scope.label,
		rows: [...rows.values()].slice(0, PAGE_SIZE),
		covered: `Looked for this whole key, and for a part of ${unfinished} that are not done. Kept inputs are not searched.${more}`,
		isPartial,
		links: [],
	};
}

/** What the indexes find at once, in a queue of any size: by a whole event ID, a whole group or a job's ID. */
async function lookUp(
	request: PageRequest,
	queue: CatalogEntry,
	keys: Key[],
): Promise<{ jobs: FoundJob[]; notes: Map<number, string>; rows: Row[]; links: Link[] }> {
	const [{ text }] = keys;
	const search = { store: request.store, queue: queue.id, withHistory: true };
	const [jobs, rows, links]: [FoundJob[], Row[], Link[]] = [[], [], []];
	const notes = new Map<number, string>();
	const events = keys.map(({ digest }) => ({ event: digest }));
	for (const [at, { id, job }] of (
		await request.store.history.find(queue.id, events, false)
	).entries()) {
		const event = keys[at].text;
		if (job) jobs.push(job);
		if (job && ![job.labels.key, job.labels.eventId].includes(event))
			notes.set(job.id, 'This event was merged into it');
		if (job || id === undefined) continue;
		rows.push({
			...{ pick: '', href: '', name: shorten(event), type: '', place: queue.label, at: 0, age: '' },
			state: 'not kept',
			why: `The event was accepted as job ${id}, whose outcome is not kept`,
		});
		links.push({
			label: `Forget this event ID in ${quote(queue.label)}`,
			href: linkTo({ queue: queue.id, event, ask: 'forgetEventId' }),
		});
	}
	jobs.push(...jobsIn(await findByKeys(search, 'group', keys)));
	if (/^[1-9]\d{0,14}$/.test(text)) {
		jobs.push(...jobsIn(await findByIds(search, [Number(text)])));
		notes.set(Number(text), `Its job ID is ${text}`);
	}
	return { jobs, notes, rows, links };
}

async function inQueue(
	request: PageRequest,
	queue: CatalogEntry,
	keys: Key[],
	searchMs: number,
): Promise<Findings> {
	const [{ text }] = keys;
	const exact = request.field('after') ? undefined : await lookUp(request, queue, keys);
	const found = await findPage(request, queue.id, { statuses: STATUSES, search: text }, searchMs);
	const { next: after, looked } = found;
	const others = exact?.jobs.filter(({ id }) => !found.jobs.some((job) => job.id === id)) ?? [];
	// A number is more likely an order's than a job's.
	const [first, last] = [false, true].map((isById) =>
		others.filter(({ id }) => (String(id) === text) === isById),
	);
	const jobs = new Map([...first, ...found.jobs, ...last].map((job) => [job.id, job]));
	const further = [
		{ label: 'Look further', href: linkTo({ find: text, queue: queue.id, after, looked }) },
		{ label: 'Narrow by time', href: linkTo({ queue: queue.id, tab: 'all', search: text }) },
	];
	return {
		label: queue.label,
		rows: [
			...(exact?.rows ?? []),
			...(await jobRows(request, queue, [...jobs.values()], exact?.notes)),
		],
		covered: `${coverageOf(found)} ${historyNote(await request.store.history.counters(queue.id))}`,
		isPartial: after !== undefined,
		links: [...(after ? further : []), ...(exact?.links ?? [])],
	};
}

async function everywhere(request: PageRequest, keys: Key[]): Promise<Findings[]> {
	const all: Findings[] = [];
	const queues = await request.store.queues.list();
	const stopAt = performance.now() + SEARCH_MS;
	for (const [at, queue] of queues.entries()) {
		const shareMs = Math.max((stopAt - performance.now()) / (queues.length - at), LEAST_MS);
		all.push(await inQueue(request, queue, keys, shareMs));
	}
	for (const scope of await request.store.scopes.list())
		all.push(await inScope(request, scope, keys));
	return all;
}

/** Finds keys in every scope, and jobs in every queue by their labels and payloads. With a queue, it goes on there. */
export async function searchPage(request: PageRequest): Promise<Page> {
	const { field } = request;
	// Nodes that ignore letter case keep their keys in lower case.
	const spellings = [false, true].map((ignoreCase) => toKey(field('find'), ignoreCase));
	const keys = [...new Map(spellings.map((key) => [key.digest, key])).values()];
	const places = field('queue')
		? [await inQueue(request, await entryOf(request, 'queue'), keys, FURTHER_MS)]
		: await everywhere(request, keys);
	const rows = places.flatMap((place) => place.rows);
	const nothing = field('queue') ? 'Nothing more found' : 'Nothing found';
	const isPartial = places.some((place) => place.isPartial);
	const verdict = rows.length > 0 ? 'Found' : isPartial ? `${nothing} so far` : nothing;
	return {
		view: 'search',
		title: `${verdict} for ${quote(keys[0].text)}`,
		data: { rows, isPartial, places: places.toSorted((a, b) => b.links.length - a.links.length) },
	};
}
