// Which jobs a button means: the job of a page, the selected jobs, or all that match a list's filter.

import { findByIds, jobsIn } from '../../../admin/findJobs';
import {
	canActOn,
	filterFor,
	jobsFor,
	pagesFor,
	type ActionTarget,
	type JobAction,
} from '../../../admin/jobActions';
import type { JobPage } from '../../../core/jobs/history';
import type { Job } from '../../../core/jobs/store';
import { Problem } from '../../../core/problem';
import type { CatalogEntry } from '../../../stores/catalog';
import { cursorIn } from '../jobLists';
import { filterIn } from '../jobQuery';
import { linkTo, notFound, numberIn, type PageRequest } from '../pageRequest';
import { Changed } from './action';

/** Changes when a job has been tried, has died, has collected a payload or has finished. */
export function versionOf({ attempts, diedAt, timeline }: Job): string {
	return [attempts, diedAt, timeline!.merged.length, timeline!.finishedAt].join();
}

export function idsIn({ fields }: PageRequest): number[] {
	const ids = fields('pick').flatMap((each) => each.split(','));
	if (!ids.every((id) => /^\d{1,15}$/.test(id))) throw notFound('job');
	return ids.map(Number).sort((a, b) => a - b);
}

/** The job of the page, if it is still as the page showed it. */
export async function shownJob(
	request: PageRequest,
	queue: CatalogEntry,
	action: JobAction,
): Promise<Job> {
	const id = numberIn(request, 'job');
	const target = { store: request.store, queue: queue.id };
	const search = { ...target, withHistory: true, withPayloads: action.needsPayloads };
	const [{ job }] = await findByIds(search, [id]);
	if (!job || versionOf(job) !== request.field('version') || !canActOn(action, job))
		throw new Changed(linkTo({ queue: queue.id, job: id }));
	if ((await jobsFor(action, target, [job])).length > 0) return job;
	throw new Problem(
		'outdated',
		`Job ${id} would undo a newer job of its group`,
		'Run the newest one again instead. To go back on purpose, send the older item as a new event.',
	);
}

export async function* chosenPages(
	request: PageRequest,
	target: ActionTarget,
	action: JobAction,
	asOf: number,
	purpose: 'count' | 'act',
): AsyncGenerator<JobPage> {
	const { field } = request;
	if (field('which') !== 'all') {
		const withPayloads = purpose === 'act' && action.needsPayloads;
		const found = await findByIds({ ...target, withHistory: true, withPayloads }, idsIn(request));
		yield { jobs: await jobsFor(action, target, jobsIn(found)), looked: found.length };
		return;
	}
	const [filter, after] = [filterIn(request, field('tab')), cursorIn(request)];
	const statuses = filter.statuses.filter(
		(status) => action.usualStatuses?.includes(status) ?? true,
	);
	yield* pagesFor(action, target, filterFor(action, { ...filter, statuses }, asOf), purpose, after);
}
