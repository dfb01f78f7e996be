// Senders of issues, documents, forms, bookings and records.

import { fieldAt } from '../../keys/fields';
import { splitAt } from '../batches';
import { datedContentId, graphId, hubSpotId, zendeskId } from '../eventIds';
import { echo, gitHubPing, standardChallenge } from '../handshakes';
import { HOUR_MS, hubSpot, standardPublicKeyOf, standardWebhooks } from '../ownSignatures';
import {
	hubSignature,
	inBody,
	inHeaders,
	inPayload,
	TYPED_SECRET,
	typeFrom,
	type EventItem,
	type Sender,
} from '../sender';
import { bodyToken, either, headerToken, hmacSignature } from '../signatures';

const HUBSPOT_OBJECTS = new Map([
	['0-1', 'contact'],
	['0-2', 'company'],
	['0-3', 'deal'],
	['0-5', 'ticket'],
	['0-7', 'product'],
	['0-8', 'line_item'],
]);

/** Newer apps get "object.creation" with an object's number, where older ones get "contact.creation". */
function hubSpotNames(type: string, event: EventItem): string[] {
	const kind = HUBSPOT_OBJECTS.get(String(inBody('0.objectTypeId', 'objectTypeId')(event)));
	return kind ? [type.replace(/^object/, kind)] : [];
}

/** A thing is opened or created once. Other events, such as two runs of a workflow by hand, can have the same body. */
const isNewOnGitHub = (event: EventItem): unknown =>
	['opened', 'created'].includes(String(inPayload('action')(event))) &&
	inPayload('comment.id', 'issue.id', 'pull_request.id', 'discussion.id', 'release.id')(event);

export const WORK = {
	calcom: {
		name: 'Cal.com',
		secretIs: TYPED_SECRET,
		isApiKey: /^cal_(live_)?[\da-f]{32}$/,
		afterFailures: 'Cal.com may not send a failed event again.',
		signature: hmacSignature({ header: 'X-Cal-Signature-256', encoding: 'hex' }),
		eventId: datedContentId('createdAt'),
		eventType: typeFrom(inBody('triggerEvent')),
		exampleTypes: 'BOOKING_CREATED, MEETING_*',
		givesUp: true,
	},
	calendly: {
		name: 'Calendly',
		secretIs:
			'the "signing_key" that you gave the webhook subscription, or your OAuth app\'s webhook signing key',
		isApiKey: /^eyJ[\w-]+\.[\w-]+\./,
		afterFailures:
			'Calendly tries again for 24 hours. If nothing has got through by then, it switches the webhook off, and you must make it anew.',
		signature: hmacSignature({
			header: 'Calendly-Webhook-Signature',
			prefix: 'v1=',
			encoding: 'hex',
			signedText: '{time}.{body}',
			time: { prefix: 't=' },
			toleranceMs: 25 * HOUR_MS,
		}),
		eventId: datedContentId('created_at'),
		eventType: typeFrom(inBody('event')),
		exampleTypes: 'invitee.created, invitee.canceled',
	},
	github: {
		name: 'GitHub',
		secretIs: TYPED_SECRET,
		afterFailures: 'GitHub never tries again by itself.',
		signature: hubSignature(),
		handshake: gitHubPing,
		eventId: ({ headers }) => fieldAt(headers, 'x-github-delivery'),
		isUnique: isNewOnGitHub,
		needs: 'X-GitHub-Delivery header',
		eventType: typeFrom(inHeaders('x-github-event'), inPayload('action')),
		exampleTypes: 'push, issues.opened',
		givesUp: true,
	},
	gitlab: {
		name: 'GitLab',
		secretIs: "the webhook's secret token, or its signing token",
		afterFailures:
			'GitLab does not try again by itself. It pauses the webhook after four failures in a row, and switches it off after 40.',
		signature: either(headerToken('X-Gitlab-Token'), standardWebhooks),
		eventId: inHeaders('webhook-id', 'idempotency-key'),
		eventType: typeFrom(inBody('object_kind', 'event_name'), inBody('object_attributes.action')),
		exampleTypes: 'push, merge_request.open',
		givesUp: true,
	},
	hubspot: {
		name: 'HubSpot',
		secretIs: "the app's client secret",
		isApiKey: /^pat-[a-z]+\d-/,
		afterFailures: 'HubSpot tries again for 24 hours.',
		signature: hubSpot,
		split: splitAt(''),
		eventId: ({ body }) => hubSpotId([body].flat()[0]),
		needs: '"eventId" field',
		countEvents: (body) => [body].flat().length,
		eventType: typeFrom(inBody('0.subscriptionType', '0.eventType', 'subscriptionType')),
		otherNames: hubSpotNames,
		exampleTypes: 'contact.creation, deal.*',
	},
	jira: {
		name: 'Jira',
		covers: "A webhook made in Jira Cloud's settings",
		secretIs: TYPED_SECRET,
		isApiKey: /^ATATT/,
		afterFailures:
			'Jira tries five more times, 5 to 15 minutes apart, but not after a wrong secret.',
		signature: hubSignature('X-Hub-Signature'),
		eventId: inHeaders('x-atlassian-webhook-identifier'),
		isUnique: inBody('timestamp'),
		eventType: typeFrom(inBody('webhookEvent')),
		otherNames: (type) => [type.replace(/^jira:/, '')],
		exampleTypes: 'issue_created, comment_*',
	},
	linear: {
		name: 'Linear',
		secretIs: "the webhook's signing secret",
		isApiKey: /^lin_(api|oauth)_/,
		afterFailures:
			'Linear tries again after a minute, an hour and six hours, and may then switch the webhook off.',
		signature: hmacSignature({
			header: 'Linear-Signature',
			encoding: 'hex',
			time: { field: 'webhookTimestamp' },
			toleranceMs: 8 * HOUR_MS,
		}),
		eventId: inHeaders('linear-delivery'),
		isUnique: inBody('webhookTimestamp'),
		eventType: typeFrom(inBody('type'), inBody('action')),
		exampleTypes: 'Comment, Issue.create',
	},
	microsoftGraph: {
		name: 'Microsoft Graph',
		covers: 'Outlook, Teams, OneDrive and SharePoint',
		secretIs: 'the "clientState" that you gave the subscription',
		setUp: 'A subscription ends unless you renew it.',
		afterFailures:
			'Microsoft tries again for 4 hours, and drops events for a while if many answers are slow.',
		signature: bodyToken('clientState', 'value'),
		unsignedHandshake: echo({ from: 'query', name: 'validationToken' }),
		split: splitAt('value'),
		eventId: graphId,
		// OneDrive, for one, says only that something has changed.
		isAlwaysNew: () => true,
		eventType: typeFrom(inBody('value.0.lifecycleEvent', 'value.0.changeType')),
		exampleTypes: 'created, updated',
		answer: { status: 202 },
	},
	notion: {
		name: 'Notion',
		secretIs: 'the verification token that Notion sends first',
		isApiKey: /^ntn_/,
		setUp:
			'To see it, make up a Secret, publish, and give Notion the Production URL. Then open that URL in a browser, with any user name and your made-up Secret as the password.',
		afterFailures: 'Notion tries again for 24 hours.',
		signature: hubSignature('X-Notion-Signature'),
		usesGet: true,
		eventId: inBody('id'),
		eventType: typeFrom(inBody('type')),
		exampleTypes: 'page.created, comment.*',
	},
	standardWebhooks: {
		name: 'Standard Webhooks',
		covers:
			'Svix, Clerk, Resend, OpenAI, Supabase and others that send a webhook-id or svix-id header',
		secretIs: 'the signing secret, which mostly begins with "whsec_"',
		isApiKey: /^(sk-|[sp]k_(live|test)_|re_\w{8}_)/,
		isSecret: (text) =>
			text.includes('whpk_')
				? standardPublicKeyOf(text) !== undefined
				: !/^(v1,)?whsec_(?![\w+/-]{22,}=*$)/.test(text),
		takesPublicKey: true,
		afterFailures:
			'Most try again for a day or more. Those that use Svix switch the webhook off after 5 days of failures.',
		signature: standardWebhooks,
		handshake: standardChallenge,
		eventId: inHeaders('webhook-id', 'svix-id'),
		eventType: typeFrom(inBody('type')),
		exampleTypes: 'user.created, email.*',
	},
	tally: {
		name: 'Tally',
		secretIs: "the webhook's signing secret",
		afterFailures: 'Tally tries five more times in about 32 hours.',
		signature: hmacSignature({ header: 'Tally-Signature', encoding: 'base64' }),
		eventId: inBody('eventId'),
		eventType: typeFrom(inBody('eventType')),
		exampleTypes: 'FORM_RESPONSE',
	},
	typeform: {
		name: 'Typeform',
		secretIs: TYPED_SECRET,
		afterFailures:
			'Typeform tries again for hours. It switches the webhook off after a 404, which an unpublished workflow gives.',
		signature: hmacSignature({
			header: 'Typeform-Signature',
			encoding: 'base64',
			prefix: 'sha256=',
		}),
		eventId: inBody('event_id'),
		eventType: typeFrom(inBody('event_type')),
		exampleTypes: 'form_response',
	},
	zendesk: {
		name: 'Zendesk',
		secretIs: "the webhook's signing secret",
		setUp: 'Have it call with POST.',
		afterFailures:
			'Zendesk tries again only after some errors, and pauses a webhook that keeps failing.',
		signature: hmacSignature({
			header: 'X-Zendesk-Webhook-Signature',
			encoding: 'base64',
			signedText: '{time}{body}',
			time: { header: 'X-Zendesk-Webhook-Signature-Timestamp' },
			toleranceMs: HOUR_MS,
		}),
		eventId: zendeskId,
		eventType: typeFrom(inBody('type')),
		otherNames: (type) => [type.replace(/^zen:event-type:/, '')],
		exampleTypes: 'ticket.created, user.*',
		givesUp: true,
	},
} satisfies Record<string, Sender>;
