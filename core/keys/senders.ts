import { Problem } from '../problem';
import { canonical, isBlank, isFields, type Fields } from './canonical';
import { fieldAt } from './fields';
import { contentDigest, identifyingText } from './key';

/** One delivery, from the Webhook node or from the sender's own trigger node. */
interface Delivery {
	body: unknown;
	headers?: unknown;
}

interface Preset {
	name: string;
	/** What the item lacks when no ID is found. */
	needs: string;
	/** The ID of each event in the delivery. */
	eventIds(delivery: Delivery): unknown[];
}

const listAt = (value: unknown, path: string): unknown[] => [fieldAt(value, path) ?? []].flat();

function whatsAppIds(body: unknown): unknown[] {
	const changes = listAt(body, 'entry').flatMap((entry) => listAt(entry, 'changes'));
	const values = [body, ...changes.map((change) => fieldAt(change, 'value'))];
	const events = values.flatMap((value) => [
		...listAt(value, 'messages'),
		...listAt(value, 'statuses'),
	]);
	// After Split Out, the item is itself a message or a status.
	return (events.length > 0 ? events : [body]).map((event) => {
		const [id, status] = [fieldAt(event, 'id'), fieldAt(event, 'status')];
		// One message has several statuses, all under its ID.
		return status === undefined ? id : [id, status];
	});
}

function hubSpotId(event: unknown): string | undefined {
	if (!isFields(event) || event.eventId === undefined) return undefined;
	// HubSpot's event IDs are not unique, so the event is known by all that a retry leaves alone.
	return contentDigest({ ...event, attemptNumber: undefined });
}

/** For trigger nodes that drop the sender's ID but pass on a body which retries leave alone. */
function bodyId({ body, headers }: Delivery): string | undefined {
	return headers === undefined && !isBlank(canonical(body)) ? contentDigest(body) : undefined;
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
		eventIds: (delivery) => [fieldAt(delivery.headers, 'x-shopify-webhook-id') ?? bodyId(delivery)],
	},
	slack: {
		name: 'Slack',
		needs: '"event_id" field',
		eventIds: (delivery) => [fieldAt(delivery.body, 'event_id') ?? bodyId(delivery)],
	},
	stripe: {
		name: 'Stripe',
		needs: '"id" field',
		eventIds: ({ body }) => [fieldAt(body, 'id')],
	},
	telegram: {
		name: 'Telegram',
		needs: '"update_id" field',
		eventIds: ({ body }) => [fieldAt(body, 'update_id')],
	},
	whatsapp: {
		name: 'WhatsApp',
		needs: 'message or status with an "id"',
		eventIds: ({ body }) => whatsAppIds(body),
	},
} satisfies Record<string, Preset>;

export type Sender = keyof typeof SENDERS;

export function keyFromSender(json: Fields, sender: Sender): string {
	const preset: Preset = SENDERS[sender];
	// Split Out leaves each event under "body", with or without the headers beside it.
	const isWrapped = typeof json.body === 'object' && json.body !== null;
	const ids = preset.eventIds(
		isWrapped ? { body: json.body, headers: json.headers } : { body: json },
	);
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
			`This item has no ${preset.needs}, which identifies a ${preset.name} event`,
			'Check "Sender", and place this node before any node that drops fields.',
		);
	}
	return identifyingText(ids[0], `The ${preset.name} event ID`);
}
