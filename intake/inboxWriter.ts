import DataLoader from 'dataloader';

import type { InboxAddress } from '../core/intake/inbox';
import type { Inbox } from '../stores/inbox';
import { writeSeconds } from './metrics';

/**
 * Gives a function that stores a request. One write is under way at a time, which keeps the order of
 * arrival, and the requests that come meanwhile share the next.
 */
export function inboxWriter(
	inbox: Inbox,
	address: InboxAddress,
): (content: string) => Promise<void> {
	let writing: Promise<unknown> = Promise.resolve();
	const write = async (contents: readonly string[]): Promise<undefined[]> => {
		const written = inbox.add(address, [...contents]);
		writing = written.catch(() => undefined);
		await written.finally(writeSeconds.startTimer());
		return contents.map(() => undefined);
	};
	const loader = new DataLoader(write, {
		cache: false,
		batchScheduleFn: (send) => void writing.then(() => setImmediate(send)),
	});
	return async (content) => await loader.load(content);
}
