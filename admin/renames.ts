// A node's own queue or scope is listed as "Workflow / Node". n8n tells no node that its workflow has been renamed.

import { foldName } from '../core/ids';
import { workflowNames } from '../n8n/workflowNames';
import type { Store } from '../stores';
import type { CatalogEntry } from '../stores/catalog';

export const SEPARATOR = ' / ';

/** The label with that name of its workflow, which may have a separator in it too. */
function relabelled(label: string, workflow: string): string {
	return label.startsWith(workflow + SEPARATOR)
		? label
		: workflow + label.slice(label.lastIndexOf(SEPARATOR));
}

/** Lists the queues or the scopes, once their labels have the present names of their workflows. */
export async function listRenamed(
	store: Store,
	kind: 'queues' | 'scopes',
): Promise<CatalogEntry[]> {
	const entries = await store[kind].list();
	const own = entries.filter(({ name, label }) => label !== name && label.includes(SEPARATOR));
	if (own.length === 0) return entries;
	const names = new Map((await workflowNames()).map(({ id, name }) => [foldName(id), name]));
	// A queue that an imported workflow has inherited is still named after the earlier one's ID.
	const addresses = kind === 'queues' ? await store.webhookAddresses.list() : [];
	let hasChanged = false;
	for (const entry of own) {
		const heir = addresses.find(({ isOwn, queue }) => isOwn && queue === entry.name);
		const workflow = names.get(foldName(heir?.workflowId ?? entry.name.split('/')[0]));
		if (workflow === undefined || relabelled(entry.label, workflow) === entry.label) continue;
		await store[kind].setLabel(entry, relabelled(entry.label, workflow));
		hasChanged = true;
	}
	return hasChanged ? await store[kind].list() : entries;
}
