import type { ITriggerFunctions, ITriggerResponse } from 'n8n-workflow';

import { Dispatcher } from '../../core/jobs/dispatcher';
import type { SurveyResult } from '../../core/jobs/store';
import type { Scope } from '../../core/scope';
import { Settings } from '../shared/fields/settings';
import { checkOnActivation, readPollMs, sendWakeUp, warnerOf } from '../shared/queue/dispatch';
import { startMovingRows } from '../shared/queue/outboxRows';
import { DEFAULTS, readLimits } from '../shared/queue/triggerOptions';
import { wake } from '../shared/queue/wake';
import { storeNameIn, storeOf } from '../shared/store/openStore';

/**
 * For a trigger that no node follows. n8n does not restart it when one is connected, and only an
 * execution sees the new wire. So this sends one wake-up at a time until a worker answers one.
 */
export async function wakeOnceWired(
	context: ITriggerFunctions,
	queue: Scope,
	label?: string,
): Promise<ITriggerResponse> {
	const settings = Settings.ofTrigger(context);
	const [limits, pollMs] = [readLimits(settings), readPollMs(settings, DEFAULTS.pollInterval)];
	const store = await storeOf(context, storeNameIn(settings));
	await checkOnActivation(context, store.queues.add(queue, label));
	// Only a job starts an execution, so rows left in the outbox would never show the new wire.
	const stopMovingRows = startMovingRows(context, store, queue);

	let isWired = false;
	let waking: ITriggerResponse | undefined;
	const survey = async (wakeUps: string[]): Promise<SurveyResult> => {
		const found = await store.jobs.survey(queue.id, limits, wakeUps);
		isWired ||= found.answered.length > 0;
		if (isWired) {
			await stopMovingRows();
			waking = await wake(context, queue, label);
			void dispatcher.stop();
		}
		// A workflow that only stores events for another one needs no executions.
		const isNeeded = found.startable > 0 && !(await store.consumers.queues()).has(queue.id);
		return { ...found, freeSlots: isNeeded ? Math.min(found.freeSlots, 1) : 0 };
	};
	const dispatcher = new Dispatcher({
		limits,
		pollMs,
		survey,
		wake: async (wakeUp) => await sendWakeUp(context, wakeUp),
		warn: warnerOf(context),
	});
	return {
		closeFunction: async () => {
			await dispatcher.stop();
			await stopMovingRows();
			await waking?.closeFunction?.();
		},
	};
}
