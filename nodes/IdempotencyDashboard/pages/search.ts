import type { JobQuery } from '../../../core/jobs/store';
import { toKey } from '../../../core/keys/key';
import { quote } from '../../../core/problem';
import { claimRow, jobRow, shorten, type Row } from '../display';
import { PAGE_SIZE, type Page, type PageRequest } from '../pageRequest';

/** Finds a whole key in every scope, and an event ID, a group or a job's ID in every queue. */
export async function searchPage(request: PageRequest): Promise<Page> {
	const { claims, jobs, scopes, queues } = request.store;
	// Nodes that ignore letter case keep their keys in lower case.
	const spellings = [false, true].map((ignoreCase) => toKey(request.field('find'), ignoreCase));
	const keys = new Map(spellings.map(({ digest, text }) => [digest, text]));
	const [{ text }] = spellings;
	const rows: Row[] = [];

	for (const scope of await scopes.list()) {
		for (const [digest, record] of (await claims.inspect(scope.id, [...keys.keys()])).records) {
			const key = keys.get(digest)!;
			rows.push(claimRow(request, scope, key, record, record.key ? { digest } : { key }));
		}
	}

	const queries = [...keys.keys()].flatMap((digest): JobQuery[] => [
		{ event: digest },
		{ group: digest },
	]);
	if (/^[1-9]\d{0,14}$/.test(text)) queries.push({ id: Number(text) });
	for (const queue of await queues.list()) {
		const matches = await jobs.find(queue.id, queries, false);
		// A number is no event of this queue just because it has had that many jobs.
		const known = matches.filter(
			({ id, job }, position) => job ?? (id && 'event' in queries[position]),
		);
		for (const group of keys.keys()) {
			for (const job of await jobs.listDeadInGroup(queue.id, group, PAGE_SIZE))
				known.push({ id: job.id, job });
		}
		for (const { id, job } of new Map(known.map((match) => [match.id, match])).values()) {
			const gone = {
				href: '',
				name: shorten(text),
				place: queue.label,
				state: 'gone',
				why: `Job ${id} was done, replaced or removed`,
				at: 0,
				age: '',
			};
			rows.push(job ? jobRow(request, queue, job) : gone);
		}
	}
	return {
		view: 'search',
		title: `${rows.length === 0 ? 'Nothing found' : 'Found'} for ${quote(text)}`,
		data: { rows },
	};
}
