// n8n keeps a webhook answering although its trigger has been refused, or the main process is down.

import type { IDataObject, IWebhookFunctions } from 'n8n-workflow';

import { Problem, quote } from '../../core/problem';
import type { Scope } from '../../core/scope';
import { detourItem } from '../../n8n/detours';
import type { Settings } from '../../n8n/settings';
import { lately } from '../../runtime/node/lately';
import type { NodeRun } from '../../runtime/node/nodeRun';
import { openStore } from '../../runtime/node/openStore';
import type { Store } from '../../stores';
import { passesInGrace } from './grace';
import { isWired, WebhookQueue } from './queue';
import { mayStartExecution } from './reports';

const HOUR_MS = 3_600_000;

/** For events that have been stored: now and then gives the input of an execution, if nothing takes their jobs. */
export async function reportNoTrigger(
	context: IWebhookFunctions,
	settings: Settings,
	store: Store,
): Promise<IDataObject | undefined> {
	const queue = await new WebhookQueue(context, settings).in(store);
	const isTaken = await lately(
		store,
		`trigger ${queue.id}`,
		async () => await hasTrigger(store, queue),
	);
	if (isTaken || !mayStartExecution(context, 'no_trigger', 1, HOUR_MS)) return undefined;
	return detourItem({ kind: 'noTrigger' });
}

/** Runs in that execution. It first gives a trigger that is just starting some time. */
export async function failWithoutTrigger(run: NodeRun): Promise<void> {
	const { context, settings } = run;
	const store = await openStore(run);
	const target = new WebhookQueue(context, settings);
	const queue = await target.in(store);
	if (await passesInGrace(run, async () => await hasTrigger(store, queue))) return;
	throw new Problem(
		'no_trigger',
		`Events are stored in the queue ${quote(target.label ?? queue.name)}, but nothing is running them`,
		isWired(context)
			? "They are kept, and wait. Publish this workflow again and read any error, and see that n8n's main process is running."
			: 'They are kept, and wait. Connect a node to this one, and publish. If another workflow is to run them, publish that one.',
	);
}

async function hasTrigger(store: Store, { id }: Scope): Promise<boolean> {
	return (await store.consumers.queues()).has(id);
}
