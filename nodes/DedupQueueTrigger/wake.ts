import type { IRun, ITriggerFunctions, ITriggerResponse } from 'n8n-workflow';

import { Dispatcher } from '../../core/jobs/dispatcher';
import { quote, StoreFault } from '../../core/problem';
import { readLeaseTerms } from '../shared/leases';
import { namedQueue } from '../shared/queue';
import { Settings } from '../shared/settings';
import { storeNameIn, storeOf } from '../shared/store';
import { readLimits, readPolicy, readPollMs } from './options';

/** The main process's part: it starts empty executions, and never holds a job. */
export async function startWaking(context: ITriggerFunctions): Promise<ITriggerResponse> {
	const settings = Settings.ofTrigger(context);
	const [queue, limits, pollMs] = [
		namedQueue(settings),
		readLimits(settings),
		readPollMs(settings),
	];
	// Workers use these, but a mistake in them should show on activation.
	readPolicy(settings);
	readLeaseTerms(settings);

	const { jobs, catalog, announcements } = await storeOf(context, storeNameIn(settings));
	await catalog.add(queue).catch((error: unknown) => {
		// When n8n itself is starting, the store may be too, and nobody is there to activate again.
		const unattended = ['init', 'leadershipChange'].includes(context.getActivationMode());
		if (!(unattended && error instanceof StoreFault && error.transient)) throw error;
	});

	const dispatcher = new Dispatcher({
		limits,
		pollMs,
		survey: async (wakeUps) => await jobs.survey(queue.id, limits, wakeUps),
		wake: async (wakeUp) => {
			const ended = context.helpers.createDeferredPromise<IRun>();
			context.emit([[{ json: { wakeUp } }]], undefined, ended);
			await ended.promise;
		},
		warn: (message) =>
			context.logger.warn(`Dedup Queue Trigger of ${quote(queue.name)}: ${message}`, {
				workflowId: context.getWorkflow().id,
			}),
	});
	const unsubscribe = announcements.subscribe(queue.id, dispatcher.nudge);
	return {
		closeFunction: async () => {
			unsubscribe();
			await dispatcher.stop();
		},
	};
}
