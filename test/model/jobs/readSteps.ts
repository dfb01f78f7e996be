// The steps that look at a queue, each with what it must see.

import { LIVE } from '../../../core/jobs/jobFilter';
import type { Subject } from '../subjects';
import type { Job } from './queue';
import { DESTINATIONS } from './sequence';
import { sorted, type Steps, type Trial } from './trial';

const LISTS = ['blocked', 'delayed', 'ready', 'running', 'dead', 'finished'] as const;

const least = (ticks: number[]) => (ticks.length > 0 ? Math.min(...ticks) : undefined);
const dueOf = ({ due }: Job) => Math.ceil(due);

/** Compares the latest jobs, one by one. */
export function findLatest(trial: Trial, count: number): Promise<void> {
	const { queue } = trial;
	queue.catchUp();
	const ids = Array.from(
		{ length: Math.min(count, queue.lastId) },
		(_, back) => queue.lastId - back,
	);
	const expected = ids.map((id) => {
		const job = queue.jobs.get(id);
		if (!job) return queue.finished.get(id)?.state;
		const state = job.run?.suspended ? 'suspended' : job.state;
		return [state, job.attempts, job.priority, job.postponements, job.progress];
	});
	return trial.same(expected, async ({ history }) => {
		const matches = await history.find(
			trial.id,
			ids.map((id) => ({ id })),
			false,
		);
		return matches.map(({ job }) =>
			!job || job.timeline!.finishedAt
				? job?.state
				: [job.state, job.attempts, job.priority, job.postponements, job.progress?.resumesAt],
		);
	});
}

async function searchList(
	{ history }: Subject,
	queue: string,
	list: (typeof LISTS)[number],
	word: string,
) {
	const request = {
		list,
		text: '',
		spellings: [word.toLowerCase()],
		limit: 3,
		withPayloads: false,
	};
	const ids: number[] = [];
	let after: string | undefined;
	do {
		const page = await history.list(queue, { ...request, after });
		ids.push(...page.jobs.map(({ id }) => id));
		after = page.next;
	} while (after);
	return sorted(ids);
}

export const readSteps = {
	find: (trial) => findLatest(trial, 6),

	survey(trial) {
		const { queue, workers, limits } = trial;
		queue.catchUp();
		const expected = [
			workers.freeSlots,
			workers.next(limits.concurrency * limits.batchSize).length,
			queue.inState('delayed').some(({ wait }) => wait),
			sorted(queue.inState('dead').map(({ diedAt }) => diedAt!)).at(-1),
		];
		return trial.same(expected, async ({ jobs }) => {
			const { freeSlots, startable, hasWaiting, lastDiedAt } = await jobs.survey(
				trial.id,
				limits,
				[],
			);
			return [freeSlots, startable, hasWaiting, trial.tickOf(lastDiedAt)];
		});
	},

	count(trial) {
		const { queue, inbox } = trial;
		queue.catchUp();
		const states = [...queue.jobs.values()]
			.map(({ state, run }) =>
				run?.suspended ? 'suspended' : state.replace(/ready|blocked/, 'waiting'),
			)
			.concat(inbox.map(() => 'waiting'));
		const expected = [
			LIVE.map((each) => states.filter((state) => state === each).length),
			[inbox.length, inbox[0]?.at],
			queue.isPaused,
			['a', 'b'].filter((each) => queue.isHeld(each)),
		];
		return trial.same(expected, async ({ jobs }) => {
			const counts = await jobs.count(trial.id);
			return [
				LIVE.map((each) => counts[each]),
				[counts.inInbox ?? 0, trial.tickOf(counts.inboxSince)],
				counts.paused,
				(counts.heldTenants ?? []).map(({ name }) => name),
			];
		});
	},

	findStuck(trial) {
		const { queue } = trial;
		const blocked = queue.inState('blocked').filter(({ due }) => due <= queue.now);
		const stuck = blocked.filter(({ group }) => {
			const [head] = queue.line(group);
			return ['dead', 'delayed'].includes(head.state) || head.run?.suspended;
		});
		const since = least(stuck.map(dueOf));
		// The model cannot tell which of them came due first within a tick.
		const longest = stuck
			.filter((job) => dueOf(job) === since)
			.map(({ group }) => queue.line(group));
		const failing = queue
			.inState('delayed')
			.filter(({ attempts, hasFailed }) => attempts > 0 && hasFailed)
			.sort((a, b) => b.attempts - a.attempts || a.id - b.id);
		const expected = [
			least(blocked.map(dueOf)),
			stuck[0] && [new Set(stuck.map(({ group }) => group)).size, since, true],
			failing[0] && [failing.length, failing[0].id],
		];
		return trial.same(expected, async ({ jobs }) => {
			const { blockedSince, groups, failing } = await jobs.findStuck(trial.id);
			const isNamed = ([head, ...behind]: Job[]) =>
				head.id === groups!.job.id && behind.length === groups!.behind;
			return [
				trial.tickOf(blockedSince),
				groups && [groups.count, trial.tickOf(groups.since), longest.some(isNamed)],
				failing && [failing.count, failing.job.id],
			];
		});
	},

	listWaiting(trial) {
		const expected = DESTINATIONS.flatMap((destination) => {
			const ids = trial.queue
				.inState('delayed')
				.filter(({ wait }) => wait?.destination === destination)
				.sort((a, b) => a.wait!.rank - b.wait!.rank || a.id - b.id)
				.map(({ id }) => id);
			return ids.length > 0 ? [[destination, ids.length, ids.slice(0, 2)]] : [];
		});
		return trial.same(expected, async ({ jobs }) =>
			(await jobs.listWaiting(trial.id, 2)).map(({ destination, count, ids }) => [
				destination,
				count,
				ids,
			]),
		);
	},

	async findBusy(trial) {
		const { queue, inbox } = trial;
		const isBusy =
			inbox.length > 0 ||
			[...queue.jobs.values()].some(
				({ state, run, due }) =>
					run || state === 'ready' || (state === 'delayed' && due <= queue.now),
			);
		// Either answer will do for jobs that only wait behind others: a needless look costs nothing but time.
		if (!isBusy && queue.inState('blocked').length > 0) return;
		await trial.same(isBusy ? [trial.id] : [], ({ busyQueues }) => busyQueues.among([trial.id]));
	},

	search(trial, { word }) {
		const { queue } = trial;
		const mayMatch = ({ payloads }: Job) =>
			payloads.some((each) => each.startsWith(word) || !each.includes('\t'));
		const expected = LISTS.map((list) => {
			const jobs = list === 'finished' ? [...queue.finished.values()] : queue.inState(list);
			return sorted(jobs.filter(mayMatch).map(({ id }) => id));
		});
		return trial.same(expected, async (subject) => {
			const found: number[][] = [];
			for (const list of LISTS) found.push(await searchList(subject, trial.id, list, word));
			return found;
		});
	},
} satisfies Partial<Steps>;
