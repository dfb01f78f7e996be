import { cursorAt } from '../../../core/claims/unfinished';
import type { Entry } from '../../../stores/catalog';
import { watchParkedClaims } from '../../shared/endedWaits';
import { ageOf, claimRow, countOf, jobRow, type Row } from '../display';
import { linkTo, type Page, type Visit } from '../visit';

const SHOWN = 15;

/** A scope's or a queue's line, and the oldest of its records that need attention. */
interface Summary {
	line: object;
	stuck: number;
	rows: Row[];
}

async function summariseScope(visit: Visit, scope: Entry): Promise<Summary> {
	const { claims } = visit.store;
	await claims.noticeLapses(scope.id);
	const { interrupted, running } = await claims.count(scope.id, 0);
	if (running.count > 0) watchParkedClaims(visit.store, visit.executions, scope.id);
	const query = {
		list: 'interrupted',
		after: cursorAt(0),
		olderThanMs: 0,
		limit: SHOWN,
		withInput: false,
	} as const;
	const oldest = interrupted.count > 0 ? await claims.list(scope.id, query) : [];
	return {
		stuck: interrupted.count,
		rows: oldest.map(({ key, digest, record }) => claimRow(visit, scope, key, record, { digest })),
		line: {
			label: scope.label,
			href: linkTo({ scope: scope.id }),
			isStuck: interrupted.count > 0,
			interrupted: countOf(interrupted.count),
			interruptedAge: ageOf(visit, interrupted.oldestAt),
			running: countOf(running.count),
			runningAge: ageOf(visit, running.oldestAt),
		},
	};
}

async function summariseQueue(visit: Visit, queue: Entry, consumed: Set<string>): Promise<Summary> {
	const { jobs } = visit.store;
	const { dead, waiting, delayed, running, suspended, paused, heldUntil, deadSince, waitingSince } =
		await jobs.count(queue.id);
	const query = { after: { at: 0, id: 0 }, limit: SHOWN, withPayloads: false };
	const oldest = dead > 0 ? await jobs.listDead(queue.id, query) : [];
	return {
		stuck: dead,
		rows: oldest.map((job) => jobRow(visit, queue, job)),
		line: {
			label: queue.label,
			id: queue.id,
			href: linkTo({ queue: queue.id }),
			isStuck: dead > 0,
			restraint: paused ? 'paused' : heldUntil ? 'held' : '',
			dead: countOf(dead),
			deadAge: ageOf(visit, deadSince),
			waiting: countOf(waiting),
			waitingAge: ageOf(visit, waitingSince),
			delayed: countOf(delayed),
			running: countOf(running),
			suspended: countOf(suspended),
			hasTrigger: consumed.has(queue.id),
		},
	};
}

export async function overviewPage(visit: Visit): Promise<Page> {
	const [scopes, queues]: Summary[][] = [[], []];
	// One at a time, so that a page never crowds the workflows out of the few connections.
	for (const scope of await visit.store.scopes.list())
		scopes.push(await summariseScope(visit, scope));
	const consumed = await visit.store.consumers.queues();
	for (const queue of await visit.store.queues.list())
		queues.push(await summariseQueue(visit, queue, consumed));

	const all = [...scopes, ...queues];
	const stuck = all.reduce((sum, each) => sum + each.stuck, 0);
	const stuckFirst = (summaries: Summary[]): object[] =>
		summaries.toSorted((a, b) => Math.sign(b.stuck) - Math.sign(a.stuck)).map(({ line }) => line);
	return {
		view: 'overview',
		title:
			stuck === 0
				? 'Nothing needs attention'
				: `${countOf(stuck)} ${stuck === 1 ? 'needs' : 'need'} attention`,
		data: {
			rows: all
				.flatMap(({ rows }) => rows)
				.sort((a, b) => a.at - b.at)
				.slice(0, SHOWN),
			hasMore: stuck > SHOWN,
			scopes: stuckFirst(scopes),
			queues: stuckFirst(queues),
		},
	};
}
