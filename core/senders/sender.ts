// What a sender is made of, and the readers that rows of the table share.

import type { Fields } from '../keys/canonical';
import type { Part, Split } from './batches';
import { jsonIn, valueAt } from './body';
import type { Received } from './eventIds';
import type { Handshake, UnsignedHandshake } from './handshakes';
import type { Answer, Delivery } from './request';
import { hmacSignature, type Signature } from './signatures';

/** One event, as the workflow gets it. */
export interface EventItem extends Fields, Part {
	headers: Delivery['headers'];
	query: Fields;
}

export interface Sender {
	name: string;
	/** The services that it stands for, where its name does not say. */
	covers?: string;
	/** What the sender calls the secret, and where it shows it. */
	secretIs?: string;
	/** Matches the sender's API keys, which are easily pasted in its place. */
	isApiKey?: RegExp;
	/** Whether a text has the form of its secrets, where that is fixed. */
	isSecret?: (text: string) => boolean;
	/** Whether its secret may be a public key. */
	takesPublicKey?: boolean;
	/** What else the user must do or know. */
	setUp?: string;
	/** What it does when its requests fail. */
	afterFailures?: string;
	/** Absent if its requests are not checked. */
	signature?: Signature;
	/** Whether it also calls with GET. */
	usesGet?: boolean;
	unsignedHandshake?: UnsignedHandshake;
	handshake?: Handshake;
	split?: Split;
	/** The path of a list that holds no events when the sender only tries the address out. */
	emptyList?: string;
	/** For a sender whose batches can be larger than what is stored in one step. */
	mostEvents?: number;
	/** An event without one is known by a digest of its content, and of the headers that match `tellingHeaders`. */
	eventId?: (event: Received) => unknown;
	tellingHeaders?: RegExp;
	/**
	 * Whether no other event can have this content, as when it holds a time. It is then a duplicate under
	 * any ID, and for as long as an ID is. Otherwise equal content counts only for `sameContentMs`.
	 */
	isUnique?: (event: EventItem) => unknown;
	/** Null stands for as long as an ID is remembered. */
	sameContentMs?: number | null;
	/** Whether an event without an ID runs even just after an equal one. */
	isAlwaysNew?: (event: EventItem) => unknown;
	/** For a sender that can send an event again after the usual "Remember For" has passed. */
	rememberFor?: string;
	/** What an item without an ID lacks. Only a sender that has this is offered as the source of a key. */
	needs?: string;
	/** For an item that may not have been split. */
	countEvents?: (body: unknown) => number;
	/** The type, and then what refines it. */
	eventType: (event: EventItem) => unknown[];
	/** What the sender's settings or manual also call that type. */
	otherNames?: (type: string, event: EventItem) => string[];
	exampleTypes: string;
	/** For an event that is stored, a duplicate or filtered out. */
	answer?: Answer;
	/** Whether it does not send an event again after a 503. */
	givesUp?: boolean;
}

export const TYPED_SECRET = "the secret that you typed into the webhook's settings";

export const inBody =
	(...paths: string[]) =>
	({ body }: Received): unknown =>
		paths.map((path) => valueAt(body, path)).find(Boolean);

export const inHeaders =
	(...names: string[]) =>
	({ headers }: Received): unknown =>
		names.map((name) => valueAt(headers, name)).find(Boolean);

export const typeFrom =
	(...readers: Array<(event: EventItem) => unknown>) =>
	(event: EventItem): unknown[] =>
		readers.map((read) => read(event));

/** GitHub and Slack can send their JSON as text in a form field. */
export const inPayload =
	(...paths: string[]) =>
	(event: EventItem): unknown =>
		inBody(...paths)({ body: jsonIn(valueAt(event.body, 'payload')) ?? event.body });

export const hubSignature = (header = 'X-Hub-Signature-256'): Signature =>
	hmacSignature({ header, encoding: 'hex', prefix: 'sha256=' });
