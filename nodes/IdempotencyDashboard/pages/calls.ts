import { callsOfJob, type JobCall } from '../../../admin/jobCalls';
import { nameOfCall } from '../../../core/calls/review';
import { countOf } from '../../../core/countOf';
import { groupBy } from '../../../core/groupBy';
import type { Job } from '../../../core/jobs/store';
import { StoreFault } from '../../../core/problem';
import { shorten } from '../display';
import type { PageRequest } from '../pageRequest';

const MOST_LINES = 100;
const LONGEST_SEEN = 500;

/** As in "1–12, 14". */
function rangesOf(numbers: number[]): string {
	const all = new Set(numbers.toSorted((a, b) => a - b));
	const firsts = [...all].filter((each) => !all.has(each - 1));
	const lasts = [...all].filter((each) => !all.has(each + 1));
	return firsts
		.map((first, at) => (first === lasts[at] ? first : `${first}–${lasts[at]}`))
		.join(', ');
}

/** Names calls of one node. A loop, or a sub-workflow for each item, calls it again with the same item numbers. */
function nameOf(calls: JobCall[]): string {
	const [{ place }] = calls;
	const count = `${countOf(calls.length)} ${calls.length === 1 ? 'call' : 'calls'}`;
	if (!place) return `${count} whose node was not recorded`;
	if (calls.length === 1) return nameOfCall(place);
	const node = nameOfCall({ ...place, item: undefined });
	const items = calls.flatMap((call) => call.place!.item ?? []);
	return new Set(items).size === calls.length
		? `items ${shorten(rangesOf(items))} of ${node}`
		: `${count} of ${node}`;
}

/** The part of a job's page about its calls. Those of one node that went alike share a line. */
export async function callsOf(
	{ store }: PageRequest,
	queue: string,
	job: Job,
): Promise<object | false> {
	if (job.state === 'done')
		return {
			lines: [],
			note: 'The job is done, so its calls are no longer kept. Its executions show them.',
		};
	if (job.checkpointParts === 0) return false;
	const calls = await callsOfJob(store.jobs, queue, job).catch((error: unknown) => {
		if (error instanceof StoreFault) throw error;
		// The rest of the page has the buttons that deal with such a job.
		return undefined;
	});
	if (!calls) return { lines: [], note: 'Its checkpoint cannot be read.' };
	const alike = groupBy(calls, ({ place, state, seen }) =>
		JSON.stringify([place?.workflow, place?.node, state, seen]),
	);
	const groups = [...alike.values()];
	const unfinishedFirst = groups.toSorted(
		(a, b) => Number(a[0].state === 'done') - Number(b[0].state === 'done'),
	);
	const shown = new Set(unfinishedFirst.slice(0, MOST_LINES));
	const more =
		groups.length > shown.size
			? ` ${countOf(groups.length - shown.size)} more lines are left out.`
			: '';
	return {
		lines: groups
			.filter((group) => shown.has(group))
			.map((group) => ({
				name: nameOf(group),
				state: group[0].state,
				seen: shorten(group[0].seen, LONGEST_SEEN),
			})),
		note:
			calls.length === 0
				? 'No call has been recorded.'
				: `A call that is done is not made again. Nodes that the job has not reached are not listed.${more}`,
	};
}
