import { coverageOf, historyNote } from '../../../admin/searchCoverage';
import { timelineDetails } from '../../../admin/timelineDetails';
import { CURSOR, jobPages, joinPages, STATUSES } from '../../../core/jobs/jobFilter';
import { Problem, quote } from '../../../core/problem';
import { itemOf } from '../../../runtime/queue/jobItems';
import { limitFields, readLimit } from '../../fields/limit';
import type { Operation } from '../../fields/operation';
import { optionsField } from '../../fields/options';
import { queueField } from '../../fields/queueField';
import { openQueueToRead } from '../admin';
import { filterField, readFilter } from '../filter';

const LONGEST_SEARCH = '30 seconds';

export const listJobs: Operation = {
	option: {
		name: 'List Jobs',
		value: 'listJobs',
		action: 'List jobs',
		description: 'Give the jobs that match a filter, in any state, finished ones too',
	},
	fields: [
		queueField,
		filterField(),
		...limitFields,
		optionsField([
			{
				displayName: 'Include Payload',
				name: 'includePayload',
				type: 'boolean',
				default: true,
				description: "Whether each item is the job's own, beside its details",
			},
			{
				displayName: 'Longest Search',
				name: 'longestSearch',
				type: 'string',
				default: LONGEST_SEARCH,
				description:
					'How long the condition "Search" looks before it gives what it has, with a "cursor" to go on from. With Return All, it looks to the end.',
			},
			{
				displayName: 'Start After',
				name: 'startAfter',
				type: 'string',
				default: '',
				description: 'The "cursor" that the page before gave, with the same filter',
			},
		]),
	],

	async execute(run) {
		const { settings, context } = run;
		const after = settings.text('options.startAfter') || undefined;
		if (after && !CURSOR.test(after)) {
			throw new Problem(
				'invalid_setting',
				`"Start After" is ${quote(after)}, which is not a cursor of this list`,
				'Use "idempotency.cursor" of the page before, or remove the option.',
			);
		}
		const paging = {
			after,
			limit: readLimit(settings),
			withPayloads: settings.flag('options.includePayload', true),
			newestFirst: true,
		};
		const longestMs = settings.duration('options.longestSearch', LONGEST_SEARCH, 1);
		const { store, queue } = await openQueueToRead(run);
		for (const { index, filter } of await run.readEach((index) => ({
			index,
			filter: readFilter(run, index),
		}))) {
			const isTimed = filter.search !== undefined && paging.limit !== Infinity;
			const stopAt = performance.now() + (isTimed ? longestMs : Infinity);
			const found = await joinPages(
				jobPages(
					store.history,
					queue.id,
					{ ...filter, statuses: filter.statuses ?? STATUSES },
					paging,
				),
				() => performance.now() > stopAt || context.getExecutionCancelSignal()?.aborted === true,
			);
			const { jobs, next: cursor } = found;
			const searched = filter.search && coverageOf(found);
			for (const job of jobs) {
				const details = { ...timelineDetails(context, job, queue), foundIn: job.hit?.path };
				run.emit(0, await itemOf(run, job), index, () => ({ ...details, searched, cursor }), true);
			}
			if (!searched) continue;
			run.hint(`${searched} ${historyNote(await store.history.counters(queue.id))}`);
			if (cursor === undefined || jobs.length === paging.limit) continue;
			run.warn(
				'The search has run out of time. To go on, put "idempotency.cursor" into the option "Start After". "From" and "Until" make it quicker.',
			);
			// No item would say that there is no such job.
			const unfinished = { status: 'search_unfinished', queue: queue.name, searched, cursor };
			if (jobs.length === 0) run.emit(0, { json: {} }, index, () => unfinished, true);
		}
	},
};
