import { quote } from '../../core/problem';
import type { Settings } from '../../n8n/settings';
import type { Store } from '../../stores';
import type { CatalogEntry } from '../../stores/catalog';
import { entriesNamed, locatorPath } from '../fields/catalogs';
import { BACKLOG_AGE } from './fields';
import type { AlertRules } from './versions';

/** The typed name of the scope and of the queue to watch: '' for all, and absent for none. */
export interface Watched {
	scope?: string;
	queue?: string;
	/** How long a job may wait. Absent if that is not watched. */
	backlogAgeMs?: number;
}

export function readWatched(settings: Settings, { watchesBacklog }: AlertRules): Watched {
	const typed = (name: string): string => settings.text(locatorPath(settings, name));
	const alertOn = settings.choice('alertOn', ['both', 'claims', 'jobs'], 'both');
	if (alertOn === 'claims') return { scope: typed('scope') };
	const backlogAgeMs = watchesBacklog
		? settings.duration('options.backlogAge', BACKLOG_AGE)
		: undefined;
	return alertOn === 'both'
		? { scope: '', queue: '', backlogAgeMs }
		: { queue: typed('queue'), backlogAgeMs };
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
