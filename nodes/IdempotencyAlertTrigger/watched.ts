import type { INode } from 'n8n-workflow';

import { quote } from '../../core/problem';
import type { Graph } from '../../n8n/graph';
import type { Settings } from '../../n8n/settings';
import { BACKLOG_AGE } from '../../runtime/attention/judgement';
import { enabledAfter, isEnabled } from '../../runtime/wiring/work';
import type { Store } from '../../stores';
import type { CatalogEntry } from '../../stores/catalog';
import { entriesNamed, locatorPath } from '../fields/catalogs';

/** The typed name of the scope and of the queue to watch: '' for all, and absent for none. */
export interface Watched {
	scope?: string;
	queue?: string;
	/** How long a job may wait. */
	backlogAgeMs: number;
	groupsByCause: boolean;
}

/** The operations of Dedup Queue that change no one job, and those of the Guard that resolve one key. */
const SPARES_JOBS = ['getCounts', 'getJob', 'listDead', 'listJobs', 'pause', 'resume'];
const RESOLVES_KEY = ['markDone', 'releaseKey', 'forget', 'recover'];

/** Such a node would resolve only the one job or key that a grouped alert names. */
function resolvesOne(node: INode): boolean {
	const operation = node.parameters.operation as string;
	return isEnabled(node, 'dedupQueue')
		? !SPARES_JOBS.includes(operation)
		: isEnabled(node, 'idempotencyGuard') && RESOLVES_KEY.includes(operation);
}

export function readWatched(settings: Settings, graph: Graph, { name }: INode): Watched {
	const typed = (path: string): string => settings.text(locatorPath(settings, path));
	const alertOn = settings.choice('alertOn', ['both', 'claims', 'jobs'], 'both');
	const needsEach = enabledAfter(graph, graph.named(name)!).some(resolvesOne);
	return {
		scope: alertOn === 'jobs' ? undefined : alertOn === 'both' ? '' : typed('scope'),
		queue: alertOn === 'claims' ? undefined : alertOn === 'both' ? '' : typed('queue'),
		backlogAgeMs: settings.duration('options.backlogAge', BACKLOG_AGE),
		groupsByCause: settings.flag('options.groupByCause', !needsEach),
	};
}

/** Says so if a typed name matches nothing. That is no error, since it may not have been used yet. */
export async function unmatchedName(
	store: Store,
	{ scope, queue }: Watched,
): Promise<string | undefined> {
	const [kind, typed] = scope ? (['scope', scope] as const) : (['queue', queue] as const);
	if (!typed || (await entriesNamed(store, `${kind}s`, typed)).length > 0) return undefined;
	return `This store has no ${kind} called ${quote(typed)}, so nothing is being watched. Check the name, or pick it from the list.`;
}

export async function watchedScopes(store: Store, { scope }: Watched): Promise<CatalogEntry[]> {
	return scope === undefined ? [] : await entriesNamed(store, 'scopes', scope);
}

export async function watchedQueues(store: Store, { queue }: Watched): Promise<CatalogEntry[]> {
	return queue === undefined ? [] : await entriesNamed(store, 'queues', queue);
}
