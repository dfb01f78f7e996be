// The trigger's work for the intake servers: it publishes its route, and moves the requests that they store.

import type { ITriggerFunctions } from 'n8n-workflow';

import { digestOf } from '../../core/ids';
import { KEY_VARIABLE } from '../../core/intake/intakeServer';
import { ROUTE_LIFETIME_MS, shareAnAddress, withdrawn, type Route } from '../../core/intake/routes';
import { idOf } from '../../n8n/graph';
import { instanceOf } from '../../n8n/host';
import type { Settings } from '../../n8n/settings';
import { webhookAddressOf } from '../../n8n/webhookAddress';
import type { Taker } from '../../runtime/queue/ownership';
import type { Tasks } from '../../runtime/queue/tasks';
import type { Store } from '../../stores';
import { inboxFollower } from './inbox';
import { followRefusals } from './reports';
import { RoutePublisher, type OwnRoute } from './routePublisher';
import { readSenderSettings } from './verifier';

/** How long a changed secret goes unnoticed, at most. */
const LONGEST_POLL_MS = 3000;

/** Gives a function that starts that work on a store, and is called again whenever the trigger's tasks start anew. */
export function routeKeeper(
	context: ITriggerFunctions,
	settings: Settings,
	pollMs: number,
): (tasks: Tasks, taker: Taker, label?: string) => Promise<void> {
	const { n8nUrl, path } = webhookAddressOf(context, settings.text('path'));
	const { methods } = readSenderSettings(settings);
	const node = `${context.getWorkflow().id}/${idOf(context.getNode())}`;
	const instance = instanceOf(context);
	let latest: RoutePublisher | undefined;

	return async (tasks, { queue, sharing }, label = queue.name) => {
		const { store } = tasks;
		const id = digestOf(queue.id, path, ...methods);
		const own = { id, queue: queue.id, path, methods, instance, node, label };
		const hasKey = Boolean(process.env[KEY_VARIABLE]?.trim());
		// Before publishing, which replaces the route that tells whose place this node has taken.
		const routes = (await store.routes.list()).filter((route) => route.instance === instance);
		const follow = inboxFollower(tasks, pollMs);
		if (hasKey) {
			const takesOver = sharing === 'takeOver';
			const publisher = new RoutePublisher(tasks, settings, own, { n8nUrl, takesOver, follow });
			// Once before publishing ends. It refuses nothing, since n8n's own address works without a route.
			await publisher.keep().catch(() => undefined);
			tasks.repeat('route', Math.min(pollMs, LONGEST_POLL_MS), async () => await publisher.keep());
			// A server that still uses the store which the credential used to name would accept what nobody runs.
			void latest?.withdraw().catch(() => undefined);
			latest = publisher;
			await followRefusals(tasks, queue.id);
		}
		for (const route of routes) {
			const inherits = isInherited(route, own, routes);
			// Without a key its own goes too, which would keep secrets that are out of date.
			const isFormer = (inherits || shareAnAddress(route, own)) && !(hasKey && route.id === id);
			if (isFormer && (await retire(store, route, inherits ? node : route.node))) continue;
			if (inherits) follow(route);
		}
	};
}

/**
 * Whether a route's requests are this node's to move: it has published the route, or has taken the address
 * and the queue of the node that did. Another queue's wait for their own node, which may want other events.
 */
function isInherited(route: Route, own: OwnRoute, all: Route[]): boolean {
	const predecessors = all.filter((each) => each.queue === own.queue && shareAnAddress(each, own));
	if (route.node === own.node || predecessors.includes(route)) return true;
	return (
		!route.encrypted &&
		route.queue === own.queue &&
		predecessors.some(({ node }) => node === route.node)
	);
}

/** Withdraws a route, and leaves its requests to that node. Deletes it, and says so, once none can be left. */
async function retire(store: Store, route: Route, node: string): Promise<boolean> {
	const isOver =
		(await store.claims.now()) - route.seenAt > 2 * ROUTE_LIFETIME_MS &&
		(await store.inbox.read(route)).length === 0;
	await store.routes.change(route.id, (found) =>
		found && !isOver ? { ...withdrawn(found), node } : undefined,
	);
	return isOver;
}
