import { toScope, type Scope } from '../../core/scope';
import { graphOf } from '../../n8n/engine';
import type { Settings } from '../../n8n/settings';
import { enabledAfter } from '../../runtime/wiring/work';
import { NodeQueue, ownQueueName, type Context } from '../fields/nodeQueue';

export class WebhookQueue extends NodeQueue {
	constructor(context: Context, settings: Settings) {
		super(context, settings, addressOf(context, settings));
	}
}

/** What a node that takes this one's place has in common with it. */
export function addressOf(context: Context, settings: Settings): string {
	const path = settings.text('path').replace(/^\/+|\/+$/g, '') || context.getNode().webhookId;
	return `${settings.text('sender', 'stripe')} ${settings.text('httpMethod', 'POST')} ${path}`;
}

/** Where an event that comes to the test URL waits for its execution. Each node has its own. */
export function testQueueOf(context: Context): Scope {
	return toScope(ownQueueName(context), 'test jobs');
}

/** Whether any active node follows the trigger. */
export function isWired(context: Context): boolean {
	const graph = graphOf(context);
	return enabledAfter(graph, graph.named(context.getNode().name)!).length > 0;
}
