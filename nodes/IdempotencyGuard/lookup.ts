import type { INode, INodeProperties } from 'n8n-workflow';

import { toScope, type Scope } from '../../core/scope';
import type { ClaimRecord, ClaimStore } from '../../core/claims/store';
import { canonical, canonicalText } from '../../core/keys/canonical';
import type { Key } from '../../core/keys/key';
import { Problem, quoteList } from '../../core/problem';
import { keyFields, keyOptions } from '../shared/keyFields';
import { keyReader } from '../shared/keyReader';
import type { NodeRun } from '../shared/nodeRun';
import { optionsOf } from '../shared/operation';
import { isExpression } from '../shared/settings';
import { openStore } from '../shared/store';
import { guardNameOption, scopeOption } from './options';
import { nodesDoing, optionOf, pickedGuard } from './roles';
import { ownScopeName } from './terms';

export function lookupFields(
	operation: string,
	options: INodeProperties[] = [],
): INodeProperties[] {
	return [
		...keyFields(
			{ operation: [operation] },
			{ placeholder: 'e.g. evt_1042', description: 'The key as the Guard saw it' },
		),
		optionsOf(operation, [
			...options,
			...keyOptions,
			guardNameOption,
			{
				...scopeOption,
				description:
					'A shared scope name, or the "scope" in an item\'s details. Not needed if the Guard is in this workflow.',
			},
		]),
	];
}

export interface Lookup {
	store: ClaimStore;
	scope: Scope;
	found: Array<{ index: number; key: Key; record?: ClaimRecord }>;
}

/** Finds each item's record for Get and Forget. These act on production, even in the editor. */
export async function lookUp(run: NodeRun): Promise<Lookup> {
	const named = run.settings.text('options.scopeName');
	const guard = named ? undefined : guardToAsk(run);
	const optionOfGuard = (name: string): unknown => {
		const raw = guard && optionOf(guard, name);
		return isExpression(raw) ? run.context.evaluateExpression(raw.slice(1), 0) : raw;
	};
	const scopeName = guard
		? canonicalText(canonical(optionOfGuard('scopeName')) ?? '') || ownScopeName(run, guard)
		: named;
	const scope = toScope(scopeName, 'claims');

	const { claims: store } = await openStore(run);
	const readKey = await keyReader(run, {
		ignoreCase: run.settings.flag('options.ignoreCase', optionOfGuard('ignoreCase') === true),
		allowPlainText: true,
		now: async () => (await store.inspect(scope.id, [])).now,
	});
	const asked = await run.readEach(async (index) => ({ index, key: await readKey(index) }));
	const digests = asked.map(({ key }) => key.digest);
	const { records } = await store.inspect(scope.id, digests);
	const found = asked.map((each) => ({ ...each, record: records.get(each.key.digest) }));
	return { store, scope, found };
}

function guardToAsk({ engine: { graph, node } }: NodeRun): INode {
	const guards = nodesDoing(graph, ['claim', 'markSeen']);
	const guard = pickedGuard(node, guards) ?? (guards.length === 1 ? guards[0] : undefined);
	if (guard) return guard;
	throw guards.length === 0
		? new Problem(
				'unknown_guard',
				'This workflow has no Guard, so it is not clear whose keys are meant',
				'Add the option "Scope Name", and type the Guard\'s shared scope name or the "scope" from the details of one of its items.',
			)
		: new Problem(
				'unknown_guard',
				'This workflow has several Guards, so it is not clear whose keys are meant',
				`Add the option "Guard Name", and type one of ${quoteList(guards.map(({ name }) => name))}.`,
			);
}
