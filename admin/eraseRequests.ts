import type { JobFilter } from '../core/jobs/jobFilter';
import { Problem } from '../core/problem';
import type { Store } from '../stores';

/** A running trigger moves a request sooner. One that is younger counts as having come after the erasing. */
const MOVED_WITHIN_MS = 2000;

/**
 * Erases the requests in a queue's inboxes, if a filter asks for all its waiting jobs. With any condition
 * it refuses while some wait, since only their trigger can work out their tenant, group or key.
 */
export async function eraseRequests(store: Store, queue: string, filter: JobFilter): Promise<void> {
	const { statuses, enqueuedUntil, ...conditions } = filter;
	if (!statuses.includes('waiting')) return;
	const asOf = enqueuedUntil ?? (await store.claims.now());
	if (Object.values(conditions).every((each) => each === undefined))
		return await store.inbox.erase(queue, asOf);
	const { inInbox, inboxSince = Infinity } = await store.jobs.count(queue);
	if (asOf - inboxSince < MOVED_WITHIN_MS) return;
	throw new Problem(
		'requests_wait',
		`Nothing was erased, because ${inInbox} request(s) from the intake server are not yet jobs, and may match`,
		"Try again once their workflow is published and has moved them. Pause the queue first if they must not run. Erasing all of the queue's waiting jobs deletes them too.",
	);
}
