import { listRenamed } from '../../../admin/renames';
import { firstUnfinished } from '../../../core/claims/unfinished';
import {
	alarmingRunIn,
	refusalSummary,
	type RequestCounts,
} from '../../../core/senders/requestCounts';
import { watchSuspendedClaims } from '../../../runtime/session/endedWaits';
import type { CatalogEntry } from '../../../stores/catalog';
import { chartsOf } from '../charts';
import { ageOf, claimRow, countOf, jobRow, type Row } from '../display';
import { linkTo, type Page, type PageRequest } from '../pageRequest';
import { destinationLines } from './destinations';

const SHOWN = 15;

/** A scope's or a queue's line, and the oldest of its records that need attention. */
interface Summary {
	line: object;
	stuck: number;
	rows: Row[];
	/** Set if its webhook refuses requests. */
	warning?: string;
}

export function refusalWarning(
	request: PageRequest,
	queue: CatalogEntry,
	counts?: RequestCounts,
): string | undefined {
	const run = alarmingRunIn(counts);
	return run && `${refusalSummary(queue.label, run)} That was ${ageOf(request, run.lastAt)} ago.`;
}

async function summariseScope(request: PageRequest, scope: CatalogEntry): Promise<Summary> {
	const { claims } = request.store;
	await claims.noticeLapses(scope.id);
	const { interrupted, running } = await claims.count(scope.id, 0);
	if (running.count > 0) watchSuspendedClaims(request.store, request.executions, scope.id);
	const query = { list: 'interrupted', limit: SHOWN } as const;
	const oldest = interrupted.count > 0 ? await firstUnfinished(claims, scope.id, query) : [];
	return {
		stuck: interrupted.count,
		rows: oldest.map(({ key, digest, record }) =>
			claimRow(request, scope, key, record, { digest }),
		),
		line: {
			label: scope.label,
			href: linkTo({ scope: scope.id }),
			isStuck: interrupted.count > 0,
			interrupted: countOf(interrupted.count),
			interruptedAge: ageOf(request, interrupted.oldestAt),
			running: countOf(running.count),
			runningAge: ageOf(request, running.oldestAt),
		},
	};
}

async function summariseQueue(
	request: PageRequest,
	queue: CatalogEntry,
	consumed: Set<string>,
): Promise<Summary> {
	const { jobs, history } = request.store;
	const counts = await jobs.count(queue.id);
	const { dead, waiting, delayed, running, suspended, paused, heldUntil, deadSince, waitingSince } =
		counts;
	const query = { list: 'dead', text: '', limit: SHOWN, withPayloads: false } as const;
	const oldest = dead > 0 ? (await history.list(queue.id, query)).jobs : [];
	const requests = await request.store.webhooks.countRequests(queue.id);
	return {
		warning: refusalWarning(request, queue, requests),
		stuck: dead,
		rows: oldest.map((job) => jobRow(request, queue, job)),
		line: {
			label: queue.label,
			id: queue.id,
			href: linkTo({ queue: queue.id }),
			isStuck: dead > 0,
			restraint: paused ? 'paused' : heldUntil ? 'held' : '',
			heldTenants: counts.heldTenants?.length ?? 0,
			inOutbox: counts.inOutbox ? countOf(counts.inOutbox) : '',
			dead: countOf(dead),
			deadAge: ageOf(request, deadSince),
			waiting: countOf(waiting),
			waitingAge: ageOf(request, waitingSince),
			delayed: countOf(delayed),
			running: countOf(running),
			suspended: countOf(suspended),
			requests: requests
				? `${countOf(requests.refused)} refused, ${countOf(requests.filtered)} filtered out`
				: '',
			hasTrigger: consumed.has(queue.id),
		},
	};
}

export async function overviewPage(request: PageRequest): Promise<Page> {
	const [scopes, queues]: Summary[][] = [[], []];
	// One at a time, so that a page never crowds the workflows out of the few connections.
	for (const scope of await listRenamed(request.store, 'scopes'))
		scopes.push(await summariseScope(request, scope));
	const consumed = await request.store.consumers.queues();
	const entries = await listRenamed(request.store, 'queues');
	for (const queue of entries) queues.push(await summariseQueue(request, queue, consumed));

	const all = [...scopes, ...queues];
	const stuck = all.reduce((sum, each) => sum + each.stuck, 0);
	const warnings = all.flatMap(({ warning }) => warning ?? []);
	const destinations = await destinationLines(request);
	const count = stuck + warnings.length + destinations.length;
	const stuckFirst = (summaries: Summary[]): object[] =>
		summaries.toSorted((a, b) => Math.sign(b.stuck) - Math.sign(a.stuck)).map(({ line }) => line);
	return {
		view: 'overview',
		title:
			count === 0
				? 'Nothing needs attention'
				: `${countOf(count)} ${count === 1 ? 'needs' : 'need'} attention`,
		data: {
			rows: all
				.flatMap(({ rows }) => rows)
				.sort((a, b) => a.at - b.at)
				.slice(0, SHOWN),
			warnings,
			destinations: destinations.slice(0, SHOWN),
			moreDestinations: Math.max(destinations.length - SHOWN, 0),
			charts:
				entries.length > 0 &&
				(await chartsOf(
					request,
					entries.map(({ id }) => id),
					{},
				)),
			hasMore: stuck > SHOWN,
			scopes: stuckFirst(scopes),
			queues: stuckFirst(queues),
		},
	};
}
