import { isDeepStrictEqual } from 'node:util';

import type { INode } from 'n8n-workflow';

import type { ItemJobs } from '../shared/execution/itemJobs';
import type { NodeRun } from '../shared/execution/nodeRun';
import { SavedExecutions } from '../shared/execution/savedExecutions';
import type { Graph } from '../shared/wiring/graph';
import { doesWork, reachInPass } from '../shared/wiring/work';
import { DUPLICATE, NEW, operationOf, followUpsAfter } from './guardNodes';

/** The nodes that may not have run although that execution got a key done, and that a duplicate does not reach. */
export async function workLeftBy(
	run: NodeRun,
	executionId: string,
	{ jobBatch, areParents }: ItemJobs,
): Promise<string[]> {
	const { graph, node } = run.engine;
	// A sub-workflow that ends at its Guard gives the parent no item to go on with.
	const inParent =
		areParents && !graph.isConnected(node, DUPLICATE) ? (jobBatch.afterSubWorkflows ?? []) : [];
	const skipped = [...skippedWork(graph, node).map(({ name }) => name), ...inParent];
	if (skipped.length === 0 || !jobBatch.earlierExecutions.includes(executionId)) return skipped;

	const due = await new SavedExecutions(run.context).nodesDueAtFailure(executionId);
	const failedElsewhere = due && !graph.reach(node, NEW).some(({ name }) => due.includes(name));
	return failedElsewhere ? [] : skipped;
}

function skippedWork(graph: Graph, guard: INode): INode[] {
	const forDuplicates = graph.reach(guard, DUPLICATE);
	const isCovered = ({ type, parameters }: INode): boolean =>
		forDuplicates.some(
			(each) => each.type === type && isDeepStrictEqual(each.parameters, parameters),
		);
	return [...new Set(afterKeyIsDone(graph, guard))].filter(
		(node) => node !== guard && doesWork(node) && !isCovered(node),
	);
}

function afterKeyIsDone(graph: Graph, guard: INode): INode[] {
	const onNew = reachInPass(graph, guard, NEW);
	if (operationOf(guard) === 'markSeen') return onNew;

	const followUps = followUpsAfter(graph, guard, NEW).filter(
		(followUp) => operationOf(followUp) === 'complete',
	);
	const following = (node: INode): INode[] =>
		graph.reach(node, undefined, (each) => each === guard).filter((each) => onNew.includes(each));
	const leadsToComplete = (node: INode): boolean =>
		followUps.includes(node) || following(node).some((each) => followUps.includes(each));
	// A branch beside the one that leads to Complete may run after it.
	const beside = [graph.next(guard, NEW), ...onNew.flatMap((node) => graph.branches(node))]
		.filter((branch) => branch.some(leadsToComplete))
		.flatMap((branch) => branch.filter((node) => !leadsToComplete(node)));
	return [...followUps, ...beside].flatMap((node) => [node, ...following(node)]);
}
