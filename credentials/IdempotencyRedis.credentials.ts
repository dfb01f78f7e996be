import type { Icon, ICredentialType, INodeProperties } from 'n8n-workflow';

import { hostField, passwordField, tlsFields } from './fields';

export class IdempotencyRedis implements ICredentialType {
	name = 'idempotencyRedis';

	displayName = 'Idempotency Redis';

	icon: Icon = { light: 'file:../icons/guard.svg', dark: 'file:../icons/guard.dark.svg' };

	documentationUrl = 'https://www.npmjs.com/package/n8n-nodes-idempotency-guard';

	properties: INodeProperties[] = [
		{
			displayName:
				'Redis keeps only what its settings keep, and a lost key lets a duplicate through. Run it with <b>appendonly yes</b> and <b>maxmemory-policy noeviction</b>.',
			name: 'durabilityNotice',
			type: 'notice',
			default: '',
		},
		hostField,
		{ displayName: 'Port', name: 'port', type: 'number', default: 6379 },
		{ displayName: 'Database', name: 'database', type: 'number', default: 0 },
		{
			displayName: 'User',
			name: 'user',
			type: 'string',
			default: '',
			description: 'Leave empty if the server asks only for a password',
		},
		passwordField,
		{
			displayName: 'Key Prefix',
			name: 'prefix',
			type: 'string',
			default: 'idempotency',
			description: 'What the name of every Redis key starts with',
		},
		...tlsFields,
	];
}
