// Senders of payments and orders.

import { shopifyId, stripeId } from '../eventIds';
import { wooCommercePing } from '../handshakes';
import { HOUR_MS } from '../ownSignatures';
import { inBody, inHeaders, TYPED_SECRET, typeFrom, type EventItem, type Sender } from '../sender';
import { hmacSignature } from '../signatures';

const shopifyTopic = inHeaders('x-shopify-topic', 'shopify-topic');
const wooCommerceTopic = ({ headers }: EventItem): string => headers['x-wc-webhook-topic'] ?? '';

export const COMMERCE = {
	mollie: {
		name: 'Mollie',
		covers: 'The webhookUrl of a payment, which sends only an ID',
		setUp:
			'Mollie signs nothing, and sends the same ID for each change, so every request runs. Fetch the payment from Mollie, and put an Idempotency Guard before your work, with the ID and the status as its key.',
		afterFailures: 'Mollie tries ten times in 26 hours.',
		isAlwaysNew: () => true,
		eventType: (event) => [/^([a-z]+)_/.exec(String(inBody('id')(event)))?.[1]],
		otherNames: (type) => (type === 'tr' ? ['payment'] : []),
		exampleTypes: 'payment',
	},
	paddle: {
		name: 'Paddle',
		covers: 'Paddle Billing, and not Paddle Classic',
		secretIs: "the notification destination's secret key",
		isApiKey: /^pdl_(live|sdbx)_apikey_/,
		afterFailures: 'Paddle tries again for 3 days, and you can replay an event for 90.',
		signature: hmacSignature({
			header: 'Paddle-Signature',
			prefix: 'h1=',
			encoding: 'hex',
			signedText: '{time}:{body}',
			time: { prefix: 'ts=' },
			toleranceMs: 96 * HOUR_MS,
		}),
		eventId: inBody('event_id'),
		rememberFor: '100 days',
		eventType: typeFrom(inBody('event_type')),
		exampleTypes: 'transaction.completed, subscription.*',
	},
	shopify: {
		name: 'Shopify',
		isApiKey: /^shpat_/,
		secretIs: "the key under your store's list of webhooks, or an app's client secret",
		afterFailures:
			'Shopify tries eight more times in 4 hours, and then deletes a subscription that was made through its API.',
		signature: hmacSignature({
			header: 'X-Shopify-Hmac-Sha256|Shopify-Hmac-Sha256',
			encoding: 'base64',
		}),
		eventId: shopifyId,
		// An order's creation and its first update can have the same body.
		tellingHeaders: /^(x-)?shopify-topic$/,
		isUnique: (event) =>
			inBody('admin_graphql_api_id')(event) && String(shopifyTopic(event)).endsWith('/create'),
		needs: 'X-Shopify-Webhook-Id header',
		eventType: typeFrom(shopifyTopic, inHeaders('shopify-action')),
		// Events subscriptions say "Product" and "update" where webhooks say "products/update".
		otherNames: (type) => [type.replace('.', 's/')],
		exampleTypes: 'orders/create, refunds/*',
	},
	stripe: {
		name: 'Stripe',
		isApiKey: /^[spr]k_(live|test)_/,
		secretIs: 'the endpoint\'s signing secret, which begins with "whsec_"',
		isSecret: (text) => /^whsec_\S+$/.test(text),
		afterFailures:
			'Stripe tries again for 3 days, and switches off an endpoint that keeps failing.',
		signature: hmacSignature({
			header: 'Stripe-Signature',
			prefix: 'v1=',
			encoding: 'hex',
			signedText: '{time}.{body}',
			time: { prefix: 't=' },
		}),
		eventId: stripeId,
		needs: '"id" that starts with "evt_"',
		eventType: typeFrom(inBody('type')),
		exampleTypes: 'invoice.paid, charge.*',
	},
	woocommerce: {
		name: 'WooCommerce',
		secretIs: TYPED_SECRET,
		afterFailures:
			'WooCommerce never tries again, and switches the webhook off after about five failures in a row.',
		signature: hmacSignature({ header: 'X-WC-Webhook-Signature', encoding: 'base64' }),
		unsignedHandshake: wooCommercePing,
		// Its delivery ID is the same for all events of one second.
		tellingHeaders: /^x-wc-webhook-(topic|source)$/,
		isUnique: (event) => inBody('id')(event) && wooCommerceTopic(event).endsWith('.created'),
		// Such a body has only the action's name and its first argument.
		isAlwaysNew: (event) => wooCommerceTopic(event).startsWith('action.'),
		eventType: typeFrom(wooCommerceTopic),
		exampleTypes: 'order.created, customer.*',
		givesUp: true,
	},
} satisfies Record<string, Sender>;
