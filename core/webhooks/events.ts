import { hash } from 'node:crypto';

import { digestOf, foldName } from '../ids';
import type { File } from '../jobs/jobPayload';
import { identifyingText, toKey } from '../keys/key';
import { MAX_JOBS_AT_ONCE } from '../limits';
import { Problem } from '../problem';
import { parseBody } from './body';
import type { Delivery } from './request';
import type { EventItem, WebhookSender } from './senders';

export interface WebhookEvent {
	item: EventItem;
	files: Map<string, File>;
	/** The sender's ID for it, or else a digest of its content. */
	id: string;
	/** Why its body could not be parsed. */
	fault?: string;
}

/** The events of a verified request. There is at least one, whatever the request holds. */
export async function eventsIn(delivery: Delivery, sender: WebhookSender): Promise<WebhookEvent[]> {
	const { headers, query, bytes } = delivery;
	const { value, files, fault } = await parseBody(delivery);
	const bodies = sender.split?.(value) ?? [value];
	if (bodies.length > MAX_JOBS_AT_ONCE) {
		throw new Problem(
			'job_too_large',
			`The request holds ${bodies.length} events, over the limit of ${MAX_JOBS_AT_ONCE}`,
			'Have the sender send smaller batches.',
		);
	}
	return bodies.map((body) => {
		const item = { headers, query, body };
		// With the query, since some requests differ in nothing else.
		const contentDigest = (): string =>
			digestOf(
				hash('sha256', body === value ? bytes : JSON.stringify(body)),
				JSON.stringify(query),
			);
		return { item, files, fault, id: senderIdOf(item, sender, contentDigest) ?? contentDigest() };
	});
}

function senderIdOf(
	item: EventItem,
	{ eventId }: WebhookSender,
	contentDigest: () => string,
): string | undefined {
	try {
		return toKey(identifyingText(eventId?.(item, contentDigest), 'The event ID'), false).text;
	} catch (error) {
		if (error instanceof Problem) return undefined;
		throw error;
	}
}

/** An event's type from the widest to the narrowest, such as "issues" and "issues.opened". */
export function typeNames(parts: unknown[]): string[] {
	const isName = (part: unknown): boolean => ['string', 'number'].includes(typeof part);
	if (!isName(parts[0]) || String(parts[0]).trim() === '') return [];
	return parts.filter(isName).map((_part, index, names) => names.slice(0, index + 1).join('.'));
}

/** Reads a list such as "invoice.paid, charge.*", and gives a test of a type. An empty list gives none. */
export function typeFilter(list: string): ((type: string) => boolean) | undefined {
	const wanted = list
		.split(/[,;\n]/)
		.map(foldName)
		.filter(Boolean);
	if (wanted.length === 0) return undefined;
	return (type) =>
		wanted.some((each) =>
			each.endsWith('*') ? foldName(type).startsWith(each.slice(0, -1)) : foldName(type) === each,
		);
}
