import { isFields } from '../keys/canonical';
import { fieldAt } from '../keys/fields';

/** The levels of a delivery. Split Out can leave any of them as the item. */
const LEVELS = ['entry', 'changes', 'value'];
export const EVENT_LISTS = ['messages', 'statuses', 'calls', 'message_echoes'];
/** An account has an `id` too, but none of these. */
const EVENT_FIELDS = ['from', 'status', 'event', 'type', 'timestamp'];

const listsAt = (value: unknown, names: string[]): unknown[] =>
	names.flatMap((name) => fieldAt(value, name) ?? []);

function eventsIn(value: unknown): unknown[] {
	return [...listsAt(value, EVENT_LISTS), ...listsAt(value, LEVELS).flatMap(eventsIn)];
}

function isEvent(value: unknown): boolean {
	if (!isFields(value)) return false;
	return /^wa[mc]id\./.test(String(value.id)) || EVENT_FIELDS.some((name) => name in value);
}

/** A message has several statuses, in a group for each participant, and a call several events. */
function idOf(event: unknown): unknown {
	const [id, ...particulars] = [
		fieldAt(event, 'id'),
		fieldAt(event, 'event'),
		fieldAt(event, 'status'),
		fieldAt(event, 'recipient_participant_id') ?? fieldAt(event, 'participant_recipient_id'),
		// WhatsApp can send a placeholder first, and then the message under the same ID.
		fieldAt(event, 'type') === 'unsupported' ? 'unsupported' : undefined,
	];
	const given = particulars.filter((part) => (part ?? '') !== '');
	return id === undefined || given.length === 0 ? id : [id, ...given];
}

export function whatsAppIds(body: unknown): unknown[] {
	const events = eventsIn(body);
	return (events.length > 0 ? events : [body].filter(isEvent)).map(idOf);
}
