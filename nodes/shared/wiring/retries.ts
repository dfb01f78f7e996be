// Where a workflow asks, by its wiring, for a node to be tried again. A checkpoint after such a node
// would have every later attempt look at the same old answer.

import type { INode, ITaskData } from 'n8n-workflow';

import type { Graph } from './graph';
import { doesWork, isEnabled } from './work';

const isQueueNode = (node: INode, operation: string): boolean =>
	isEnabled(node, 'dedupQueue') && node.parameters.operation === operation;

const isLoop = (node: INode): boolean => isEnabled(node, 'splitInBatches');

function choosesBranch(graph: Graph, node: INode): boolean {
	return (
		graph.branches(node).length > 1 ||
		node.onError === 'continueErrorOutput' ||
		['if', 'switch', 'filter'].some((type) => isEnabled(node, type))
	);
}

/** Whether a node's choice of this output is what sends a job to Retry Later. */
function putsOff(graph: Graph, node: INode, output?: number): boolean {
	if (isLoop(node) || !choosesBranch(graph, node)) return false;
	return graph
		.reach(node, output, (each) => choosesBranch(graph, each))
		.some((each) => isQueueNode(each, 'retryLater'));
}

/** Whether this run of a node has sent its job on a way that ends in trying the node again. */
export function asksForRetry(
	graph: Graph,
	node: INode,
	task: ITaskData,
	needsComplete: boolean,
): boolean {
	const outputs = task.data!.main;
	const used = [...outputs.keys()].filter((output) => outputs[output]?.length);
	if (used.some((output) => putsOff(graph, node, output))) return true;

	const [first] = used;
	const onlyFailed =
		node.onError === 'continueErrorOutput' && first > 0 && first === outputs.length - 1;
	if (!onlyFailed) return false;
	// An error branch that does work may have undone something, so the error counts as handled.
	const branch = graph.reach(node, first);
	if (branch.some(doesWork)) return false;
	return (
		branch.some((each) => isEnabled(each, 'stopAndError') || isQueueNode(each, 'fail')) ||
		(needsComplete && !branch.some((each) => isQueueNode(each, 'complete')))
	);
}

/** Whether a due node only passes an answer on to a node that may put the job off because of it. */
export function mayAskForRetry(graph: Graph, due: INode, trigger: INode): boolean {
	const onlyReads = (node: INode): boolean =>
		isEnabled(node, 'code')
			? !/helpers|fetch|require|import/.test(JSON.stringify(node.parameters))
			: !doesWork(node) && !isLoop(node);
	if (!graph.nodes.some((node) => isQueueNode(node, 'retryLater')) || !onlyReads(due)) return false;
	return [due, ...graph.reach(due, undefined, (node) => !onlyReads(node))].some(
		(node) => onlyReads(node) && putsOff(graph, node) && readsAnswer(node, trigger),
	);
}

/** A condition on the time, or on the job's own item, gets a new answer without any node running again. */
function readsAnswer({ parameters }: INode, trigger: INode): boolean {
	const text = JSON.stringify(parameters).replaceAll(`$('${trigger.name}')`, '');
	return /\$(json|input|binary|node|\()/.test(text);
}
