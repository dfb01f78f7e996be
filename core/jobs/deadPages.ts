import type { QueueAdmin } from './admin';
import type { Job } from './store';

const PAGE = 500;

/** A queue's dead jobs in the order that they died, a page at a time. */
export async function* deadPages(
	admin: QueueAdmin,
	queue: string,
	{ limit = Infinity, since = 0, withPayloads = false } = {},
): AsyncGenerator<Job[]> {
	let after = { at: since, id: 0 };
	for (let left = limit; left > 0;) {
		const page = await admin.listDead(queue, { after, limit: Math.min(left, PAGE), withPayloads });
		const last = page.at(-1);
		if (!last) return;
		yield page;
		after = { at: last.diedAt!, id: last.id };
		left -= page.length;
	}
}
