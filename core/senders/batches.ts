// Splits a body into one for each event.

import { isFields, type Fields } from '../keys/canonical';
import { valueAt } from './body';
import { EVENT_LISTS } from './whatsApp';

/** An event of a batch, and the batch around it with something else in its place. */
interface Entry {
	event: unknown;
	inBatch: (list: unknown[] | undefined) => unknown;
}

/** The entries of the list at a path, which may lead through other lists. Gives nothing if there is no such list. */
function entriesAt(parent: unknown, names: string[]): Entry[] | undefined {
	if (Array.isArray(parent)) {
		const entries = (parent as unknown[]).flatMap((each): Entry[] => {
			if (names.length === 0) return [{ event: each, inBatch: (list) => list }];
			// An entry without the list is kept whole, or it would be lost.
			const inner = entriesAt(each, names) ?? [{ event: each, inBatch: () => each }];
			return inner.map(({ event, inBatch }) => ({ event, inBatch: (list) => [inBatch(list)] }));
		});
		return entries.length > 0 ? entries : undefined;
	}
	if (names.length === 0 || !isFields(parent)) return undefined;
	const [name, ...rest] = names;
	return entriesAt(parent[name], rest)?.map(({ event, inBatch }) => ({
		event,
		inBatch: (list) => ({ ...parent, [name]: inBatch(list) }),
	}));
}

const namesIn = (path: string): string[] => path.split('.').filter(Boolean);

/** What an item holds of one event. */
export interface Part {
	body: unknown;
	/** What stood around the list. */
	envelope?: unknown;
}

export type Split = (body: unknown) => Part[];

/** Each event keeps the shape that the sender gives a batch of one. The path '' is the body itself. */
export const splitAt =
	(path: string): Split =>
	(body) =>
		entriesAt(body, namesIn(path))?.map(({ event, inBatch }) => ({ body: inBatch([event]) })) ?? [
			{ body },
		];

/** Each event becomes a body by itself, so that a user's expressions read it as they would a lone one. */
export const unwrapAt =
	(path: string): Split =>
	(body) =>
		entriesAt(body, namesIn(path))?.map(({ event, inBatch }) => ({
			body: event,
			...(path !== '' && { envelope: inBatch(undefined) }),
		})) ?? [{ body }];

export const splitMessenger: Split = (whole) =>
	splitAt('entry')(whole).flatMap(({ body }) => {
		const list = ['messaging', 'standby', 'changes'].find((name) =>
			valueAt(body, `entry.0.${name}`),
		);
		return list ? splitAt(`entry.${list}`)(body) : [{ body }];
	});

export const splitWhatsApp: Split = (whole) =>
	(entriesAt(whole, ['entry', 'changes']) ?? [{ event: whole, inBatch: () => whole }]).flatMap(
		({ event, inBatch }) => splitChange(event).map((change) => ({ body: inBatch([change]) })),
	);

function splitChange(change: unknown): unknown[] {
	if (!isFields(change) || !isFields(change.value)) return [change];
	const { value } = change;
	const lists = EVENT_LISTS.filter((name) => Array.isArray(value[name]));
	const rest = Object.fromEntries(Object.entries(value).filter(([name]) => !lists.includes(name)));
	const authors = new Set(
		lists.flatMap((name) => (value[name] as unknown[]).map((event) => String(namesOf(event)))),
	);
	const changes = lists.flatMap((name) =>
		(value[name] as unknown[]).map((event) => ({
			...change,
			value: { ...rest, ...contactsOf(event, value, authors.size), [name]: [event] },
		})),
	);
	return changes.length > 0 ? changes : [change];
}

/** The phone number and the user ID of the person that an event is about. Either can be missing. */
function namesOf(event: unknown): unknown[] {
	const at = (...fields: string[]): unknown =>
		fields.map((field) => valueAt(event, field)).find(Boolean);
	return [at('from', 'recipient_id'), at('from_user_id', 'recipient_user_id')];
}

/** Workflows read `contacts[0]`, which must not be another message's author. */
function contactsOf(event: unknown, { contacts }: Fields, authorCount: number): Fields {
	// A lone contact's number can be written otherwise than in its message, as Mexican ones are.
	if (!Array.isArray(contacts) || (contacts.length === 1 && authorCount === 1)) return {};
	const [phone, user] = namesOf(event);
	const isOwn = (contact: unknown): unknown =>
		(phone && valueAt(contact, 'wa_id') === phone) ||
		(user && valueAt(contact, 'user_id') === user);
	return { contacts: (contacts as unknown[]).filter(isOwn) };
}
