// Tells a tenant that has jobs from a mistyped name, which a store would pause just the same.

import { closest, distance } from 'fastest-levenshtein';

import { foldName } from '../core/ids';
import type { JobHistory } from '../core/jobs/history';
import { jobPages, joinPages, STATUSES } from '../core/jobs/jobFilter';
import { quote } from '../core/problem';

const SAMPLE = 500;
const LONGEST_MS = 2000;

/** As in `Did you mean "Acme"?`, or '' if no name is close. */
export function didYouMean(typed: string, names: string[]): string {
	const folded = names.map(foldName);
	const nearest = closest(foldName(typed), folded) as string | undefined;
	const isClose =
		nearest !== undefined && distance(foldName(typed), nearest) <= Math.max(2, typed.length / 3);
	return isClose ? ` Did you mean ${quote(names[folded.indexOf(nearest)])}?` : '';
}

/** For each of these tenants of which no job is found, live or finished, a sentence that says so. */
export async function doubtTenants(
	history: JobHistory,
	queue: string,
	tenants: Iterable<string>,
): Promise<Map<string, string>> {
	const stopAt = performance.now() + LONGEST_MS;
	const look = async (limit: number, tenant?: string): ReturnType<typeof joinPages> =>
		await joinPages(
			jobPages(history, queue, { statuses: STATUSES, tenant }, { limit, newestFirst: true }),
			() => performance.now() > stopAt,
		);
	const known = [
		...new Set((await look(SAMPLE)).jobs.flatMap(({ labels }) => labels.tenant ?? [])),
	];
	const doubts = new Map<string, string>();
	for (const tenant of tenants) {
		if (known.map(foldName).includes(foldName(tenant))) continue;
		const { jobs, next, looked } = await look(1, tenant);
		if (jobs.length > 0) continue;
		const which =
			next === undefined
				? 'No job of this queue'
				: `None of the first ${looked.toLocaleString('en-US')} jobs of this queue`;
		doubts.set(tenant, `${which} has the tenant ${quote(tenant)}.${didYouMean(tenant, known)}`);
	}
	return doubts;
}
