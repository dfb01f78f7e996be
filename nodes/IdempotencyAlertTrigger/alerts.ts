import type { IExecuteFunctions } from 'n8n-workflow';

import { cursorAt, unfinishedPages } from '../../core/claims/unfinished';
import { digestOf } from '../../core/ids';
import { deadPages } from '../../core/jobs/deadPages';
import { lossSummary, QueueRepairer } from '../../core/jobs/queueRepairer';
import type { Limits, Loss } from '../../core/jobs/store';
import { quote } from '../../core/problem';
import { toScope, type Scope } from '../../core/scope';
import { alarmingRunIn, refusalSummary, type RefusalRun } from '../../core/webhooks/requestCounts';
import type { Store } from '../../stores';
import type { CatalogEntry } from '../../stores/catalog';
import { claimDetails, executionUrl, type Linker } from '../shared/execution/claimDetails';
import { isoTime, type Details } from '../shared/execution/nodeRun';
import { entriesNamed, locatorPath } from '../shared/fields/catalogs';
import type { Settings } from '../shared/fields/settings';
import { jobDetails } from '../shared/queue/jobItems';

export const LIMITS: Limits = { concurrency: 1, batchSize: 100 };

export interface Alert {
	/** The same whenever this interruption or death is seen. */
	id: string;
	/** Without the input or payload: an alert is sent on to people, and those can hold secrets. */
	details: Details;
}

/** The typed name of the scope and of the queue to watch: '' for all, and absent for none. */
export interface Watched {
	scope?: string;
	queue?: string;
}

export function readWatched(settings: Settings): Watched {
	const typed = (name: string): string => settings.text(locatorPath(settings, name));
	const alertOn = settings.choice('alertOn', ['both', 'claims', 'jobs'], 'both');
	if (alertOn === 'both') return { scope: '', queue: '' };
	return alertOn === 'claims' ? { scope: typed('scope') } : { queue: typed('queue') };
}

/** Each trigger has a queue of its own, which is what makes its alerts survive crashes. */
export function alertQueueOf(context: Pick<IExecuteFunctions, 'getWorkflow' | 'getNode'>): Scope {
	return toScope(`${context.getWorkflow().id}/${context.getNode().id}`, 'alerts');
}

/** Says so if a typed name matches nothing. That is no error, since it may not have been used yet. */
export async function unmatchedName(
	store: Store,
	{ scope, queue }: Watched,
): Promise<string | undefined> {
	const [kind, typed] = scope ? (['scope', scope] as const) : (['queue', queue] as const);
	if (!typed || entriesNamed(await store[`${kind}s`].list(), typed).length > 0) return undefined;
	return `This store has no ${kind} called ${quote(typed)}, so nothing is being watched. Check the name, or pick it from the list.`;
}

export async function watchedScopes(store: Store, { scope }: Watched): Promise<CatalogEntry[]> {
	return scope === undefined ? [] : entriesNamed(await store.scopes.list(), scope);
}

/** What became interrupted or dead since that time on the store's clock, and still is. */
export async function* alertsSince(
	context: Linker,
	store: Store,
	watched: Watched,
	since: number,
): AsyncGenerator<Alert[]> {
	const warnings = (await store.connection.ready()).filter(({ severe }) => severe);
	if (warnings.length > 0)
		yield warnings.map(({ message }) => ({
			id: digestOf(message),
			details: { status: 'unsafe_store', summary: message },
		}));

	for (const scope of await watchedScopes(store, watched)) {
		for await (const page of unfinishedPages(store.claims, scope.id, {
			list: 'turns',
			after: cursorAt(since),
		})) {
			yield page.map(({ digest, key, record }) => ({
				id: digestOf(scope.id, digest, String(record.interruption?.at)),
				details: {
					summary: `The key ${quote(key)} in ${quote(scope.label)} is interrupted (${record.interruption?.reason})`,
					...claimDetails(context, scope, { text: key, digest }, record),
					scopeLabel: scope.label,
				},
			}));
		}
	}

	const queues =
		watched.queue === undefined ? [] : entriesNamed(await store.queues.list(), watched.queue);
	for (const queue of queues) {
		const losses = await new QueueRepairer(store.jobs, queue.id).check();
		if (losses.length > 0) yield losses.map((loss) => lossAlert(queue, loss));
		const refusals = alarmingRunIn(await store.webhooks.countRequests(queue.id));
		if (refusals && refusals.lastAt >= since) yield [refusalAlert(queue, refusals)];
		for await (const page of deadPages(store.jobs, queue.id, { since })) {
			yield page.map((job) => ({
				id: digestOf(queue.id, String(job.id), String(job.diedAt)),
				details: {
					summary: `Job ${job.id} of the queue ${quote(queue.label)}, with the key ${quote(job.labels.key)}, is dead (${job.reason})`,
					...jobDetails(job, queue),
					executionUrl: executionUrl(context, job.executions.at(-1)),
				},
			}));
		}
	}
}

/** One for each day that the run lasts. */
function refusalAlert(queue: CatalogEntry, run: RefusalRun): Alert {
	const day = Math.floor((run.lastAt - run.since) / 86_400_000);
	return {
		id: digestOf(queue.id, 'refused', String(run.since), String(day)),
		details: {
			status: 'refused',
			summary: refusalSummary(queue.label, run),
			queue: queue.name,
			reason: run.reason,
			count: run.count,
			since: isoTime(run.since),
		},
	};
}

function lossAlert(queue: CatalogEntry, loss: Loss): Alert {
	return {
		id: digestOf(queue.id, loss.kind, String(loss.at)),
		details: {
			status: 'lost',
			summary: lossSummary(queue.label, loss),
			queue: queue.name,
			reason: loss.kind,
		},
	};
}
