import type { ITriggerFunctions } from 'n8n-workflow';

import { Problem } from '../../core/problem';
import { Settings } from '../../n8n/settings';
import { watchForQuiet } from '../../runtime/attention/quietWebhook';
import { warnerOf } from '../../runtime/queue/health';
import { readJobRules, warningAbout } from '../../runtime/queue/jobRules';
import type { Duty } from '../../runtime/queue/supervisor';
import { checkWorkflow, wake } from '../../runtime/queue/wake';
import { readWakeOptions } from '../fields/triggerOptions';
import { awaitWire } from './awaitWire';
import { EventReader } from './eventReader';
import { moveKeptRequests } from './outage';
import { isWired, WebhookQueue } from './queue';
import { routeKeeper } from './route';
import { readQuietMs } from './quiet';
import { readSender, readVerifier } from './verifier';

export async function publish(context: ITriggerFunctions): Promise<Duty> {
	const settings = Settings.ofTrigger(context);
	await checkIntake(context, settings);
	const target = new WebhookQueue(context, settings);
	const options = readWakeOptions(settings);
	const quietMs = readQuietMs(settings);
	checkWorkflow(context, target.named);
	const keepRoute = routeKeeper(context, settings, options.pollMs);
	let hasWire = isWired(context);
	if (!hasWire) warnerOf(context)('No node follows this one, so its events are stored and wait.');
	return {
		pollMs: options.pollMs,
		async start(tasks) {
			const { store } = tasks;
			target.forget(store);
			const taker = await target.takerIn(store);
			if (hasWire) await wake(tasks, taker, options, target.label);
			else await awaitWire(tasks, taker, options, target.label, () => (hasWire = true));
			await keepRoute(tasks, taker, target.label);
			moveKeptRequests(tasks, settings, options.pollMs);
			if (quietMs) watchForQuiet(tasks, taker.queue, target.label ?? taker.queue.name, quietMs);
			if (!hasWire && target.named) return;
			await target.noteAddress(store, taker.queue);
			await tasks.require(async () => {
				// A store that was emptied or restored no longer knows which queue this node had inherited.
				if (!(await target.isAddressNoted(store, taker.queue))) tasks.restart();
			});
		},
	};
}

/** Reads what each request will, so that a mistake shows on publishing. */
async function checkIntake(context: ITriggerFunctions, settings: Settings): Promise<void> {
	if (/(^|\/):/.test(settings.text('path'))) {
		throw new Problem(
			'invalid_setting',
			'"Path" has a parameter, which would not be stored with the event',
			'Use a fixed path, and have the sender put the value into the query or the body.',
		);
	}
	// Later, a secret that is wrong must not stop the queue: it can be put right without publishing, and each request says so.
	if (context.getActivationMode() === 'activate') await readVerifier(context, settings);
	new EventReader(context, settings, readSender(settings));
	const warning = warningAbout(readJobRules(settings, false, 'options.'));
	if (warning) warnerOf(context)(warning);
	if (!settings.raw('options.binaryData')) {
		warnerOf(context)(
			'Its options lack "binaryData": true, so n8n itself refuses broken JSON, and multipart forms cannot be verified.',
		);
	}
}
