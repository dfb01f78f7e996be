import type { Icon, ICredentialType, INodeProperties } from 'n8n-workflow';

export class IdempotencyWebhookSecret implements ICredentialType {
	name = 'idempotencyWebhookSecret';

	displayName = 'Idempotency Webhook Secret';

	icon: Icon = { light: 'file:../icons/queue.svg', dark: 'file:../icons/queue.dark.svg' };

	documentationUrl = 'https://www.npmjs.com/package/n8n-nodes-idempotency-guard';

	properties: INodeProperties[] = [
		{
			displayName: 'Secret',
			name: 'secret',
			type: 'string',
			typeOptions: { password: true },
			default: '',
			required: true,
			description: 'What the sender signs its webhooks with. It is not an API key.',
		},
		{
			displayName: 'Secret for the Test URL',
			name: 'testSecret',
			type: 'string',
			typeOptions: { password: true },
			default: '',
			description:
				'For a sender such as Stripe, which gives each URL a secret of its own. The Production URL does not accept it.',
		},
		{
			displayName: 'Previous Secret',
			name: 'previousSecret',
			type: 'string',
			typeOptions: { password: true },
			default: '',
			description: 'Also accepted, while you change the secret. Clear it afterwards.',
		},
		{
			displayName: 'Verify Token (Meta Only)',
			name: 'verifyToken',
			type: 'string',
			typeOptions: { password: true },
			default: '',
			description:
				'For WhatsApp, Messenger and Instagram. Make one up, and give Meta the same when you set the callback URL',
		},
	];
}
