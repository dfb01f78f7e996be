import { listRenamed } from '../../../admin/renames';
import { firstUnfinished } from '../../../core/claims/unfinished';
import { countOf } from '../../../core/countOf';
import type { RequestCounts } from '../../../core/senders/requestCounts';
import type { Finding } from '../../../runtime/attention/finding';
import {
	backlogAgesIn,
	Judgement,
	refusals,
	type QueueJudgement,
} from '../../../runtime/attention/judgement';
import { retriedClaims } from '../../../runtime/attention/retriedClaims';
import { settleEndedClaims, watchSuspendedClaims } from '../../../runtime/session/endedWaits';
import type { CatalogEntry } from '../../../stores/catalog';
import { chartsOf } from '../charts';
import { ageOf, claimRow, jobRow, type Row } from '../display';
import { linkTo, type Page, type PageRequest } from '../pageRequest';
import { destinationLines } from './destinations';

const SHOWN = 15;
/** Any more of a scope's interrupted claims are taken to need attention. */
const MOST_EXAMINED = 1000;

/** A scope's or a queue's line, and the oldest of its records that need attention. */
interface Summary {
	line: object;
	stuck: number;
	rows: Row[];
	notices: object[];
}

export function refusalWarning(
	request: PageRequest,
	queue: CatalogEntry,
	counts?: RequestCounts,
): string | undefined {
	return refusals(queue, counts, request.now).at(0)?.summary;
}

function noticeOf({ summary, remedy = '', job }: Finding, queue?: CatalogEntry): object {
	return {
		summary: summary.replace(/\.?$/, '.'),
		remedy,
		href: queue ? linkTo({ queue: queue.id, job: job?.id }) : '',
		linkText: job ? `See job ${job.id}` : 'See the queue',
	};
}

async function summariseScope(request: PageRequest, scope: CatalogEntry): Promise<Summary> {
	const { store, executions } = request;
	const { claims } = store;
	// Their executions or jobs may be gone. The others are checked in the background.
	const held = await firstUnfinished(claims, scope.id, { list: 'running', limit: SHOWN });
	await settleEndedClaims(
		store,
		executions,
		scope,
		held.map(({ digest, record }) => [digest, record]),
	);
	const { interrupted, running } = await claims.count(scope.id, 0);
	if (running.count > 0) watchSuspendedClaims(store, executions, scope.id);
	const query = { list: 'interrupted', limit: MOST_EXAMINED } as const;
	const listed = interrupted.count > 0 ? await firstUnfinished(claims, scope.id, query) : [];
	const retried = await retriedClaims(
		store,
		listed.map(({ record }) => record),
	);
	const oldest = listed.filter(({ record }) => !retried.has(record)).slice(0, SHOWN);
	const stuck = Math.max(interrupted.count - retried.size, oldest.length);
	return {
		stuck,
		notices: [],
		rows: oldest.map(({ key, digest, record }) =>
			claimRow(request, scope, key, record, { digest }),
		),
		line: {
			label: scope.label,
			href: linkTo({ scope: scope.id }),
			isStuck: stuck > 0,
			retried: retried.size > 0 ? countOf(retried.size) : '',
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
	{ counts, requests, hasTrigger, stalled, others }: QueueJudgement,
): Promise<Summary> {
	const { history } = request.store;
	const { dead, waiting, delayed, running, suspended, paused, heldUntil, deadSince, waitingSince } =
		counts;
	const query = { list: 'dead', text: '', limit: SHOWN, withPayloads: false } as const;
	const oldest = dead > 0 ? (await history.list(queue.id, query)).jobs : [];
	return {
		notices: [...stalled, ...others]
			.filter(({ isOld }) => !isOld)
			.map((each) => noticeOf(each, queue)),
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
			hasTrigger,
		},
	};
}

export async function overviewPage(request: PageRequest): Promise<Page> {
	const [scopes, queues]: Summary[][] = [[], []];
	// One at a time, so that a page never crowds the workflows out of the few connections.
	for (const scope of await listRenamed(request.store, 'scopes'))
		scopes.push(await summariseScope(request, scope));
	const judgement = new Judgement(request.store, request.executions, request.now);
	const backlogAgeOf = await backlogAgesIn(request.store, request.now);
	const entries = await listRenamed(request.store, 'queues');
	for (const queue of entries)
		queues.push(
			await summariseQueue(request, queue, await judgement.ofQueue(queue, backlogAgeOf(queue.id))),
		);

	const all = [...scopes, ...queues];
	const stuck = all.reduce((sum, each) => sum + each.stuck, 0);
	const notices = [
		...all.flatMap((each) => each.notices),
		...(await judgement.ofStore()).map((each) => noticeOf(each)),
	];
	const destinations = await destinationLines(request);
	const count = stuck + notices.length + destinations.length;
	const stuckFirst = (summaries: Summary[]): object[] =>
		summaries
			.toSorted(
				(a, b) => Math.sign(b.stuck + b.notices.length) - Math.sign(a.stuck + a.notices.length),
			)
			.map(({ line }) => line);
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
			notices: notices.slice(0, SHOWN),
			moreNotices: Math.max(notices.length - SHOWN, 0),
			isClear: count === 0,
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
