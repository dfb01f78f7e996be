// Signs requests as each sender does. webhookSenders.test.ts checks this against their own packages.

import { createHmac, hash } from 'node:crypto';

export const SECRET = `whsec_${Buffer.from('only on loopback, for tests').toString('base64')}`;

export interface Unsigned {
	url: string;
	body: string | Buffer;
	secret?: string;
	atMs?: number;
	/** For a sender that signs the event's ID. */
	id?: string;
}

/** The headers that hold a request's signature. */
export function signed(
	sender: string,
	{ url, body, secret = SECRET, atMs = Date.now(), id = hash('sha1', body) }: Unsigned,
): Record<string, string> {
	const at = String(Math.floor(atMs / 1000));
	const mac = (before: string, encoding: 'hex' | 'base64', after = '', key: any = secret) =>
		createHmac('sha256', key).update(before).update(body).update(after).digest(encoding);
	const hub = () => ({ 'x-hub-signature-256': `sha256=${mac('', 'hex')}` });
	const signers: Record<string, () => Record<string, string>> = {
		github: hub,
		messenger: hub,
		calcom: () => ({ 'x-cal-signature-256': mac('', 'hex') }),
		calendly: () => ({ 'calendly-webhook-signature': `t=${at},v1=${mac(`${at}.`, 'hex')}` }),
		chatwoot: () => ({
			'x-chatwoot-signature': `sha256=${mac(`${at}.`, 'hex')}`,
			'x-chatwoot-timestamp': at,
		}),
		evolution: () => ({ 'x-evolution-secret': secret }),
		gitlab: () => ({ 'x-gitlab-token': secret }),
		jira: () => ({ 'x-hub-signature': `sha256=${mac('', 'hex')}` }),
		line: () => ({ 'x-line-signature': mac('', 'base64') }),
		tally: () => ({ 'tally-signature': mac('', 'base64') }),
		zendesk() {
			const time = new Date(atMs).toISOString().replace(/\.\d+/, '');
			return {
				'x-zendesk-webhook-signature': mac(time, 'base64'),
				'x-zendesk-webhook-signature-timestamp': time,
			};
		},
		whatsapp: hub,
		hubspot: () => ({
			'x-hubspot-signature-v3': mac(`POST${url}`, 'base64', String(atMs)),
			'x-hubspot-request-timestamp': String(atMs),
		}),
		linear: () => ({ 'linear-signature': mac('', 'hex') }),
		notion: () => ({ 'x-notion-signature': `sha256=${mac('', 'hex')}` }),
		paddle: () => ({ 'paddle-signature': `ts=${at};h1=${mac(`${at}:`, 'hex')}` }),
		shopify: () => ({ 'x-shopify-hmac-sha256': mac('', 'base64') }),
		slack: () => ({
			'x-slack-signature': `v0=${mac(`v0:${at}:`, 'hex')}`,
			'x-slack-request-timestamp': at,
		}),
		standardWebhooks: () => ({
			'webhook-signature': `v1,${mac(`${id}.${at}.`, 'base64', '', Buffer.from(secret.slice(6), 'base64'))}`,
			'webhook-id': id,
			'webhook-timestamp': at,
		}),
		stripe: () => ({ 'stripe-signature': `t=${at},v1=${mac(`${at}.`, 'hex')}` }),
		telegram: () => ({ 'x-telegram-bot-api-secret-token': secret }),
		twilio: () => ({
			'x-twilio-signature': createHmac('sha1', secret)
				.update(url + [...new URLSearchParams(String(body))].sort().flat().join(''))
				.digest('base64'),
		}),
		typeform: () => ({ 'typeform-signature': `sha256=${mac('', 'base64')}` }),
		woocommerce: () => ({ 'x-wc-webhook-signature': mac('', 'base64') }),
		zoom: () => ({
			'x-zm-signature': `v0=${mac(`v0:${at}:`, 'hex')}`,
			'x-zm-request-timestamp': at,
		}),
		other: () => ({ 'x-signature': mac('', 'hex') }),
	};
	return signers[sender]();
}
