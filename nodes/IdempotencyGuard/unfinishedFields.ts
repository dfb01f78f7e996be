// What List Unfinished, Count Unfinished and Recover share.

import type { INodeProperties } from 'n8n-workflow';

import { quote } from '../../core/problem';
import type { NodeRun } from '../../runtime/node/nodeRun';
import { watchSuspendedClaims } from '../../runtime/session/endedWaits';
import { SavedExecutions } from '../../runtime/session/savedExecutions';
import type { Store } from '../../stores';
import type { CatalogEntry } from '../../stores/catalog';
import { entriesNamed, locatorPath, scopeField } from '../fields/catalogs';

export function unfinishedFields(operation: string): INodeProperties[] {
	const displayOptions = { show: { operation: [operation] } };
	return [
		{ ...scopeField('Whose claims are meant. Leave it empty for all scopes.'), displayOptions },
		{
			displayName: 'Older Than',
			name: 'olderThan',
			type: 'string',
			default: '',
			placeholder: 'e.g. 10 minutes',
			description: 'Leaves out keys that were first claimed more recently than this',
			displayOptions,
		},
	];
}

export function readOlderThanMs({ settings }: NodeRun): number {
	return settings.text('olderThan') === '' ? 0 : settings.duration('olderThan', '', 0);
}

export function typedScope({ settings }: NodeRun): string {
	return settings.text(locatorPath(settings, 'scope'));
}

export async function chosenScopes(run: NodeRun, store: Store): Promise<CatalogEntry[]> {
	const typed = typedScope(run);
	const scopes = await entriesNamed(store, 'scopes', typed);
	// Not an error: a scheduled job may well run before the Guard ever has.
	if (typed !== '' && scopes.length === 0) {
		run.warn(
			`No Guard has used a scope called ${quote(typed)} in this store. Check the name, or pick it from the list.`,
		);
	}
	for (const { id } of scopes) watchSuspendedClaims(store, new SavedExecutions(run.context), id);
	return scopes;
}
