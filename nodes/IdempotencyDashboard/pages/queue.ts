import { wholeTenantIn } from '../../../admin/eraseTenant';
import { coverageOf, historyNote } from '../../../admin/searchCoverage';
import { needsReview } from '../../../core/calls/review';
import { countOf } from '../../../core/countOf';
import type { Counts } from '../../../core/jobs/admin';
import type { Counters } from '../../../core/jobs/history';
import { causeOf, jobPages, LIVE, type JobFilter } from '../../../core/jobs/jobFilter';
import { JOB_BUTTONS } from '../actions/jobButtons';
import { chartsOf } from '../charts';
import { causeLabel, momentOf } from '../display';
import { findPage, jobRows } from '../jobLists';
import { conditionsIn, FILTER_FIELDS, filterIn, TABS } from '../jobQuery';
import {
	entryOf,
	hiddenFields,
	linkTo,
	PAGE_SIZE,
	picked,
	SEARCH_MS,
	tabsOf,
	type Page,
	type PageRequest,
	type Query,
} from '../pageRequest';
import { refusalWarning } from './overview';

const MOST_CAUSES = 10;
const MOST_TENANTS = 100;

const BULK_BUTTONS: Partial<Record<string, string[]>> = {
	dead: ['redrive', 'startOver', 'happened', 'notHappened', 'delete', 'erase'],
	delayed: ['runNow', 'cancel', 'erase'],
	finished: ['replay', 'forgetEvent', 'erase'],
	all: ['cancel', 'forgetEvent', 'erase'],
};

async function causesOf(
	{ store, field }: PageRequest,
	queue: string,
	filter: JobFilter,
	list: Query,
): Promise<object> {
	const stopAt = performance.now() + SEARCH_MS;
	const counts = new Map<string, number>();
	const inReview = new Set<string>();
	let isPartial = false;
	for await (const { jobs, next } of jobPages(store.history, queue, {
		...filter,
		cause: undefined,
	})) {
		for (const cause of jobs.map(causeOf)) counts.set(cause, (counts.get(cause) ?? 0) + 1);
		for (const job of jobs.filter(needsReview)) inReview.add(causeOf(job));
		isPartial = next !== undefined;
		if (performance.now() > stopAt) break;
	}
	const lines = [...counts].sort((a, b) => b[1] - a[1]).slice(0, MOST_CAUSES);
	return {
		lines: lines.map(([cause, count]) => ({
			label: causeLabel(cause),
			count: `${isPartial ? 'at least ' : ''}${countOf(count)}`,
			href: linkTo({ ...list, cause }),
			isCurrent: cause === field('cause'),
			buttons: Object.entries(
				inReview.has(cause)
					? { happened: 'They happened', notHappened: 'They did not' }
					: { redrive: 'Redrive these' },
			).map(([ask, text]) => ({ text, href: linkTo({ ...list, cause, which: 'all', ask }) })),
		})),
	};
}

function tabLabels(counts: Counts, { kept }: Counters): Record<string, string> {
	const sizes: Partial<Record<string, number>> = {
		...Object.fromEntries(LIVE.map((each) => [each, counts[each]])),
		finished: kept,
	};
	return Object.fromEntries(
		[...TABS.keys()].map((tab) => [
			tab,
			sizes[tab] === undefined ? tab : `${tab} ${countOf(sizes[tab])}`,
		]),
	);
}

/** A queue's counts and charts, and the jobs of one tab that match the filter. */
export async function queuePage(request: PageRequest): Promise<Page> {
	const { store, field } = request;
	const queue = await entryOf(request, 'queue');
	const [counts, counters] = [
		await store.jobs.count(queue.id),
		await store.history.counters(queue.id),
	];
	const tab =
		field('tab') || ((['dead', ...LIVE] as const).find((each) => counts[each] > 0) ?? 'finished');
	const filter = filterIn(request, tab);
	const found = await findPage(request, queue.id, filter, SEARCH_MS);
	const { jobs, next, looked } = found;
	const list = { queue: queue.id, tab, ...picked(request, FILTER_FIELDS) };
	const restraint = counts.paused ? 'paused' : counts.heldUntil ? 'held' : '';
	return {
		view: 'queue',
		title: queue.label,
		data: {
			...{ id: queue.id, tab, restraint, state: restraint },
			hasTrigger: (await store.consumers.queues()).has(queue.id),
			warning: refusalWarning(request, queue, await store.webhooks.countRequests(queue.id)),
			inOutbox: counts.inOutbox && countOf(counts.inOutbox),
			inInbox: counts.inInbox && countOf(counts.inInbox),
			heldTenants: (counts.heldTenants ?? []).slice(0, MOST_TENANTS).map(({ name, until }) => ({
				name,
				href: linkTo({ queue: queue.id, tab: 'waiting', tenant: name }),
				restraint: until ? 'held' : 'paused',
				until: momentOf(request, until) ?? '',
			})),
			moreTenants: Math.max((counts.heldTenants?.length ?? 0) - MOST_TENANTS, 0),
			charts: await chartsOf(request, [queue.id], list),
			tabs: tabsOf({ ...list, cause: undefined }, 'tab', tab, tabLabels(counts, counters)),
			typed: picked(request, FILTER_FIELDS),
			isFiltered: conditionsIn(request).length > 0,
			unfiltered: linkTo({ queue: queue.id, tab }),
			causes: tab === 'dead' && (await causesOf(request, queue.id, filter, list)),
			cause: field('cause') && { label: causeLabel(field('cause')) },
			note: [
				filter.search && coverageOf(found),
				(filter.search ? ['all', 'finished'] : ['finished']).includes(tab) && historyNote(counters),
			]
				.filter(Boolean)
				.join(' '),
			hidden: hiddenFields(list),
			eraseTenant: wholeTenantIn(filter) && linkTo({ ...list, which: 'all', ask: 'erase' }),
			buttons: (BULK_BUTTONS[tab] ?? ['cancel', 'erase']).map((name) => ({
				name,
				label: JOB_BUTTONS[name].label,
			})),
			rows: (await jobRows(request, queue, jobs)).map((row, at) => ({
				...row,
				pick: jobs[at].id,
				place: jobs[at].labels.tenant ?? jobs[at].labels.group ?? '',
			})),
			records: 'jobs',
			placeHeading: 'Tenant or group',
			next: next && linkTo({ ...list, after: next, looked }),
			nextLabel: jobs.length < PAGE_SIZE ? 'Look further' : '',
		},
	};
}
