import type { Icon, ICredentialType, INodeProperties } from 'n8n-workflow';

import { passwordField } from './fields';

export class IdempotencyWebhookSecret implements ICredentialType {
	name = 'idempotencyWebhookSecret';

	displayName = 'Idempotency Webhook Secret';

	icon: Icon = { light: 'file:../icons/queue.svg', dark: 'file:../icons/queue.dark.svg' };

	documentationUrl = 'https://www.npmjs.com/package/n8n-nodes-idempotency-guard';

	properties: INodeProperties[] = [
		{
			...passwordField,
			displayName: 'Secret',
			name: 'secret',
			required: true,
			description: 'What the sender signs its webhooks with. It is not an API key.',
		},
		{
			...passwordField,
			displayName: 'Previous Secret',
			name: 'previousSecret',
			description: 'Also accepted, while you change the secret. Clear it afterwards.',
		},
		{
			...passwordField,
			displayName: 'Verify Token (WhatsApp Only)',
			name: 'verifyToken',
			description: 'Make one up, and give Meta the same when you set the callback URL',
		},
	];
}
