import { Problem } from '../../core/problem';
import { refuseBrokenLoop } from '../shared/loops';
import type { NodeRun } from '../shared/nodeRun';
import { refuseReplayFromMiddle, refuseStepsElsewhere } from '../shared/wiring';
import { INTERRUPTED, NEW, operationOf, stepsAfter } from './roles';

/** Refuses wiring under which a Guard would lose items. `names` are those of its first two outputs. */
export function refuseUnsafeWiring(run: NodeRun, names: [string, string]): void {
	const { graph, node } = run.engine;
	const outputs = new Map(names.entries());
	if (operationOf(node) === 'claim' && graph.isConnected(node, INTERRUPTED)) {
		outputs.set(INTERRUPTED, 'Interrupted');
	}
	refuseBrokenLoop(run, outputs);

	refuseReplayFromMiddle(run);
	if (operationOf(node) === 'markSeen') return;

	if (run.context.getMode() === 'integrated' && !graph.isConnected(node, NEW)) {
		throw new Problem(
			'unsafe_wiring',
			`Nothing follows the ${names[NEW]} output in this sub-workflow, so the key would be settled before the parent workflow does the work`,
			'Move this node into the parent workflow, or move the work into this sub-workflow.',
		);
	}
	refuseStepsElsewhere(
		run,
		[NEW, INTERRUPTED].flatMap((output) => stepsAfter(graph, node, output)),
	);
}

export function hasCompleteStep({ engine: { graph, node } }: NodeRun): boolean {
	return stepsAfter(graph, node, NEW).some((step) => operationOf(step) === 'complete');
}
