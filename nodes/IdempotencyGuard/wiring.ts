import type { INode } from 'n8n-workflow';

import { Problem, quote } from '../../core/problem';
import { refuseBrokenLoop } from '../shared/loops';
import type { NodeRun } from '../shared/nodeRun';
import { storeIdOf } from '../shared/store';
import { INTERRUPTED, NEW, operationOf, stepsAfter } from './roles';

const SECONDS = { seconds: 1, minutes: 60, hours: 3600, days: 86_400 };
const SUSPENDS_FROM_SECONDS = 65;

/** Refuses wiring under which a Guard would lose items. `names` are those of its first two outputs. */
export function refuseUnsafeWiring(run: NodeRun, names: [string, string]): void {
	const { graph, node, replaysFromMiddle } = run.engine;
	const outputs = new Map(names.entries());
	if (operationOf(node) === 'claim' && graph.isConnected(node, INTERRUPTED)) {
		outputs.set(INTERRUPTED, 'Interrupted');
	}
	refuseBrokenLoop(run, outputs);

	if (replaysFromMiddle) {
		throw new Problem(
			'unsafe_wiring',
			'"Save execution progress" is on, so after a crash this version of n8n would resume past this node and repeat the work',
			'Set "Save execution progress" to "Do not save" in the workflow\'s settings.',
		);
	}
	if (operationOf(node) === 'markSeen') return;

	if (run.context.getMode() === 'integrated' && !graph.isConnected(node, NEW)) {
		throw new Problem(
			'unsafe_wiring',
			`Nothing follows the ${names[NEW]} output in this sub-workflow, so the key would be settled before the parent workflow does the work`,
			'Move this node into the parent workflow, or move the work into this sub-workflow.',
		);
	}
	// Now rather than at the step, which runs after the effect.
	const steps = [NEW, INTERRUPTED].flatMap((output) => stepsAfter(graph, node, output));
	const stranger = steps.find((step) => storeIdOf(step) !== storeIdOf(node));
	if (stranger) {
		throw new Problem(
			'unsafe_wiring',
			`${quote(stranger.name)} belongs to this Guard but uses another store or credential`,
			`Give ${quote(stranger.name)} the same "Store" and credential as ${quote(node.name)}.`,
		);
	}
}

export function hasCompleteStep({ engine: { graph, node } }: NodeRun): boolean {
	return stepsAfter(graph, node, NEW).some((step) => operationOf(step) === 'complete');
}

/** For a Claim that relies on the execution's success: says where that is not good enough. */
export function warnWithoutComplete(run: NodeRun): void {
	const { graph, node } = run.engine;
	const later = graph.reach(node, NEW).filter((each) => !each.disabled && each !== node);
	const waiting = later.find(maySuspend);
	if (waiting) {
		run.warn(
			`${quote(waiting.name)} can suspend the execution, and after that only a Complete step can mark a key done. Add one after the work, or these keys will end up interrupted.`,
		);
	}
	const lenient = later.find(continuesOnError);
	if (lenient) {
		run.warn(
			`${quote(lenient.name)} continues on error, so an item that fails there would still count as done. Add a Complete step that only successful items reach.`,
		);
	}
}

function continuesOnError({ onError, continueOnFail }: INode): boolean {
	return continueOnFail === true || (onError ?? 'stopWorkflow') !== 'stopWorkflow';
}

function maySuspend({ type, parameters }: INode): boolean {
	if (type === 'n8n-nodes-base.form' || parameters.operation === 'sendAndWait') return true;
	if (type !== 'n8n-nodes-base.wait') return false;
	const seconds = Number(parameters.amount) * SECONDS[parameters.unit as keyof typeof SECONDS];
	// An expression gives NaN, and may turn out long.
	return parameters.resume !== 'timeInterval' || !(seconds < SUSPENDS_FROM_SECONDS);
}
