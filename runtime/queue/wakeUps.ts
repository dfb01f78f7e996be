// A wake-up is an empty execution that has a worker take jobs. One that takes none is taken off n8n's list.

import type { IRun, ITriggerFunctions } from 'n8n-workflow';

import { Problem, quote } from '../../core/problem';
import { Spacing } from '../../core/spacing';
import { customDataOf, hideExecution } from '../../n8n/savedExecution';
import type { NodeRun } from '../node/nodeRun';
import { enabledAfter } from '../wiring/work';
import { sayInExecution, warnerOf } from './health';

const HOUR_MS = 3_600_000;

/** Gives a function that sends a wake-up, and settles when its execution has ended. */
export function wakeUpSender(context: ITriggerFunctions): (wakeUp: string) => Promise<void> {
	const spacing = new Spacing(HOUR_MS, 24 * HOUR_MS);
	return async (wakeUp) => {
		const ended = context.helpers.createDeferredPromise<IRun>();
		context.emit([[{ json: { wakeUp } }]], undefined, ended);
		const { emptyWakeUp, nothingFollows } = customDataOf(await ended.promise);
		// Not on the worker, since this process reads the execution once more when it has ended.
		if (emptyWakeUp) await hideExecution(emptyWakeUp);
		if (!nothingFollows || !spacing.tryUse()) return;
		const problem = new Problem(
			'unsafe_wiring',
			`No node follows ${quote(context.getNode().name)}, so what it has to run is kept and waits`,
			'Connect an active node to it, and publish the workflow.',
		);
		warnerOf(context)(problem.withRemedy);
		sayInExecution(context, problem);
	};
}

/** The wake-up that started this execution. */
export function wakeUpOf({ items }: NodeRun): string | undefined {
	const { wakeUp } = items[0]?.json ?? {};
	return typeof wakeUp === 'string' ? wakeUp : undefined;
}

/** An execution with nothing to do would count each job that it took as done. */
export function hasNothingToRun({ engine: { graph, node, isEditorRun } }: NodeRun): boolean {
	return !isEditorRun && enabledAfter(graph, node).length === 0;
}

export function sayFoundNothing({ engine, context }: NodeRun, more = {}): void {
	if (engine.isEditorRun) return;
	const data = { emptyWakeUp: context.getExecutionId(), ...more };
	engine.onEnd(({ kind }, execution) => {
		if (kind === 'success') execution.addCustomData(data);
	});
}

export function sayNothingFollows(run: NodeRun): void {
	sayFoundNothing(run, { nothingFollows: 'true' });
}
