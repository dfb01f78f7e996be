// Where a workflow asks, by its wiring, for a node to be tried again. A job that resumed after such a
// node would look at the same old answer in every attempt.

import type { INode, IRunData, ITaskData } from 'n8n-workflow';

import type { Graph } from './graph';
import { doesWork, isEnabled } from './work';

export interface NodeRunRef {
	name: string;
	runIndex: number;
}

export interface RetryRequest {
	/** The outputs that lead to the end of the attempt. */
	outputs: number[];
	/** The run whose answer has sent the items that way. */
	from: NodeRunRef;
	/** Set if that run may have had its effect, or the way on may undo earlier work. */
	needsReview: boolean;
}

/** Nodes that give the same output whenever they get the same input, beyond those that do no work. */
const CONVERTERS = ['xml', 'html', 'markdown', 'crypto', 'extractFromFile', 'convertToFile'];

const isQueueNode = (node: INode, operation: string): boolean =>
	isEnabled(node, 'dedupQueue') && node.parameters.operation === operation;

const isLoop = (node: INode): boolean => isEnabled(node, 'splitInBatches');
const putsOff = (node: INode): boolean => isQueueNode(node, 'retryLater');
export const stops = (node: INode): boolean => isEnabled(node, 'stopAndError');
export const endsAttempt = (node: INode): boolean => putsOff(node) || isQueueNode(node, 'fail');

function choosesBranch(graph: Graph, node: INode): boolean {
	return (
		graph.branches(node).length > 1 ||
		node.onError === 'continueErrorOutput' ||
		['if', 'switch', 'filter'].some((type) => isEnabled(node, type))
	);
}

function isErrorOutput(node: INode, task: ITaskData, output: number): boolean {
	return (
		node.onError === 'continueErrorOutput' && output > 0 && output === task.data!.main.length - 1
	);
}

/** The error output of this run, if it has items and they may end the attempt. */
export function errorOutputToRetry(graph: Graph, node: INode, task: ITaskData): number | undefined {
	const output = task.data!.main.length - 1;
	if (!isErrorOutput(node, task, output) || !task.data!.main[output]?.length) return undefined;
	const mayRetry =
		graph.reach(node, output, isLoop).some(putsOff) ||
		graph.reach(node, output, (each) => doesWork(each) || isLoop(each)).some(stops);
	return mayRetry ? output : undefined;
}

/** Says whether the node's latest run has chosen a way that is sure to end the attempt unfinished. */
export function retryRequestOf(
	graph: Graph,
	runData: IRunData,
	node: INode,
	needsComplete: boolean,
): RetryRequest | undefined {
	if (isLoop(node) || !choosesBranch(graph, node)) return undefined;
	const runIndex = runData[node.name].length - 1;
	const task = runData[node.name][runIndex];
	const used = [...task.data!.main.keys()].filter((output) => task.data!.main[output]?.length);
	const sureWay = (output: number): INode[] =>
		graph.reach(node, output, (each) => choosesBranch(graph, each));
	const answerBehind = (output: number): Answer =>
		isErrorOutput(node, task, output)
			? { name: node.name, runIndex, isError: true }
			: answerReadBy(graph, runData, { name: node.name, runIndex });

	const outputs = used.filter((output) => sureWay(output).some(putsOff));
	if (outputs.length > 0) return { outputs, from: answerBehind(outputs[0]), needsReview: false };

	for (const output of used) {
		const branch = graph.reach(node, output);
		const isStopped = sureWay(output).some(stops);
		const isFailed = isStopped || sureWay(output).some(endsAttempt);
		const missesComplete = needsComplete && !branch.some((each) => isQueueNode(each, 'complete'));
		if (!isFailed && !missesComplete) continue;
		const from = answerBehind(output);
		const isPlainError = from.isError && !branch.some(doesWork);
		// The other items go on otherwise, and would be repeated with this one.
		const takesAllItems = used.length === 1 || (isPlainError && isStopped);
		if (takesAllItems && (isPlainError || isFailed))
			return { outputs: [output], from, needsReview: !isPlainError };
	}
	return undefined;
}

type Answer = NodeRunRef & { isError: boolean };

function onlyConverts(node: INode): boolean {
	if (isEnabled(node, 'code'))
		return !/helpers|fetch|require|import/.test(JSON.stringify(node.parameters));
	return !doesWork(node) || CONVERTERS.some((type) => isEnabled(node, type));
}

/** The latest call that a condition depends on. One that reads only the time or the job is its own answer. */
function answerReadBy(graph: Graph, runData: IRunData, condition: NodeRunRef): Answer {
	const answers: Answer[] = [];
	const seen = new Set<ITaskData>();
	function visit({ name, runIndex }: NodeRunRef, output?: number): void {
		const [node, task] = [graph.named(name), runData[name]?.[runIndex]];
		if (!node || !task?.source[0] || isLoop(node) || seen.has(task)) return;
		seen.add(task);
		const isError = output !== undefined && isErrorOutput(node, task, output);
		if (isError || !onlyConverts(node)) return void answers.push({ name, runIndex, isError });

		const text = JSON.stringify(node.parameters);
		for (const [, , other] of text.matchAll(/\$(?:\(|node\[)\\?(['"])(.+?)\\?\1/g))
			visit({ name: other, runIndex: (runData[other]?.length ?? 0) - 1 });
		if (name === condition.name && !/\$(json|input|binary)/.test(text)) return;
		for (const source of task.source)
			if (source)
				visit(
					{ name: source.previousNode, runIndex: source.previousNodeRun ?? 0 },
					source.previousNodeOutput,
				);
	}
	visit(condition);
	const orderOf = ({ name, runIndex }: NodeRunRef): number =>
		runData[name][runIndex].executionIndex;
	return answers.sort((a, b) => orderOf(b) - orderOf(a)).at(0) ?? { ...condition, isError: false };
}
