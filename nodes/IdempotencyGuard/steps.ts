import type { INodeProperties } from 'n8n-workflow';

import type { Held } from '../../core/claims/holdings';
import { quoteList } from '../../core/problem';
import { batchOf } from '../shared/holdings';
import { allowCombinedOption, includeDetailsOption } from '../shared/options';
import type { Details, NodeRun } from '../shared/nodeRun';
import { combined, noteAbsence, tracer, untraceable, type Ancestry } from '../shared/pairing';
import { guardNameOption } from './options';
import { DUPLICATE, guardsOfStep, operationOf } from './roles';

export const stepOptions: INodeProperties[] = [
	guardNameOption,
	includeDetailsOption,
	allowCombinedOption,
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

	function subjectOf(ancestry: Ancestry): Subject {
		const { origins } = ancestry;
		if (origins.length === 0) throw untraceable(ancestry, 'a Guard');
		const claims = origins.flatMap(({ node, runIndex, index, inputIndex }): Held[] => {
			const batch = batchOf(run, node.name, runIndex);
			if (!batch) noteAbsence(run, node.name);
			const hold = batch?.holds[operationOf(node) === 'recover' ? index : inputIndex];
			return hold ? [{ terms: batch.terms, hold }] : [];
		});
		const keys = [...new Set(claims.map(({ hold }) => hold.key))];
		if (keys.length > 1 && !allowCombined)
			throw combined(`several claimed items: ${quoteList(keys)}`);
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
