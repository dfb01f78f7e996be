import type { INode, INodeProperties } from 'n8n-workflow';

import type { ClaimAction } from '../../admin/claimActions';
import { findClaims } from '../../admin/findClaims';
import type { ClaimRecord, ClaimStore } from '../../core/claims/store';
import { groupBy } from '../../core/groupBy';
import { canonical, canonicalText } from '../../core/keys/canonical';
import { fieldAt } from '../../core/keys/fields';
import type { Key } from '../../core/keys/key';
import type { Payload } from '../../core/payloads';
import { Problem, quote, quoteList } from '../../core/problem';
import { toScope, type Scope } from '../../core/scope';
import { isExpression } from '../../n8n/settings';
import type { NodeRun } from '../../runtime/node/nodeRun';
import { openStore } from '../../runtime/node/openStore';
import { settleEndedClaims } from '../../runtime/session/endedWaits';
import { SavedExecutions } from '../../runtime/session/savedExecutions';
import { nodesDoing, optionOf, pickedGuard } from '../../runtime/wiring/guards';
import type { CatalogEntry } from '../../stores/catalog';
import { entriesFor, entryFinder, locatorPath, scopeField } from '../fields/catalogs';
import { keyField, keyOptions } from '../fields/keyFields';
import { keyReader } from '../fields/keyReader';
import { optionsOf } from '../fields/operation';
import { ownScopeName } from './claimPolicy';
import { guardNameOption, productionOption } from './options';
import { scopeToChange } from './testKeys';

/** By default, these operations act on the items of List Unfinished or of an alert. */
const FOLLOW_LISTS = ['markDone', 'releaseKey'];

const LISTED_SCOPE = '={{ $json.idempotency.scope }}';

const ownScope = scopeField('Whose keys are meant. Not needed if the Guard is in this workflow.');

export const lookupScopeFields: INodeProperties[] = [
	{ ...ownScope, displayOptions: { show: { operation: ['recover', 'get', 'forget'] } } },
	{
		...ownScope,
		default: { mode: 'name', value: LISTED_SCOPE },
		displayOptions: { show: { operation: FOLLOW_LISTS } },
	},
	// Not among the options, so that whoever repairs a key by hand sees it.
	{
		...productionOption,
		displayOptions: { show: { operation: ['recover', 'forget', ...FOLLOW_LISTS] } },
	},
];

export function lookupFields(
	operation: string,
	options: INodeProperties[] = [],
): INodeProperties[] {
	return [
		keyField(
			{ operation: [operation] },
			{
				placeholder: 'e.g. evt_1042',
				description: 'The key as the Guard saw it',
				default: FOLLOW_LISTS.includes(operation) ? '={{ $json.idempotency.key }}' : '',
			},
		),
		optionsOf(operation, [...options, ...keyOptions, guardNameOption]),
	];
}

export interface Sought {
	index: number;
	scope: Scope;
	key: Key;
	record?: ClaimRecord;
}

/**
 * Finds each item's record, or with `orLastDone` what was done before a claim that was released. In the
 * editor it looks among the test keys, unless the operation `onlyReads`.
 */
export async function lookUp(
	run: NodeRun,
	{ orLastDone = false, onlyReads = false } = {},
): Promise<{ store: ClaimStore; found: Sought[] }> {
	const path = locatorPath(run.settings, 'scope');
	const guard = namesScope(run, path) ? undefined : guardToAsk(run);
	const opened = await openStore(run);
	const { claimsAcrossScopes: store } = opened;
	const typed = String(run.settings.raw(path));
	const known = entryFinder(guard ? [] : await entriesFor(opened, 'scopes', typed));
	const readKey = await keyReader(run, {
		ignoreCase: run.settings.flag(
			'options.ignoreCase',
			guard !== undefined && optionOf(guard, 'ignoreCase') === true,
		),
		allowPlainText: true,
		now: async () => await store.now(),
	});
	const found: Sought[] = await run.readEach(async (index) => {
		const scope = guard
			? scopeOfGuard(run, guard, index)
			: namedScope(known, run.context.getNodeParameter(path, index, ''));
		return {
			index,
			scope: onlyReads ? scope : scopeToChange(run, scope),
			key: await readKey(index),
		};
	});
	await forEachScope(found, async (scope, group) => {
		const digests = group.map(({ key }) => key.digest);
		let records = await findClaims(store, scope, digests, { orLastDone });
		if (await settleEndedClaims(opened, new SavedExecutions(run.context), { id: scope }, records))
			records = await findClaims(store, scope, digests, { orLastDone });
		for (const each of group) each.record = records.get(each.key.digest);
	});
	return { store, found };
}

/** The default names none for items that do not come from a list. */
function namesScope({ settings, items }: NodeRun, path: string): boolean {
	if (settings.raw(path) !== LISTED_SCOPE) return Boolean(settings.raw(path));
	return items.some(({ json }) => fieldAt(json.idempotency, 'scope') !== undefined);
}

/** Applies an action to the records that were found, and returns the items that it left alone. */
export async function actOn(
	store: ClaimStore,
	action: ClaimAction,
	found: Array<Sought & { result?: Payload }>,
): Promise<Set<Sought>> {
	const leftAlone = new Set<Sought>();
	const known = found.filter(({ record }) => record);
	await forEachScope(known, async (scope, group) => {
		const tickets = group.map(({ key, record, result }) => ({
			digest: key.digest,
			token: record!.token,
			result,
		}));
		const digests = await action(store, scope, tickets);
		for (const each of group) if (digests.has(each.key.digest)) leftAlone.add(each);
	});
	return leftAlone;
}

/** All scopes at once, so that their calls share round trips. */
async function forEachScope<Item extends Sought>(
	items: Item[],
	visit: (scope: string, group: Item[]) => Promise<void>,
): Promise<void> {
	const groups = groupBy(items, ({ scope }) => scope.id);
	await Promise.all([...groups].map(async ([scope, group]) => await visit(scope, group)));
}

export function warnOfUnknown(run: NodeRun, found: Sought[]): void {
	const unknown = found.filter(({ record }) => !record);
	for (const [scope, group] of groupBy(unknown, (each) => each.scope.name)) {
		run.warn(
			`The scope ${quote(scope)} has no record of ${quoteList(group.map(({ key }) => key.text))}.`,
		);
	}
}

export function claimedMeanwhile({ key }: Sought): Problem {
	return new Problem(
		'claimed_meanwhile',
		`Another execution has claimed or completed the key ${quote(key.text)} meanwhile`,
		'Look at it with the Get operation, and try again if that is still right.',
	);
}

function namedScope(known: (typed: string) => CatalogEntry[], typed: unknown): Scope {
	const name = canonicalText(canonical(typed) ?? '');
	if (name !== '') return onlyScope(known(name), name) ?? toScope(name, 'claims');
	throw new Problem(
		'invalid_setting',
		'"Scope" is empty for this item',
		'Pick a scope from the list, or give this node the items of List Unfinished.',
	);
}

export function onlyScope(matches: CatalogEntry[], typed: string): Scope | undefined {
	if (matches.length <= 1) return matches[0];
	throw new Problem(
		'invalid_setting',
		`Several scopes are labelled ${quote(typed)}`,
		'Pick one from the list.',
	);
}

/** The scope that a Guard would use for one of this node's items. */
export function scopeOfGuard(run: NodeRun, guard: INode, index: number): Scope {
	const raw = optionOf(guard, 'scopeName');
	const typed = isExpression(raw) ? run.context.evaluateExpression(raw.slice(1), index) : raw;
	const name = canonicalText(canonical(typed) ?? '');
	if (name !== '' || !isExpression(raw)) return toScope(name || ownScopeName(run, guard), 'claims');
	throw new Problem(
		'invalid_setting',
		`The expression in the "Scope Name" of ${quote(guard.name)} gives nothing for this node's item`,
		'Pick a "Scope" from the list, or type its name.',
	);
}

export function guardToAsk({ engine: { graph, node } }: NodeRun): INode {
	const guards = nodesDoing(graph, ['claim', 'markSeen']);
	const guard = pickedGuard(node, guards) ?? (guards.length === 1 ? guards[0] : undefined);
	if (guard) return guard;
	throw guards.length === 0
		? new Problem(
				'unknown_guard',
				'This workflow has no Guard, so it is not clear whose keys are meant',
				'Pick a "Scope" from the list, or type its name.',
			)
		: new Problem(
				'unknown_guard',
				'This workflow has several Guards, so it is not clear whose keys are meant',
				`Pick a "Scope", or add the option "Guard Name" and type one of ${quoteList(guards.map(({ name }) => name))}.`,
			);
}
