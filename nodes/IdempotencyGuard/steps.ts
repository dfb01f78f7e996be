import type { INodeProperties } from 'n8n-workflow';

import type { Held } from '../../core/claims/holdings';
import { Problem, quote, quoteList } from '../../core/problem';
import { batchOf } from '../shared/holdings';
import { includeDetailsOption } from '../shared/keyFields';
import type { Details, NodeRun } from '../shared/nodeRun';
import { tracer, type Ancestry } from '../shared/pairing';
import { guardNameOption } from './options';
import { DUPLICATE, guardsOfStep } from './roles';

export const stepOptions: INodeProperties[] = [
	guardNameOption,
	includeDetailsOption,
	{
		displayName: 'Allow Combined Items',
		name: 'allowCombined',
		type: 'boolean',
		default: false,
		description:
			'Whether an item made from several claimed items, as by Aggregate, stands for all of them',
	},
];

/** What an item of a Complete, Release or Confirm step stands for. */
export interface Subject {
	/** None for an item that left its Guard without a claim. */
	claims: Held[];
	isDuplicate: boolean;
}

/** Returns a function that finds an item's claims by following its pairing back to a Guard. */
export function subjectReader(run: NodeRun): (index: number) => Subject {
	const guards = guardsOfStep(run.engine.graph, run.engine.node);
	const trace = tracer(run, (node) => guards.includes(node));
	const allowCombined = run.settings.flag('options.allowCombined', false);
	const known = new Map<Ancestry, Subject>();
	let hasHinted = false;

	function subjectOf({ origins, lostAt }: Ancestry): Subject {
		if (origins.length === 0) throw untraceable(lostAt);
		const claims = origins.flatMap(({ node, runIndex, inputIndex }): Held[] => {
			const batch = batchOf(run, node.name, runIndex);
			if (batch) {
				const hold = batch.holds[inputIndex];
				return hold ? [{ terms: batch.terms, hold }] : [];
			}
			if (!run.engine.isEditorRun) throw unclaimed(node.name);
			if (!hasHinted)
				run.warn(
					`${unclaimed(node.name).message}, so this step changed nothing. Execute the whole workflow to try it.`,
				);
			hasHinted = true;
			return [];
		});
		const keys = [...new Set(claims.map(({ hold }) => hold.key))];
		if (keys.length > 1 && !allowCombined) throw combined(keys);
		const isDuplicate = claims.length === 0 && origins.some(({ output }) => output === DUPLICATE);
		return { claims, isDuplicate };
	}

	return (index) => {
		const ancestry = trace(index);
		const subject = known.get(ancestry) ?? subjectOf(ancestry);
		known.set(ancestry, subject);
		return subject;
	};
}

/** The claims of all items, each once, however many items were split from it. */
export function claimsOf(items: Array<{ subject: Subject }>): Held[] {
	return [...new Set(items.map(({ subject }) => subject))].flatMap(({ claims }) => claims);
}

export function stepDetails(status: string, { claims }: Subject): Details {
	if (claims.length === 0) return { status: 'unchanged', reason: 'no_claim' };
	const [{ hold, terms }] = claims;
	return claims.length === 1
		? { status, key: hold.key, scope: terms.scope.name }
		: { status, keyCount: claims.length };
}

function untraceable(lostAt?: string): Problem {
	return lostAt === undefined
		? new Problem(
				'no_guard',
				'This item did not come through a Guard',
				'Put this step after the Guard that claims the item, in the same workflow.',
			)
		: new Problem(
				'pairing_lost',
				`${quote(lostAt)} does not say which item its output came from, so the key is unknown`,
				`Move this step before ${quote(lostAt)}, or have that node set "pairedItem" on each item it returns.`,
			);
}

function unclaimed(guardName: string): Problem {
	return new Problem(
		'no_guard',
		`${quote(guardName)} did not run in this execution`,
		'Unpin its data and execute the whole workflow.',
	);
}

function combined(keys: string[]): Problem {
	return new Problem(
		'combined_item',
		`This item was made from several claimed items: ${quoteList(keys)}`,
		'If it stands for all of them, turn on the option "Allow Combined Items". Otherwise move this step before the node that combines them.',
	);
}
