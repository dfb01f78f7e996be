import { setTimeout as sleep } from 'node:timers/promises';

import type { ITriggerFunctions, ITriggerResponse } from 'n8n-workflow';

import { Problem, quote } from '../../core/problem';
import type { Scope } from '../../core/scope';
import { isShuttingDown } from '../../n8n/host';
import { Settings } from '../../n8n/settings';
import { sayWithoutWorker } from '../../runtime/queue/health';
import { readJobRules } from '../../runtime/queue/jobRules';
import { graceMsOf } from '../../runtime/queue/pollTimes';
import { runTrigger } from '../../runtime/queue/supervisor';
import { checkWorkflow, wake } from '../../runtime/queue/wake';
import type { Store } from '../../stores';
import { readWakeOptions } from '../fields/triggerOptions';
import { queueOf, withDefaults } from './settings';

/** So that a backlog of retries does not stand in n8n's queue ahead of the callers who wait. */
const MOST_WAKE_UPS = 10;

export async function publish(context: ITriggerFunctions): Promise<ITriggerResponse> {
	let afterStop: (() => Promise<void>) | undefined;
	const { closeFunction } = await runTrigger(context, () => {
		const settings = withDefaults(Settings.ofTrigger(context));
		const target = queueOf(context, settings);
		const options = { ...readWakeOptions(settings), mostAtOnce: MOST_WAKE_UPS };
		readJobRules(settings, false, 'options.');
		checkWorkflow(context, target.named);
		return {
			pollMs: options.pollMs,
			async start(tasks) {
				const { store } = tasks;
				target.forget(store);
				const taker = await target.takerIn(store);
				await wake(tasks, taker, options, target.label);
				await target.noteAddress(store, taker.queue);
				afterStop = async () =>
					await reportLeftJobs(context, store, taker.queue, graceMsOf(options.pollMs));
			},
		};
	});
	return {
		async closeFunction() {
			await closeFunction!();
			void afterStop?.().catch(() => undefined);
		},
	};
}

/** n8n stops a trigger to start it again too, so this waits to see whether another takes its place. */
async function reportLeftJobs(
	context: ITriggerFunctions,
	store: Store,
	queue: Scope,
	afterMs: number,
): Promise<void> {
	await sleep(afterMs, undefined, { ref: false });
	if (isShuttingDown() || !(await store.owners.read(queue.id))?.hasStopped) return;
	const { waiting, delayed, running } = await store.jobs.count(queue.id);
	if (waiting + delayed === 0) {
		// One that is running may yet fail, and nothing would retry it.
		if (running > 0) void reportLeftJobs(context, store, queue, afterMs).catch(() => undefined);
		return;
	}
	const { name } = context.getNode();
	const problem = new Problem(
		'no_trigger',
		`${waiting + delayed} run(s) are not finished, and wait until ${quote(name)} is published again`,
		`Nothing is lost. Publish the workflow with an active Durable Run node called ${quote(name)}, and they go on where they stopped.`,
	);
	sayWithoutWorker(context, problem);
}
