// Dedup Enqueue is safe to repeat, but would then take its own jobs for duplicates and send their items another way.

import type { INodeExecutionData, NodeOutput } from 'n8n-workflow';

import { unshare } from '../../core/checkpoints/encoding';
import { stableTextOf } from '../../core/checkpoints/files';
import { digestOf } from '../../core/ids';
import { quote } from '../../core/problem';
import type { Invocation } from '../../n8n/interceptNodes';
import { pairsOf } from '../../n8n/pairing';
import { failedOfBadItem, useToken } from '../node/nodeRun';
import type { Made } from './callPlan';
import type { CallScope } from './callScope';
import { errorIn } from './nodeWork';
import { join } from './runNode';

type Outputs = INodeExecutionData[][];

export async function runEnqueue(
	scope: CallScope,
	invocation: Invocation,
): Promise<Made<NodeOutput>> {
	const { context, node, runIndex } = invocation;
	try {
		return { output: await enqueueOnce(scope, invocation) };
	} catch (error) {
		if (!failedOfBadItem(context)) throw error;
		// Retries cannot mend the item, and would hold up the job's group for a day.
		const id = `${node.name} ${runIndex}`;
		return { failure: { next: 'refused', error, id, where: quote(node.name), doubts: [] } };
	}
}

/** Sends each item the way that it went when its job was enqueued. */
async function enqueueOnce(scope: CallScope, invocation: Invocation): Promise<NodeOutput> {
	const { context, node, runIndex } = invocation;
	const { log } = scope.rules;
	const [input, { sources }] = [context.getInputData(), invocation];
	const ids = scope.lineage
		.inputOf(node.name, runIndex, sources)
		.slice(0, input.length)
		.map(scope.idsFor(node));
	// For a worker that dies before the answer is recorded.
	const rounds = ids.map((id) => [id, log.get(id)?.round]);
	useToken(
		context,
		digestOf(stableTextOf([rounds, node.parameters, input.map(({ json }) => json)])),
	);
	if (!scope.mayRunAgain || ids.length !== input.length) return await invocation.run();

	const earlier = ids.map((id) => unshare(log.get(id)?.output) as Outputs | undefined);
	if (earlier.every((each) => each !== undefined)) return join(earlier);
	const outputs = (await invocation.run()) as Outputs | null;
	if (!outputs) return outputs;
	const byItem = ids.map((): Outputs => outputs.map(() => []));
	for (const [output, items] of outputs.entries())
		for (const item of items) byItem[pairsOf(item)[0].item][output].push(item);
	for (const [index, id] of ids.entries()) {
		const output = byItem[index];
		if (earlier[index] || errorIn([output.flat()]) !== undefined) continue;
		const place = { node: node.name, item: ids.length > 1 ? index + 1 : undefined };
		log.set(id, { ...log.get(id), outcome: 'done', wrote: true, output, place });
		scope.caller?.call.inner.include(id);
	}
	return join(byItem.map((made, index) => earlier[index] ?? made));
}
