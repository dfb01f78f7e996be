// Each sender's signature, event ID, handshake and answer, checked against its own package where it has one.

import { createHmac, createSign, generateKeyPairSync, hash } from 'node:crypto';

import { SENDERS } from '../../core/senders/senders';
import { onSite } from '../support/jest/sites';
import { deliver, FORM, intake, itemsRun, request, statusesOf } from '../support/n8n/intake';
import { SECRET, signed } from '../support/senders';

// Loaded before any test, because loading blocks the tests that run beside it.
const load = (globalThis as any).nativeRequire;
const github = load('../../../node_modules/@octokit/webhooks-methods/dist-node');
const { Signature } = load('@hubspot/api-client/lib/src/utils/signature');
const { LinearWebhookClient } = load('@linear/sdk/webhooks');
const line = load('@line/bot-sdk');
const notion = load('@notionhq/client');
const { Paddle } = load('@paddle/paddle-node-sdk');
load('@shopify/shopify-api/adapters/node');
const { shopifyApi, LogSeverity } = load('@shopify/shopify-api');
const { EventWebhook } = load('@sendgrid/eventwebhook');
const { isValidSlackRequest } = load('@slack/bolt/dist/receivers/verify-request');
const { Webhook } = load('standardwebhooks');
const stripe = load('stripe');
const { getExpectedTwilioSignature } = load('twilio/lib/webhooks/webhooks');
const { AwsLambdaReceiver } = load('@zoom/rivet/users');

const OTHER_SECRET = `whsec_${Buffer.from('another secret, for test').toString('base64')}`;

type Headers = Record<string, string>;

interface Sample {
	/** An event, as it is sent for the first or a later time. */
	event: (id: string, attempt: number) => [body: object | string, headers?: Headers];
	type: string;
	/** The sender's package, which signs, or says that our test's signature is right. */
	sign?: (body: string, url: string, headers: Headers) => Promise<Headers> | Headers;
	accepts?: (body: string, headers: Headers) => unknown;
	signsTime?: boolean;
	/** Whether it sends the secret itself, and signs nothing. */
	isToken?: boolean;
}

const message = (id: string) => ({ id: `wamid.${id}`, from: '7', type: 'text' });
const whatsApp = (value: object) => ({
	entry: [{ id: '1', changes: [{ field: 'messages', value }] }],
});

const SAMPLES: Record<string, Sample> = {
	github: {
		event: (id) => [{ action: 'opened' }, { 'x-github-delivery': id, 'x-github-event': 'issues' }],
		type: 'issues.opened',
		sign: async (body) => ({
			'x-hub-signature-256': await github.sign(SECRET, body),
		}),
	},
	hubspot: {
		event: (id, attemptNumber) => [
			[{ eventId: 1, objectId: id, attemptNumber, subscriptionType: 'deal.creation' }],
		],
		type: 'deal.*',
		signsTime: true,
		sign(requestBody, url) {
			const timestamp = Date.now();
			return {
				'x-hubspot-signature-v3': Signature.getSignature('POST', 'v3', {
					clientSecret: SECRET,
					requestBody,
					url,
					timestamp,
				}),
				'x-hubspot-request-timestamp': String(timestamp),
			};
		},
	},
	linear: {
		event: (id, attempt) => [
			{ type: 'Issue', action: 'create', webhookTimestamp: Date.now() + attempt },
			{ 'linear-delivery': id },
		],
		type: 'issue.create',
		accepts: (body, headers) =>
			new LinearWebhookClient(SECRET).verify(
				Buffer.from(body),
				headers['linear-signature'],
				JSON.parse(body).webhookTimestamp,
			),
	},
	notion: {
		event: (id, attempt_number) => [{ id, attempt_number, type: 'page.created' }],
		type: 'page.created',
		sign: async (body) => ({
			'x-notion-signature': await notion.signWebhookPayload({
				body,
				verificationToken: SECRET,
			}),
		}),
	},
	paddle: {
		event: (event_id, attempt) => [
			{ event_id, notification_id: attempt, event_type: 'price.created' },
		],
		type: 'price.created',
		signsTime: true,
		accepts: (body, headers) =>
			new Paddle('key').webhooks.isSignatureValid(body, SECRET, headers['paddle-signature']),
	},
	shopify: {
		event: (id) => [
			{ id: 1 },
			{
				'x-shopify-webhook-id': id,
				'x-shopify-event-id': 'shared',
				'x-shopify-topic': 'orders/create',
				'x-shopify-api-version': '2026-01',
				'x-shopify-shop-domain': 'shop.example.com',
			},
		],
		type: 'orders/create',
		async accepts(rawBody, headers) {
			const { webhooks } = shopifyApi({
				...{ apiKey: 'key', apiSecretKey: SECRET, hostName: 'example.com', apiVersion: '2026-01' },
				...{ isEmbeddedApp: false, logger: { level: LogSeverity.Error } },
			});
			return (
				await webhooks.validate({ rawBody, rawRequest: { headers, method: 'POST', url: '/' } })
			).valid;
		},
	},
	slack: {
		event: (event_id) => [{ event_id, type: 'event_callback', event: { type: 'app_mention' } }],
		type: 'app_mention',
		signsTime: true,
		accepts: (body, headers) =>
			isValidSlackRequest({
				signingSecret: SECRET,
				body,
				headers: {
					...headers,
					'x-slack-request-timestamp': Number(headers['x-slack-request-timestamp']),
				},
			}),
	},
	standardWebhooks: {
		event: (id) => [{ type: 'user.created' }, { 'svix-id': id }],
		type: 'user.created',
		signsTime: true,
		sign(body, _url, headers) {
			const at = new Date();
			return {
				'svix-signature': `v1a,other ${new Webhook(SECRET).sign(headers['svix-id'], at, body)}`,
				'svix-timestamp': String(Math.floor(at.getTime() / 1000)),
			};
		},
	},
	stripe: {
		event: (id, pending_webhooks) => [{ id: `evt_${id}`, pending_webhooks, type: 'invoice.paid' }],
		type: 'invoice.paid',
		signsTime: true,
		sign: (payload) => ({
			'stripe-signature': stripe.webhooks.generateTestHeaderString({
				payload,
				secret: SECRET,
			}),
		}),
	},
	telegram: {
		event: (id) => [{ update_id: id.charCodeAt(0), message: {} }],
		type: 'message',
		isToken: true,
	},
	twilio: {
		event: (id) => [
			'To=%2B15550100&MessageStatus=delivered&Body=%C3%A9+x',
			{ ...FORM, 'i-twilio-idempotency-token': id },
		],
		type: 'delivered',
		sign: (body, url) => ({
			'x-twilio-signature': twilioSignature(url, Object.fromEntries(new URLSearchParams(body))),
		}),
	},
	typeform: {
		event: (event_id) => [{ event_id, event_type: 'form_response' }],
		type: 'form_response',
	},
	whatsapp: { event: (id) => [whatsApp({ messages: [message(id)] })], type: 'messages' },
	woocommerce: {
		event: (id) => [
			{ id },
			{ 'x-wc-webhook-topic': 'order.created', 'x-wc-webhook-delivery-id': 'shared' },
		],
		type: 'order.created',
	},
	zoom: {
		event: (id) => [{ event: 'meeting.ended', event_ts: 1, payload: { id } }],
		type: 'meeting.ended',
		async accepts(body, headers) {
			const receiver = new AwsLambdaReceiver({
				webhooksSecretToken: SECRET,
			});
			receiver.init({ eventEmitter: { emit: () => undefined } });
			return (await receiver.start()({ body, headers }, {})).statusCode === 200;
		},
	},
	calcom: {
		event: (uid) => [
			{ triggerEvent: 'BOOKING_CREATED', createdAt: '2027-01-01', payload: { uid } },
		],
		type: 'booking_*',
	},
	calendly: {
		event: (uri) => [{ event: 'invitee.created', created_at: '2027-01-01', payload: { uri } }],
		type: 'invitee.created',
		signsTime: true,
	},
	chatwoot: {
		event: (id) => [{ event: 'conversation_typing_on' }, { 'x-chatwoot-delivery': id }],
		type: 'conversation_*',
		signsTime: true,
	},
	evolution: {
		event: (id, date_time) => [
			{ event: 'messages.upsert', instance: 'shop', data: { key: { id } }, date_time },
		],
		type: 'messages_upsert',
		isToken: true,
	},
	gitlab: {
		event: (id, attempt) => [
			{ object_kind: 'merge_request', object_attributes: { action: 'open' } },
			{ 'idempotency-key': id, 'x-gitlab-webhook-uuid': String(attempt) },
		],
		type: 'merge_request.open',
		isToken: true,
	},
	jira: {
		event: (id, attempt) => [
			{ webhookEvent: 'jira:issue_created', timestamp: 1, issue: { id } },
			{ 'x-atlassian-webhook-identifier': id, 'x-atlassian-webhook-retry': String(attempt) },
		],
		type: 'issue_created',
	},
	line: {
		event: (webhookEventId, attempt) => [
			{
				events: [
					{ type: 'follow', webhookEventId, deliveryContext: { isRedelivery: attempt > 1 } },
				],
			},
		],
		type: 'follow',
		accepts: (body, headers) => line.validateSignature(body, SECRET, headers['x-line-signature']),
	},
	messenger: {
		event: (mid, time) => [
			{ entry: [{ time, messaging: [{ sender: { id: '7' }, message: { mid } }] }] },
		],
		type: 'messages',
	},
	tally: { event: (eventId) => [{ eventId, eventType: 'FORM_RESPONSE' }], type: 'form_response' },
	zendesk: {
		event: (id) => [{ id, type: 'zen:event-type:ticket.created' }],
		type: 'ticket.created',
		signsTime: true,
	},
	other: { event: (id) => [{ id, event: 'paid' }], type: 'paid' },
};

const twilioSignature = (url: string, fields: object) =>
	getExpectedTwilioSignature(SECRET, url, fields);

const textOf = (body: object | string) => (typeof body === 'string' ? body : JSON.stringify(body));

it('has a sample for every sender', () => {
	// These have no shared secret in a header, and have tests of their own below.
	const apart = ['microsoftGraph', 'mollie', 'sendgrid'];
	expect([...Object.keys(SAMPLES), ...apart].sort()).toEqual(Object.keys(SENDERS).sort());
});

describe.each(Object.entries(SAMPLES))(
	'%s',
	(sender, { event, type, sign, accepts, signsTime, isToken }) => {
		const source = (options = {}) => intake({ sender, header: 'X-Signature' }, options);

		it.concurrent(
			'has each event run once, and its type read',
			onSite('redis', async (site) => {
				const flow = await site.deploy(source({ eventTypes: ` nothing, ${type.toUpperCase()} ` }));
				const url = `${flow.url()}?shop=7`;
				for (const [attempt, id] of ['a', 'b', 'a'].entries()) {
					const [content, headers = {}] = event(id, attempt);
					const body = textOf(content);
					const all = {
						...headers,
						...((await sign?.(body, url, headers)) ?? signed(sender, { url, body })),
					};
					if (accepts) expect(await accepts(body, all)).toBe(true);
					expect((await request(url, body, all)).status).toBe(200);
				}
				const items = await itemsRun(site, flow);
				expect(items.map(({ query }) => query)).toEqual([{ shop: '7' }, { shop: '7' }]);
				expect(Object.keys(items[0])).toEqual(['headers', 'query', 'body']);
				expect(Object.keys(items[0].headers).join()).not.toMatch(/signature|hmac|secret/);
			}),
		);

		it.concurrent(
			'refuses a forged or stale request, and takes the previous secret',
			onSite('redis', async (site) => {
				const secret = { secret: ` ${OTHER_SECRET}\n`, previousSecret: SECRET };
				const flow = await site.deploy(source(), { secret });
				const [content, headers] = event('a', 0);
				const body = textOf(content);
				const right = signed(sender, { url: flow.url(), body });
				const [name, signature] = Object.entries(right)[0];
				const weekAgo = Date.now() - 7 * 86_400_000;
				const refused = await Promise.all([
					deliver(flow, body, headers, { secret: `whsec_${btoa('wrong')}` }),
					request(flow.url(), body, headers),
					deliver(flow, body, { ...headers, [name]: signature.slice(0, -2) }),
					deliver(flow, body, { ...headers, [name]: 'é' }),
					...(isToken ? [] : [request(flow.url(), `${body}1`, { ...headers, ...right })]),
					...(signsTime ? [deliver(flow, body, headers, { atMs: weekAgo })] : []),
					...(sender === 'linear' ? [deliver(flow, textOf({ webhookTimestamp: weekAgo }))] : []),
				]);
				expect(statusesOf(refused)).toEqual([401]);
				expect(await site.counts(flow.queue)).toMatchObject({ waiting: 0, running: 0, dead: 0 });
				expect(await itemsRun(site, flow)).toEqual([]);

				const accepted = [
					await deliver(flow, body, headers),
					await deliver(flow, body, headers, { secret: OTHER_SECRET }),
				];
				expect(statusesOf(accepted)).toEqual([200]);
				expect(await itemsRun(site, flow)).toHaveLength(1);
			}),
		);
	},
);

/** A test of one sender's ways. Afterwards, the workflow must have run that many events. */
const withSender = (
	parameters: object,
	runs: number,
	test: (flow: any, site: any) => Promise<void>,
	secret?: object,
) =>
	onSite('postgres', async (site) => {
		const flow = await site.deploy(intake(parameters), { secret });
		await test(flow, site);
		expect(await itemsRun(site, flow)).toHaveLength(runs);
		expect(await site.counts(flow.queue)).toMatchObject({ dead: 0 });
	});

describe('a handshake is answered, and starts nothing', () => {
	it.concurrent(
		'Slack',
		withSender({ sender: 'slack' }, 0, async (flow) => {
			const body = textOf({ type: 'url_verification', challenge: '<b>' });
			expect((await deliver(flow, body)).text).toBe('{"challenge":"<b>"}');
			expect((await request(flow.url(), body)).status).toBe(401);
			expect((await request(flow.url(), 'ssl_check=1&token=x', FORM)).status).toBe(200);
		}),
	);

	it.concurrent(
		'WhatsApp',
		withSender(
			{ sender: 'whatsapp' },
			0,
			async (flow) => {
				const ask = (token: string) =>
					request(
						`${flow.url()}?hub.mode=subscribe&hub.challenge=<b>7&hub.verify_token=${token}`,
						undefined,
						{},
						'GET',
					);
				const answer = await ask('made-up');
				expect(answer).toMatchObject({ status: 200, text: '<b>7' });
				expect(answer.headers.get('content-type')).toMatch(/^text\/plain/);
				expect(statusesOf([await ask('other'), await ask('')])).toEqual([401]);
			},
			{ secret: SECRET, verifyToken: 'made-up ' },
		),
	);

	it.concurrent(
		'Zoom, only if the request is signed',
		withSender({ sender: 'zoom' }, 0, async (flow) => {
			const body = textOf({ event: 'endpoint.url_validation', payload: { plainToken: 'plain' } });
			expect(JSON.parse((await deliver(flow, body)).text)).toEqual({
				plainToken: 'plain',
				encryptedToken: createHmac('sha256', SECRET).update('plain').digest('hex'),
			});
			expect((await request(flow.url(), body)).status).toBe(401);
		}),
	);

	it.concurrent(
		'Standard Webhooks',
		withSender({ sender: 'standardWebhooks' }, 0, async (flow) => {
			const { headers } = await deliver(flow, '', { 'webhook-challenge': 'prove-it' });
			const webhook = new Webhook(SECRET);
			const check = (challenge: string) => () =>
				webhook.verifyEndpointVerificationResponse(
					challenge,
					headers.get('webhook-challenge-response'),
				);
			expect(check('prove-it')).not.toThrow();
			expect(check('another')).toThrow();
		}),
	);

	it.concurrent(
		'GitHub',
		withSender({ sender: 'github' }, 0, async (flow) => {
			expect((await deliver(flow, '{}', { 'x-github-event': 'ping' })).status).toBe(200);
		}),
	);

	it.concurrent(
		'WooCommerce',
		withSender({ sender: 'woocommerce' }, 0, async (flow) => {
			expect((await request(flow.url(), 'webhook_id=12', FORM)).status).toBe(200);
		}),
	);

	it.concurrent(
		'Notion, whose token is shown only to whoever knows the secret, and replaces nothing',
		withSender({ sender: 'notion' }, 0, async (flow, site) => {
			const token = 'secret_from_notion';
			const look = (password: string) =>
				request(flow.url(), undefined, { authorization: `Basic ${btoa(`me:${password}`)}` }, 'GET');
			expect((await look(SECRET)).text).toMatch(/^No token has come/);
			const first = await deliver(
				flow,
				textOf({ verification_token: token }),
				{},
				{ secret: token },
			);
			expect(first.status).toBe(200);
			expect((await look(SECRET)).text.split('\n')[0]).toBe(token);
			expect((await look(token)).status).toBe(401);
			expect((await deliver(flow, '{"id":"a"}', {}, { secret: token })).status).toBe(401);
			expect(site.cluster.logs).not.toContain(token);
		}),
	);
});

describe("a sender's own ways", () => {
	it.concurrent(
		'one right signature among several is enough',
		withSender({ sender: 'stripe' }, 1, async (flow) => {
			const body = '{"id":"evt_1"}';
			const header = signed('stripe', { url: '', body })['stripe-signature'].replace(
				',',
				',v1=00,v0=11,',
			);
			expect((await request(flow.url(), body, { 'stripe-signature': header })).status).toBe(200);
		}),
	);

	it.concurrent(
		'HubSpot batches [a, b] and [b, c] run a, b and c, each as a batch of one',
		withSender({ sender: 'hubspot' }, 3, async (flow, site) => {
			const batch = (attemptNumber: number, ...ids: string[]) =>
				ids.map((objectId) => ({ eventId: 1, objectId, attemptNumber }));
			await flow.send(batch(0, 'a', 'b'));
			await flow.send(batch(1, 'b', 'c'));
			const bodies = (await itemsRun(site, flow)).map(({ body }) => body);
			expect(bodies).toEqual(expect.arrayContaining([batch(0, 'a'), batch(0, 'b'), batch(1, 'c')]));
		}),
	);

	it.concurrent(
		'HubSpot signs the URL with some of its escapes decoded',
		withSender({ sender: 'hubspot' }, 1, async (flow) => {
			const body = '[{"eventId":1}]';
			const headers = signed('hubspot', { url: `${flow.url()}?to=a@b%20c`, body });
			expect((await request(`${flow.url()}?to=a%40b%20c`, body, headers)).status).toBe(200);
		}),
	);

	it.concurrent(
		'WhatsApp batches become a job for each message, with its own contact, and for each status',
		withSender({ sender: 'whatsapp' }, 5, async (flow, site) => {
			const contacts = [{ wa_id: '6' }, { wa_id: '7' }];
			const statuses = ['sent', 'read'].map((status) => ({ id: 'wamid.a', status }));
			await flow.send(whatsApp({ contacts, messages: ['a', 'b'].map(message) }));
			await flow.send(whatsApp({ contacts, messages: ['b', 'c'].map(message), statuses }));
			const bodies = (await itemsRun(site, flow)).map(({ body }) => body);
			expect(bodies).toContainEqual(
				whatsApp({ contacts: [contacts[1]], messages: [message('c')] }),
			);
		}),
	);

	it.concurrent(
		'Twilio gets TwiML, and may send JSON or a GET',
		withSender({ sender: 'twilio' }, 2, async (flow) => {
			const body = '{"status":"sent"}';
			const [json, get] = [`?bodySHA256=${hash('sha256', body)}`, '?CallSid=1'].map(
				(query) => flow.url() + query,
			);
			const headersFor = (url: string) => ({ 'x-twilio-signature': twilioSignature(url, {}) });
			const answer = await request(json, body, headersFor(json));
			expect([answer.text, answer.headers.get('content-type')]).toEqual([
				'<Response/>',
				expect.stringMatching(/^text\/xml/),
			]);
			expect((await request(get, undefined, headersFor(get), 'GET')).status).toBe(200);
			const forged = [
				await request(json, '{}', headersFor(json)),
				await request(get, body, headersFor(get)),
			];
			expect(statusesOf(forged)).toEqual([401]);
		}),
	);

	it.concurrent(
		'a Slack command gets an empty answer, and an interaction without an ID runs once',
		withSender({ sender: 'slack' }, 2, async (flow) => {
			expect(await deliver(flow, 'command=%2Fdeploy&trigger_id=1', FORM)).toMatchObject({
				status: 200,
				text: '',
			});
			const closed = `payload=${encodeURIComponent(textOf({ type: 'view_closed', user: { id: 'U1' } }))}`;
			expect(
				statusesOf([await deliver(flow, closed, FORM), await deliver(flow, closed, FORM)]),
			).toEqual([200]);
		}),
	);

	it.concurrent(
		'Microsoft Graph gets its token back, and its batches run once and without the secret',
		withSender({ sender: 'microsoftGraph' }, 4, async (flow, site) => {
			const handshake = await request(`${flow.url()}?validationToken=a%3A+b`, '', {
				'content-type': 'text/plain',
			});
			expect([handshake.status, handshake.text]).toEqual([200, 'a: b']);
			const send = async (...value: object[]) =>
				(
					await request(
						flow.url(),
						textOf({
							value: value.map((each) => ({ clientState: SECRET, changeType: 'updated', ...each })),
						}),
					)
				).status;
			const mail = (etag: string) => ({ resource: 'mail', resourceData: { '@odata.etag': etag } });
			const drive = { resource: 'drive' };
			expect([await send(mail('1'), drive), await send(mail('1'), mail('2'), drive)]).toEqual([
				202, 202,
			]);
			expect([await send(), await send(mail('3'), { clientState: 'theirs' })]).toEqual([401, 401]);
			expect(textOf(await itemsRun(site, flow))).not.toContain(SECRET);
		}),
	);

	it.concurrent(
		'Mollie has every request run',
		withSender({ sender: 'mollie' }, 2, async (flow) => {
			const send = () => request(flow.url(), 'id=tr_1', FORM);
			expect(statusesOf([await send(), await send()])).toEqual([200]);
		}),
	);

	const keys = generateKeyPairSync('ec', { namedCurve: 'P-256' });
	const publicKey = keys.publicKey.export({ type: 'spki', format: 'der' }).toString('base64');

	it.concurrent(
		'SendGrid signs with a private key, and each event of its lists runs once',
		withSender(
			{ sender: 'sendgrid' },
			3,
			async (flow) => {
				const time = String(Math.floor(Date.now() / 1000));
				const list = (...ids: string[]) =>
					`${textOf(ids.map((sg_event_id) => ({ sg_event_id })))}\r\n`;
				const send = async (body: string, signedBody = body) => {
					const signature = createSign('sha256')
						.update(time + signedBody)
						.sign(keys.privateKey, 'base64');
					const theirs = new EventWebhook();
					const { status } = await request(flow.url(), body, {
						'x-twilio-email-event-webhook-signature': signature,
						'x-twilio-email-event-webhook-timestamp': time,
					});
					return [
						status,
						theirs.verifySignature(
							theirs.convertPublicKeyToECDSA(publicKey),
							body,
							signature,
							time,
						),
					];
				};
				expect(await send(list('a', 'b'))).toEqual([200, true]);
				expect(await send(list('b', 'c'))).toEqual([200, true]);
				expect(await send(list('d'), list('a'))).toEqual([401, false]);
			},
			{ secret: publicKey },
		),
	);

	it.concurrent(
		'LINE tries the address out with an empty list',
		withSender({ sender: 'line' }, 0, async (flow) => {
			expect((await flow.send({ destination: 'U1', events: [] })).status).toBe(200);
		}),
	);

	it.concurrent(
		"WooCommerce's action runs each time, though its body is the same",
		withSender({ sender: 'woocommerce' }, 2, async (flow) => {
			const headers = { 'x-wc-webhook-topic': 'action.woocommerce_add_to_cart' };
			for (let time = 0; time < 2; time++)
				await flow.send({ action: 'woocommerce_add_to_cart', arg: 7 }, { headers });
		}),
	);

	it.concurrent(
		"WhatsApp's message runs after the placeholder that had its ID",
		withSender({ sender: 'whatsapp' }, 2, async (flow) => {
			for (const type of ['unsupported', 'text', 'unsupported', 'text'])
				await flow.send(whatsApp({ messages: [{ ...message('a'), type }] }));
		}),
	);

	it.concurrent.each([
		[
			'stripe',
			'v2.core.account[requirements].updated',
			{ id: 'evt_1', type: 'v2.core.account[requirements].updated' },
			{},
		],
		[
			'shopify',
			'Product.update',
			{ id: 1 },
			{ 'shopify-topic': 'Product', 'shopify-action': 'update' },
		],
		[
			'shopify',
			'products/update',
			{ id: 1 },
			{ 'shopify-topic': 'Product', 'shopify-action': 'update' },
		],
		[
			'hubspot',
			'contact.creation',
			[{ eventId: 1, subscriptionType: 'object.creation', objectTypeId: '0-1' }],
			{},
		],
	])('%s has an event run whose type is wanted as %s', (sender, eventTypes, body, headers) =>
		onSite('redis', async (site) => {
			const flow = await site.deploy(intake({ sender }, { eventTypes }));
			await flow.send(body, { headers });
			expect(await itemsRun(site, flow)).toHaveLength(1);
		})(),
	);

	it.concurrent(
		'another sender may sign with SHA-512 in base64, after a prefix',
		withSender(
			{
				sender: 'other',
				header: ' X-Proof: ',
				algorithm: 'sha512',
				encoding: 'base64',
				prefix: 'HMAC ',
				httpMethod: 'PUT',
			},
			1,
			async (flow, site) => {
				const proof = `HMAC ${createHmac('sha512', SECRET).update('{}').digest('base64')}`;
				expect((await request(flow.url(), '{}', { 'x-proof': proof }, 'PUT')).status).toBe(200);
				expect((await itemsRun(site, flow))[0].headers).not.toHaveProperty('x-proof');
			},
		),
	);

	it.concurrent(
		'another sender may go unchecked, and requests that differ only in their query are two events',
		withSender({ sender: 'other', check: 'none' }, 2, async (flow) => {
			for (const query of ['a', 'b', 'a'])
				expect((await request(`${flow.url()}?id=${query}`, '')).status).toBe(200);
		}),
	);
});
