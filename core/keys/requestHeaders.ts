import { Problem, quoteList } from '../problem';
import { isFields } from './canonical';

/** The headers that senders and proxies are known to write anew for each request. */
const CHANGING =
	/request|trace|span|correlation|baggage|signature|hmac|nonce|date|time|retry|attempt|deliver|cf-ray/i;

/** Refuses a webhook's whole request as a key if its headers may differ when it is sent again. */
export function refuseChangingHeaders(item: unknown): void {
	if (!isFields(item) || !isFields(item.headers) || !('webhookUrl' in item || 'query' in item))
		return;
	const changing = Object.keys(item.headers).filter((name) => CHANGING.test(name));
	if (changing.length === 0) return;
	throw new Problem(
		'unsteady_key',
		`The key includes the request's headers ${quoteList(changing)}, which can differ when the sender tries again, so a duplicate would look new`,
		'Take the key from "Whole Item" and type "headers" into "Excluded Fields", or use an ID from the body.',
	);
}
