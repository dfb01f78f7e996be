import { isoTime, withoutGaps } from '../../../n8n/details';
import type { Operation } from '../../fields/operation';
import { queueField } from '../../fields/queueField';
import { openQueueToRead } from '../admin';

export const getCounts: Operation = {
	option: {
		name: 'Get Counts',
		value: 'getCounts',
		action: "Count a queue's jobs",
		description: 'Count the jobs that are waiting, running or have failed for good (dead)',
	},
	fields: [queueField],

	async execute(run) {
		const { store, queue } = await openQueueToRead(run);
		const { paused, heldUntil, waitingSince, deadSince, heldTenants, ...counts } =
			await store.jobs.count(queue.id);
		const requests = await store.webhooks.countRequests(queue.id);
		const details = {
			status: paused ? 'paused' : 'active',
			queue: queue.name,
			...counts,
			refused: requests?.refused,
			filtered: requests?.filtered,
			waitingSince: isoTime(waitingSince),
			deadSince: isoTime(deadSince),
			heldUntil: isoTime(heldUntil),
			heldTenants: heldTenants?.map(({ name, until }) =>
				withoutGaps({ tenant: name, status: until ? 'held' : 'paused', heldUntil: isoTime(until) }),
			),
		};
		for (const index of run.items.keys()) run.send(0, index, () => details, true);
	},
};
