import type { NodeRun } from '../shared/execution/nodeRun';
import { take, takeDetour } from '../shared/queue/take';
import { queueOf, testQueueOf } from './queue';
import { storeAgain } from './unstored';

export async function takeEvents(run: NodeRun): Promise<void> {
	const { context, settings, engine, items } = run;
	if (!engine.isEditorRun)
		return await take(run, { queue: queueOf(context, settings).queue, isTest: false });

	run.hint(
		'This is a test event. It is never skipped as a duplicate, and the published workflow will not know of it. Other nodes still do their real work.',
	);
	const count = Number(items[0].json.testEvents);
	if (count > 1)
		run.hint(
			`The request held ${count} events. A test runs the first job, and the published workflow all.`,
		);
	await take(run, { queue: testQueueOf(context), isTest: true });
}

export async function detour(run: NodeRun): Promise<void> {
	const { detour: due } = run.engine;
	await (due?.kind === 'unstored' ? storeAgain(run, due.request) : takeDetour(run));
}
