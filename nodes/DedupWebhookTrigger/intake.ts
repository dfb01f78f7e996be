import type { FunctionsBase } from 'n8n-workflow';

import { randomToken } from '../../core/ids';
import type { NewJob } from '../../core/jobs/newJob';
import { eventsIn } from '../../core/senders/events';
import type { Delivery } from '../../core/senders/request';
import type { InstalledHost } from '../../n8n/host';
import type { Settings } from '../../n8n/settings';
import { refuseCopy } from '../../runtime/node/copies';
import { refuseOthersQueue } from '../../runtime/queue/ownership';
import type { Store } from '../../stores';
import { EventReader } from './eventReader';
import { isWired, WebhookQueue } from './queue';
import { readRules, readSender } from './verifier';

export interface ReadEvents {
	jobs: NewJob[];
	/** Of the events that were filtered out. */
	droppedTypes: string[];
}

/** The jobs for a verified request's events. */
export function jobsIn(
	context: Pick<FunctionsBase, 'getTimezone'>,
	settings: Settings,
	delivery: Delivery,
): ReadEvents {
	const sender = readSender(settings);
	const reader = new EventReader(context, settings, sender);
	const events = eventsIn(delivery, sender);
	const read = events.map((event) => reader.read(event));
	return {
		jobs: read.filter((job) => job !== undefined),
		droppedTypes: events.filter((_, at) => !read[at]).map((event) => reader.typeOf(event)!),
	};
}

/** Stores one request's jobs in the production queue, all or none. */
export async function storeJobs(
	context: Pick<FunctionsBase, 'getWorkflow' | 'getNode'> & InstalledHost,
	settings: Settings,
	store: Store,
	jobs: NewJob[],
	token = randomToken(),
): Promise<void> {
	if (jobs.length === 0) return;
	await refuseCopy(context, store);
	const target = new WebhookQueue(context, settings);
	const taker = await target.takerIn(store);
	if (isWired(context)) await refuseOthersQueue(store, taker);
	const { queue } = taker;
	const rules = readRules(settings);
	await store.queues.add(queue, target.label);
	await store.jobs.enqueue(queue.id, { ...rules, jobs, token, allOrNone: true });
}
