import { hash } from 'node:crypto';

import { digestOf, foldName, randomToken } from '../ids';
import { identifyingText, toKey } from '../keys/key';
import { MAX_JOB_BYTES, MAX_JOBS_AT_ONCE } from '../limits';
import type { File } from '../payloads';
import { Problem } from '../problem';
import type { Part } from './batches';
import { isMultipart, parseBody, structureIn } from './body';
import type { Delivery } from './request';
import type { EventItem, Sender } from './sender';

const SAME_CONTENT_MS = 300_000;
/** Each event of a batch has a copy of what stands around the list. */
const MOST_SPLIT_BYTES = 4 * MAX_JOB_BYTES;

interface Identity {
	/** The sender's ID for it, or else one made of its content or its arrival. */
	id: string;
	/** An ID under which the same event may have come before. */
	sameAs?: string;
}

export interface WebhookEvent extends Identity {
	item: EventItem;
	files: Map<string, File>;
	/** Why its body could not be parsed. */
	fault?: string;
}

function tooLarge(message: string): Problem {
	return new Problem('job_too_large', message, 'Have the sender send less at once.');
}

function partsOf(value: unknown, { split, mostEvents = MAX_JOBS_AT_ONCE }: Sender): Part[] {
	const parts = split?.(structureIn(value) ?? value) ?? [{ body: value }];
	if (parts.length > mostEvents)
		throw tooLarge(`The request holds ${parts.length} events, over the limit of ${mostEvents}`);
	let bytes = 0;
	if (
		parts.length > 1 &&
		parts.some((part) => (bytes += JSON.stringify(part).length) > MOST_SPLIT_BYTES)
	)
		throw tooLarge(
			"The request's events, each with what stands around their list, are over the limit of 64 MiB",
		);
	return parts;
}

/** The events of a verified request. There is at least one, whatever the request holds. */
export function eventsIn(delivery: Delivery, sender: Sender): WebhookEvent[] {
	const { headers, query, bytes, receipt = randomToken(), receivedAt = Date.now() } = delivery;
	// n8n has the same limit, unless N8N_PAYLOAD_SIZE_MAX raises it.
	if (bytes.length > MAX_JOB_BYTES) throw tooLarge('The request is over the limit of 16 MiB');
	const { value, files, fault } = parseBody(delivery);
	return partsOf(value, sender).map((part, index) => {
		const item = { headers, query, ...part };
		const isWhole = part.body === value && !isMultipart(delivery);
		const contentOf = (): Buffer | string => (isWhole ? bytes : textOf(part, files));
		const isEmpty = files.size === 0 && [query, part.body].every(hasNothing);
		const arrival = { id: `${receipt}-${index + 1}`, at: receivedAt };
		return { item, files, fault, ...identify(item, sender, { contentOf, isEmpty, arrival }) };
	});
}

function hasNothing(value: unknown): boolean {
	if (typeof value === 'string') return value.trim() === '';
	return typeof value === 'object' && Object.keys(value ?? {}).length === 0;
}

/** For a part of a batch, and for a multipart form, whose boundaries differ each time that it is sent. */
function textOf({ body, envelope }: Part, files: Map<string, File>): string {
	return JSON.stringify([
		body,
		[...files].map(([name, { content }]) => [name, hash('sha256', content)]),
		// It may be all that says whether the things on a list were created or deleted.
		...(envelope === undefined ? [] : [envelope]),
	]);
}

interface Traits {
	contentOf: () => Buffer | string;
	isEmpty: boolean;
	arrival: { id: string; at: number };
}

function identify(
	item: EventItem,
	sender: Sender,
	{ contentOf, isEmpty, arrival }: Traits,
): Identity {
	const { tellingHeaders, sameContentMs = SAME_CONTENT_MS } = sender;
	// With the query and some headers, since requests can differ in nothing else.
	const digestWith = (query: object): string => {
		const telling = Object.entries(item.headers).filter(([name]) => tellingHeaders?.test(name));
		return digestOf(hash('sha256', contentOf()), JSON.stringify([query, telling.sort()]));
	};
	const own = senderIdOf(item, sender);
	if (own === undefined && sender.isAlwaysNew?.(item)) return { id: arrival.id };
	if (sender.isUnique?.(item)) {
		// Whoever has captured a request can change its query, and an ID in a header that is not signed.
		const [id, signed] = [own ?? digestWith(item.query), digestWith({})];
		return id === signed ? { id } : { id, sameAs: signed };
	}
	if (own !== undefined) return { id: own };
	if (isEmpty) return { id: arrival.id };
	if (sameContentMs === null) return { id: digestWith(item.query) };
	// By the time of arrival and not by the store's clock, since a request can be stored hours later.
	const [digest, period] = [digestWith(item.query), Math.floor(arrival.at / sameContentMs)];
	return { id: `${digest}-${period}`, sameAs: `${digest}-${period - 1}` };
}

function senderIdOf(item: EventItem, { eventId }: Sender): string | undefined {
	try {
		const id = eventId?.(item);
		return id === undefined ? undefined : toKey(identifyingText(id, 'The event ID'), false).text;
	} catch (error) {
		if (error instanceof Problem) return undefined;
		throw error;
	}
}

/** Joins a type and what refines it, as in "issues.opened". Gives nothing for an event without a type. */
export function typeName(parts: unknown[]): string | undefined {
	const isName = (part: unknown): boolean =>
		['string', 'number'].includes(typeof part) && String(part).trim() !== '';
	return isName(parts[0]) ? parts.filter(isName).join('.') : undefined;
}

/**
 * Reads a list such as "invoice.paid, charge.*", and gives a test of a type. An empty list gives none.
 * It reads generously, because a type that is left out by mistake loses its events.
 */
export function typeFilter(list: string): ((type: string) => boolean) | undefined {
	const patterns = foldName(list)
		.split(/[\s,;|"'`“”‘’]+/)
		// Brackets around the list go, and those of a type such as "account[identity].updated" stay.
		.map((entry) => entry.replace(/^\[+|(?<!\[[^\]]*)\]+$/g, ''))
		.filter(Boolean)
		.map((entry) =>
			entry
				.replace(/[./]\*$/, '')
				.replace(/[^\w*]/g, (mark) => (mark === '.' || mark === '/' ? '[./]' : `\\${mark}`))
				.replace(/\*+/g, '.*'),
		);
	if (patterns.length === 0) return undefined;
	// An entry also stands for the types that refine it.
	const wanted = new RegExp(`^(${patterns.join('|')})($|[./[])`);
	return (type) => wanted.test(foldName(type));
}
