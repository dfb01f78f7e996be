// The fields by which an address says which of a queue's jobs it means.

import { FINISHED } from '../../core/jobs/history';
import { STATUSES, type JobFilter, type Status } from '../../core/jobs/jobFilter';
import { parseMoment } from '../../core/moment';
import { quote } from '../../core/problem';
import { causeLabel } from './display';
import { notFound, type PageRequest } from './pageRequest';

export const TABS = new Map<string, readonly Status[]>([
	...(['dead', 'waiting', 'delayed', 'running', 'suspended'] as const).map(
		(status) => [status, [status]] as const,
	),
	['finished', FINISHED],
	['all', STATUSES],
]);

/** Each with how a confirmation puts it. */
const CONDITIONS = {
	search: (value: string) => `whose key, type or payload contains ${quote(value)}`,
	text: (value: string) => `whose key contains ${quote(value)}`,
	group: (value: string) => `of the group ${quote(value)}`,
	tenant: (value: string) => `of the tenant ${quote(value)}`,
	cause: (value: string) => `with the cause ${causeLabel(value)}`,
	from: (value: string) => `from ${value.replace('T', ' ')} UTC`,
	until: (value: string) => `until ${value.replace('T', ' ')} UTC`,
};

export const FILTER_FIELDS = Object.keys(CONDITIONS);
export const LIST_FIELDS = ['queue', 'tab', ...FILTER_FIELDS];

export function filterIn({ field }: PageRequest, tab: string): JobFilter {
	const statuses = TABS.get(tab);
	if (!statuses) throw notFound('list');
	const text = (name: string): string | undefined => field(name).trim() || undefined;
	const time = (name: string): number | undefined =>
		text(name) === undefined
			? undefined
			: parseMoment(text(name), 'utc', `"${name}"`, 'leave it empty').toMillis();
	return {
		statuses,
		search: text('search'),
		text: text('text'),
		group: text('group'),
		tenant: text('tenant'),
		cause: text('cause'),
		from: time('from'),
		until: time('until'),
	};
}

export function conditionsIn({ field }: PageRequest): string[] {
	return Object.entries(CONDITIONS).flatMap(([name, put]) =>
		field(name).trim() ? put(field(name).trim()) : [],
	);
}
