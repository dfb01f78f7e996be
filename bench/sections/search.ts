import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

import { jobPages, joinPages, STATUSES } from '../../core/jobs/jobFilter';
import { SearchText } from '../../core/jobs/searchText';
import { SEARCH_MS } from '../../nodes/IdempotencyDashboard/pageRequest';
import type { Store } from '../../stores';
import { HISTORY } from '../../test/support/queues';
import { STORES } from '../../test/support/servers';
import { events, median, race, timeMs, type Event, type Runner } from '../measure';
import { enqueueEvents, queueNamed, runJobs } from '../ours';
import { figure, type Report } from '../report';
import type { Stage } from '../stage';

/** More would only take longer to fill, since a step reads a range of an index. */
const KEPT = 200_000;
const QUEUE = queueNamed('bench');
// Short and many: equal rounds differ by more than a search costs, so a few long ones measure only the machine.
const [ROUNDS, JOBS_A_ROUND] = [31, 300];
const MISSING = 'nobody@example.com';

/** Of about 600 bytes. */
const orders = (count: number): Event[] =>
	events(count).map((event) => ({
		...event,
		email: `${event.id.slice(4, 12)}@example.com`,
		lines: Array.from({ length: 6 }, (_, at) => ({
			sku: event.id.slice(at, at + 20),
			title: 'A green teapot with a lid',
			quantity: at,
		})),
	}));

/** Two batches at a time, so that this process and the store both have work. */
async function fill(store: Store): Promise<void> {
	const fillHalf = async () => {
		for (let kept = 0; kept < KEPT / 2; kept += 1000) {
			await enqueueEvents(store, 'bench', orders(1000));
			await runJobs(store, 'bench', 1000);
		}
	};
	await Promise.all([fillHalf(), fillHalf()]);
}

const searchUntil = async ({ history }: Store, isOver: () => boolean) =>
	await joinPages(
		jobPages(history, QUEUE.id, { statuses: STATUSES, search: MISSING }, { newestFirst: true }),
		isOver,
	);

/** The same work while this process searches. */
function whileSearching(store: Store, runner: Runner): Runner {
	let [isOver, searching] = [false, Promise.resolve()];
	return {
		name: 'with a search',
		async round(count) {
			const work = await runner.round(count);
			isOver = false;
			searching = searchUntil(store, () => isOver).then(({ next }) => assert(next));
			// Until the search has used up the time that it has earned by resting.
			await sleep(100);
			return work;
		},
		async after() {
			isOver = true;
			await searching;
			await runner.after?.();
		},
	};
}

function loadsOn(store: Store): Record<string, Runner> {
	const name = 'without';
	return {
		intake: {
			name,
			round(count) {
				const all = orders(count);
				return async () => {
					for (const order of all) await enqueueEvents(store, 'bench', [order]);
				};
			},
			async after() {
				while ((await runJobs(store, 'bench', 1000)) > 0);
			},
		},
		drain: {
			name,
			async round(count) {
				await enqueueEvents(store, 'bench', orders(count));
				return async () => {
					for (let left = count; left > 0; left--)
						assert.equal(await runJobs(store, 'bench', 1), 1);
				};
			},
		},
	};
}

/** What a search through many finished jobs costs their queue, and how far it gets. */
export async function search(stage: Stage, report: Report): Promise<void> {
	for (const name of STORES) {
		const server = await stage.start(name);
		const store = stage.open(server);
		await store.history.keep(QUEUE.id, {
			...HISTORY,
			keepMs: 86_400_000,
			mostJobs: KEPT,
			mostBytes: 2e9,
		});
		await fill(store);
		if (name === 'postgres') await stage.pool(server).query('VACUUM ANALYZE');
		assert.equal((await store.history.counters(QUEUE.id)).kept, KEPT);

		const { spellings } = new SearchText(MISSING);
		const request = {
			list: 'last finished',
			text: '',
			spellings,
			limit: 100,
			withPayloads: true,
		} as const;
		const spans: number[] = [];
		let page: { next?: string; looked: number } = { looked: 0 };
		while (spans.length < 51)
			spans.push(
				await timeMs(
					async () => (page = await store.history.list(QUEUE.id, { ...request, after: page.next })),
				),
			);
		const stopAt = performance.now() + SEARCH_MS;
		const { looked } = await searchUntil(store, () => performance.now() > stopAt);
		report.line(
			`search-step-${name}`,
			`${figure(page.looked)} jobs in ${figure(median(spans))} ms, ${figure(looked)} in the ${SEARCH_MS / 1000} s of a first page`,
		);
		for (const [load, runner] of Object.entries(loadsOn(store)))
			report.row(
				`search-${load}-${name}`,
				0.9,
				await race([whileSearching(store, runner), runner], JOBS_A_ROUND, ROUNDS),
			);
	}
}
