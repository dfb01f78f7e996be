import { inBody, typeFrom, type Sender } from './sender';
import { CHAT } from './table/chat';
import { COMMERCE } from './table/commerce';
import { WORK } from './table/work';

export type { EventItem, Sender } from './sender';

/** What the user's parts are added to. */
const other: Sender = {
	name: 'Other',
	covers: 'Any sender: you say how it signs, and what tells its events apart',
	secretIs: 'the one that the sender signs with, or sends',
	tellingHeaders: /(^|-)(event|event-(id|key|name|type)|topic|idempotency-key)$/,
	isUnique: ({ headers }) =>
		Object.entries(headers).some(
			([name, id]) => id && /(^|-)(event-id|idempotency-key)$/.test(name),
		),
	eventType: typeFrom(inBody('type', 'event_type', 'event')),
	exampleTypes: 'order.paid, refund.*',
	givesUp: true,
};

const KNOWN = { ...CHAT, ...COMMERCE, ...WORK };

export type SenderName = keyof typeof KNOWN | 'other';

/** In the order of their names. */
export const SENDERS = Object.fromEntries([
	...Object.entries(KNOWN).sort(([, one], [, next]) => one.name.localeCompare(next.name)),
	['other', other],
]) as Record<SenderName, Sender>;
