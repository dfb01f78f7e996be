// Finds the jobs of a list, for as long as a page may take.

import { latestReplays } from '../../admin/replays';
import {
	CURSOR,
	jobPages,
	joinPages,
	type FoundJob,
	type FoundPage,
	type JobFilter,
} from '../../core/jobs/jobFilter';
import type { CatalogEntry } from '../../stores/catalog';
import { jobRow, type Row } from './display';
import { notFound, numberIn, PAGE_SIZE, type PageRequest } from './pageRequest';

export function cursorIn({ field }: PageRequest): string | undefined {
	if (field('after') && !CURSOR.test(field('after'))) throw notFound('page');
	return field('after') || undefined;
}

/** A page of jobs from where the request says, or as many as are found in that time. `looked` counts the earlier pages too. */
export async function findPage(
	request: PageRequest,
	queue: string,
	filter: JobFilter,
	searchMs: number,
): Promise<FoundPage> {
	const before = request.field('looked') ? numberIn(request, 'looked') : 0;
	const paging = { after: cursorIn(request), limit: PAGE_SIZE, newestFirst: true };
	const stopAt = performance.now() + searchMs;
	const found = await joinPages(
		jobPages(request.store.history, queue, filter, paging),
		() => performance.now() > stopAt,
	);
	return { ...found, looked: before + found.looked };
}

/** `notes` say by ID why a job is listed. */
export async function jobRows(
	request: PageRequest,
	queue: CatalogEntry,
	jobs: FoundJob[],
	notes = new Map<number, string>(),
): Promise<Row[]> {
	const replays = await latestReplays(request.store.history, queue.id, jobs);
	return jobs.map((job) => {
		const replay = replays.get(job.id);
		const said = [notes.get(job.id), replay && `Replayed as job ${replay.id}`];
		return jobRow(request, queue, job, said.filter(Boolean).join('. '));
	});
}
