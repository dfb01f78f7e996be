import { randomToken } from '../core/ids';
import type { InboxAddress, StoredRequest } from '../core/intake/inbox';
import type { EnqueueRequest } from '../core/jobs/newJob';
import { chunks } from './chunks';
import { encodeNewJob } from './encodeJobs';
import type { Transport } from './operations';
import { sendToQueue } from './queueCalls';
import { listOf } from './wire';

/** Small, since n8n's main process works a page's expressions out without a pause. */
const PAGE = { limit: 200, mostBytes: 4 * 1024 * 1024 };
const ERASED_PER_CALL = 1000;

export class Inbox {
	constructor(private readonly transport: Transport) {}

	/** Appends requests in this order. After a fault, some of the first may be stored. */
	async add({ queue, id: route }: InboxAddress, all: string[]): Promise<void> {
		for (const contents of chunks(all, (content) => content.length))
			await this.transport.run('add_to_inbox', queue, { route, contents, receipt: randomToken() });
	}

	/** The first requests, in the order of their arrival. */
	async read({ queue, id: route }: InboxAddress): Promise<StoredRequest[]> {
		return listOf(await this.transport.run('read_inbox', queue, { route, ...PAGE }));
	}

	/**
	 * Deletes the first requests and enqueues the jobs that were made of them, in one step. Returns false,
	 * and changes nothing, if another caller has moved or erased any of them.
	 */
	async move(
		{ queue, id: route }: InboxAddress,
		ids: string[],
		{ jobs, ...rules }: Omit<EnqueueRequest, 'token' | 'moreEvents'>,
	): Promise<boolean> {
		const request = { ...rules, jobs: jobs.map(encodeNewJob), fromInbox: { route, ids } };
		return !(await sendToQueue(this.transport, 'enqueue', queue, request)).isGone;
	}

	/** Deletes the requests that a queue's routes had received by then. */
	async erase(queue: string, until: number): Promise<void> {
		while (await this.transport.run('erase_inbox', queue, { until, most: ERASED_PER_CALL }));
	}
}
