import type { NodeRun } from '../../runtime/node/nodeRun';
import { openStore } from '../../runtime/node/openStore';
import { take, takeDetour } from '../../runtime/queue/take';
import { readWorkOptions } from '../fields/triggerOptions';
import { failWithoutMatch } from './noMatch';
import { failWithoutTrigger } from './noTrigger';
import { failWhileKept } from './outage';
import { testQueueOf, WebhookQueue } from './queue';
import { storeAgain } from './unstored';

export async function takeEvents(run: NodeRun): Promise<void> {
	const { context, settings, engine, items } = run;
	const options = readWorkOptions(settings, engine.isEditorRun);
	if (!engine.isEditorRun) {
		const queue = await new WebhookQueue(context, settings).in(await openStore(run));
		return await take(run, { queue, isTest: false }, options);
	}

	run.hint(
		'This is a test event. It is never skipped as a duplicate, and the published workflow will not know of it. Other nodes still do their real work.',
	);
	const count = Number(items[0].json.testEvents);
	if (count > 1)
		run.hint(
			`The request held ${count} events. A test runs the first job, and the published workflow all.`,
		);
	await take(run, { queue: testQueueOf(context), isTest: true }, options);
}

export async function detour(run: NodeRun): Promise<void> {
	const { detour: due } = run.engine;
	if (due?.kind === 'unstored') await storeAgain(run, due.request);
	else if (due?.kind === 'kept') await failWhileKept(run);
	else if (due?.kind === 'noTrigger') await failWithoutTrigger(run);
	else if (due?.kind === 'noMatch') await failWithoutMatch(run, due.types);
	else await takeDetour(run);
}
