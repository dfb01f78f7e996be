import type { ITriggerFunctions, ITriggerResponse } from 'n8n-workflow';

import { checkOnActivation, readPollMs, startWaking } from '../shared/dispatch';
import { readLeaseTerms } from '../shared/leases';
import { namedQueue } from '../shared/queue';
import { Settings } from '../shared/settings';
import { storeNameIn, storeOf } from '../shared/store';
import { DEFAULTS, readLimits, readPolicy } from './options';

export async function wake(context: ITriggerFunctions): Promise<ITriggerResponse> {
	const settings = Settings.ofTrigger(context);
	const plan = {
		queue: namedQueue(settings),
		limits: readLimits(settings),
		pollMs: readPollMs(settings, DEFAULTS.pollInterval),
	};
	// Workers use these, but a mistake in them should show on activation.
	readPolicy(settings);
	readLeaseTerms(settings);

	const store = await storeOf(context, storeNameIn(settings));
	await checkOnActivation(context, store.queues.add(plan.queue));
	return { closeFunction: startWaking(context, store, plan) };
}
