import { Problem } from '../problem';
import { canonical, isBlank, isFields, scalarsIn, type Fields } from './canonical';
import { fieldAt } from './fields';
import { contentDigest, fingerprintOf, identifyingText } from './key';
import { whatsAppIds } from './whatsApp';

/** One delivery, from the Webhook node or from the sender's own trigger node. */
interface Delivery {
	body: unknown;
	headers?: unknown;
	/** Whether the item is known to be just as the sender's trigger node gave it. */
	isFromTrigger: () => boolean;
}

interface Preset {
	name: string;
	/** What the item lacks when no ID is found. */
	needs: string;
	/** The ID of each event in the delivery. */
	eventIds(delivery: Delivery): unknown[];
}

function hubSpotId(event: unknown): string | undefined {
	if (!isFields(event) || event.eventId === undefined) return undefined;
	// HubSpot's event IDs are not unique, so the event is known by all that a retry leaves alone.
	return contentDigest({ ...event, attemptNumber: undefined });
}

function stripeId({ body }: Delivery): unknown {
	const id = fieldAt(body, 'id');
	// Every Stripe object has an `id`, and all events about a charge would share the charge's.
	const isEvent =
		/^\s*evt_/.test(String(id)) || /(^|\.)event$/.test(String(fieldAt(body, 'object')));
	return isEvent ? id : undefined;
}

/** n8n's Shopify Trigger drops the headers, but passes on a body that retries leave alone. */
function shopifyBodyId({ body, headers, isFromTrigger }: Delivery): string | undefined {
	if (headers !== undefined || !isFields(body)) return undefined;
	const hasField = (name: RegExp): boolean =>
		Object.entries(body).some(([each, value]) => name.test(each) && value);
	const hasGlobalId = scalarsIn(body).some((each) => String(each).startsWith('gid://shopify/'));
	// These fields tell events apart even if a large numeric ID was rounded.
	if (hasGlobalId || hasField(/token$|^updated_at$/)) return fingerprintOf(body);
	const isEvent = hasField(/(^|_)id$/) || (isFromTrigger() && !isBlank(canonical(body)));
	return isEvent ? contentDigest(body) : undefined;
}

function slackId({ body, headers, isFromTrigger }: Delivery): unknown {
	const at = (name: string): unknown => fieldAt(body, name);
	if (at('event_id')) return at('event_id');
	// n8n's Slack Trigger passes on only the inner event.
	if (headers === undefined && at('type') && (at('event_ts') ?? at('ts') ?? isFromTrigger()))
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

export const SENDERS = {
	github: {
		name: 'GitHub',
		needs: 'X-GitHub-Delivery header',
		eventIds: ({ headers }) => [fieldAt(headers, 'x-github-delivery')],
	},
	hubspot: {
		name: 'HubSpot',
		needs: '"eventId" field',
		eventIds: ({ body }) => [body].flat().map(hubSpotId),
	},
	shopify: {
		name: 'Shopify',
		needs: 'X-Shopify-Webhook-Id header',
		eventIds: (delivery) => [
			fieldAt(delivery.headers, 'x-shopify-webhook-id') ??
				fieldAt(delivery.headers, 'shopify-webhook-id') ??
				shopifyBodyId(delivery),
		],
	},
	slack: {
		name: 'Slack',
		needs: '"event_id" or "trigger_id" field',
		eventIds: (delivery) => [slackId(delivery)],
	},
	stripe: {
		name: 'Stripe',
		needs: '"id" that starts with "evt_"',
		eventIds: (delivery) => [stripeId(delivery)],
	},
	telegram: {
		name: 'Telegram',
		needs: '"update_id" field',
		eventIds: ({ body }) => [fieldAt(body, 'update_id')],
	},
	whatsapp: {
		name: 'WhatsApp',
		needs: 'message, status or call with an "id"',
		eventIds: ({ body }) => whatsAppIds(body),
	},
} satisfies Record<string, Preset>;

export type Sender = keyof typeof SENDERS;

export function keyFromSender(
	json: Fields,
	sender: Sender,
	isFromTrigger = (): boolean => false,
): string {
	const preset: Preset = SENDERS[sender];
	// Split Out leaves each event under "body", with or without the headers beside it.
	const isWrapped = typeof json.body === 'object' && json.body !== null;
	const ids = preset.eventIds({
		...(isWrapped ? { body: json.body, headers: json.headers } : { body: json }),
		isFromTrigger,
	});
	if (ids.length > 1) {
		throw new Problem(
			'several_events',
			`This item holds ${ids.length} ${preset.name} events, and a retry may group them differently`,
			'Add a Split Out node before this one, so that each event is an item.',
		);
	}
	if (ids[0] === undefined) {
		throw new Problem(
			'missing_key',
			`This item has no ${preset.needs}, so it is not a ${preset.name} event`,
			'Check "Sender", and place this node before any node that drops fields. To go by something else, such as an order, take the key from an expression.',
		);
	}
	return identifyingText(ids[0], `The ${preset.name} event ID`);
}
