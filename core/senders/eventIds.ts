// The event IDs that take more than one field to find. Keys that users have stored were made by these rules.

import { canonical, isBlank, isFields, scalarsIn, type Fields } from '../keys/canonical';
import { fieldAt } from '../keys/fields';
import { contentDigest, fingerprintOf } from '../keys/key';
import { valueAt } from './body';

/** What a sender has sent: to Dedup Webhook Trigger, to the Webhook node, or to the sender's own trigger node. */
export interface Received {
	body: unknown;
	headers?: unknown;
	/** Whether the item is known to be just as the sender's trigger node gave it. */
	isFromTrigger?: () => boolean;
}

export function hubSpotId(event: unknown): string | undefined {
	if (!isFields(event) || event.eventId === undefined) return undefined;
	// HubSpot's event IDs are not unique, so the event is known by all that a retry leaves alone.
	return contentDigest({ ...event, attemptNumber: undefined });
}

export function stripeId({ body }: Received): unknown {
	const id = fieldAt(body, 'id');
	// Every Stripe object has an `id`, and all events about a charge would share the charge's.
	const isEvent =
		/^\s*evt_/.test(String(id)) || /(^|\.)event$/.test(String(fieldAt(body, 'object')));
	return isEvent ? id : undefined;
}

export function shopifyId(event: Received): unknown {
	return (
		fieldAt(event.headers, 'x-shopify-webhook-id') ??
		fieldAt(event.headers, 'shopify-webhook-id') ??
		shopifyBodyId(event)
	);
}

/** n8n's Shopify Trigger drops the headers, but passes on a body that retries leave alone. */
function shopifyBodyId({ body, headers, isFromTrigger }: Received): string | undefined {
	if (headers !== undefined || !isFields(body)) return undefined;
	const hasField = (name: RegExp): boolean =>
		Object.entries(body).some(([each, value]) => name.test(each) && value);
	const hasGlobalId = scalarsIn(body).some((each) => String(each).startsWith('gid://shopify/'));
	// These fields tell events apart even if a large numeric ID was rounded.
	if (hasGlobalId || hasField(/token$|^updated_at$/)) return fingerprintOf(body);
	const isEvent = hasField(/(^|_)id$/) || (isFromTrigger?.() && !isBlank(canonical(body)));
	return isEvent ? contentDigest(body) : undefined;
}

export function slackId({ body, headers, isFromTrigger }: Received): unknown {
	const at = (name: string): unknown => fieldAt(body, name);
	if (at('event_id')) return at('event_id');
	// n8n's Slack Trigger passes on only the inner event.
	if (headers === undefined && at('type') && (at('event_ts') ?? at('ts') ?? isFromTrigger?.()))
		return contentDigest(body);
	const interaction = interactionIn(at('payload'));
	if (!interaction) return at('trigger_id');
	return interaction.trigger_id ?? contentDigest(interaction);
}

/** Slack posts a button press or a form as JSON text in a form field. */
function interactionIn(payload: unknown): Fields | undefined {
	try {
		const parsed: unknown = typeof payload === 'string' ? JSON.parse(payload) : payload;
		return isFields(parsed) && parsed.type && (parsed.team ?? parsed.user) ? parsed : undefined;
	} catch {
		return undefined;
	}
}

/** For a sender that gives no ID, but puts the event's time into this field. */
export const datedContentId =
	(field: string) =>
	({ body }: Received): unknown =>
		valueAt(body, field) && fingerprintOf(body);

export function evolutionId({ body }: Received): unknown {
	const at = (path: string): unknown => valueAt(body, path);
	// A connection or a presence can go back to an earlier state, so only its time tells two such events apart.
	if (!isFields(body) || !/^(messages|send)\./.test(String(at('event')))) return undefined;
	// A message that could not be read at first comes again under its ID, with its type.
	if (at('event') === 'messages.upsert' && at('data.key.id'))
		return [at('instance'), at('data.key.id'), at('data.messageType')].filter(Boolean);
	return fingerprintOf({ ...body, date_time: undefined });
}

export function graphId({ body }: Received): unknown {
	const change = valueAt(body, 'value.0');
	if (!isFields(change)) return undefined;
	const etag = isFields(change.resourceData) && change.resourceData['@odata.etag'];
	const isOneChange = change.id || etag || change.changeType === 'created';
	// The subscription may be renewed before a retry.
	return isOneChange
		? fingerprintOf({ ...change, subscriptionExpirationDateTime: undefined })
		: undefined;
}

export function messengerEvent(body: unknown): unknown {
	return valueAt(body, 'entry.0.messaging.0') ?? valueAt(body, 'entry.0.standby.0');
}

export function messengerId({ body }: Received): unknown {
	const event = messengerEvent(body);
	const mid = valueAt(event, 'message.mid');
	// Instagram tells of a deletion under the message's ID. Reactions and edits name it too, and have their own time.
	if (!mid) return fingerprintOf(event ?? body);
	return valueAt(event, 'message.is_deleted') ? [mid, 'deleted'] : mid;
}

export function zendeskId({ body, headers }: Received): unknown {
	// A trigger's body is the user's own, and an "id" there is likely the ticket's.
	const isEvent = String(valueAt(body, 'type')).startsWith('zen:event-type:');
	return (isEvent && valueAt(body, 'id')) || valueAt(headers, 'x-zendesk-webhook-invocation-id');
}
