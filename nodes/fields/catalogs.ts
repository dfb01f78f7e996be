import type { ILoadOptionsFunctions, INodeListSearchResult, INodeProperties } from 'n8n-workflow';

import { listRenamed, SEPARATOR } from '../../admin/renames';
import { groupBy } from '../../core/groupBy';
import { foldName } from '../../core/ids';
import { isFields } from '../../core/keys/canonical';
import type { Settings } from '../../n8n/settings';
import type { StoreName } from '../../stores/credentials';
import { storeOf } from '../../runtime/node/openStore';
import type { Store } from '../../stores';
import type { CatalogEntry } from '../../stores/catalog';

function searchIn(catalog: 'scopes' | 'queues') {
	return async function (this: ILoadOptionsFunctions, filter = ''): Promise<INodeListSearchResult> {
		const store = await storeOf(this, this.getCurrentNodeParameter('store') as StoreName);
		const entries = (await listRenamed(store, catalog)).filter(({ label }) =>
			foldName(label).includes(foldName(filter)),
		);
		return { results: entries.map(({ name, label }) => ({ name: label, value: name })) };
	};
}

export const listSearch = { searchScopes: searchIn('scopes'), searchQueues: searchIn('queues') };

/** The ways to give a scope or a queue: typed, or picked from those that the store has seen. */
export function locatorModes(searchListMethod: keyof typeof listSearch): INodeProperties['modes'] {
	return [
		{ displayName: 'Name', name: 'name', type: 'string', placeholder: 'e.g. orders' },
		{
			displayName: 'From List',
			name: 'list',
			type: 'list',
			typeOptions: { searchListMethod, searchable: true },
		},
	];
}

export function scopeField(description: string): INodeProperties {
	return {
		displayName: 'Scope',
		name: 'scope',
		type: 'resourceLocator',
		default: { mode: 'list', value: '' },
		description,
		modes: locatorModes('searchScopes'),
	};
}

/** Where the text of such a parameter is: it may also be given as plain text. */
export function locatorPath(settings: Settings, name: string): string {
	return isFields(settings.raw(name)) ? `${name}.value` : name;
}

/** Returns a function that gives the entries that a typed name or label means; for none, all. */
export function entryFinder(entries: CatalogEntry[]): (typed: string) => CatalogEntry[] {
	const byName = groupBy(entries, ({ name }) => name);
	const byLabel = groupBy(entries, ({ label }) => foldName(label));
	const formerly = (name: string): CatalogEntry[] =>
		entries.filter(({ formerLabels = [] }) => formerLabels.map(foldName).includes(name));
	return (typed) =>
		typed === ''
			? entries
			: (byName.get(foldName(typed)) ?? byLabel.get(foldName(typed)) ?? formerly(foldName(typed)));
}

/** All queues or scopes. If a typed label is not among them, it asks n8n whether a workflow has been renamed. */
export async function entriesFor(
	store: Store,
	catalog: 'scopes' | 'queues',
	typed: string,
): Promise<CatalogEntry[]> {
	const entries = await store[catalog].list();
	const mayBeNew = typed.includes(SEPARATOR) && entryFinder(entries)(typed).length === 0;
	return mayBeNew ? await listRenamed(store, catalog) : entries;
}

export async function entriesNamed(
	store: Store,
	catalog: 'scopes' | 'queues',
	typed: string,
): Promise<CatalogEntry[]> {
	return entryFinder(await entriesFor(store, catalog, typed))(typed);
}
