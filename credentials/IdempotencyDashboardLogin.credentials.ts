import type { Icon, ICredentialType, INodeProperties } from 'n8n-workflow';

import { passwordField } from './fields';

export class IdempotencyDashboardLogin implements ICredentialType {
	name = 'idempotencyDashboardLogin';

	displayName = 'Idempotency Dashboard Login';

	icon: Icon = { light: 'file:../icons/guard.svg', dark: 'file:../icons/guard.dark.svg' };

	documentationUrl = 'https://www.npmjs.com/package/n8n-nodes-idempotency-guard';

	properties: INodeProperties[] = [
		{ displayName: 'User', name: 'user', type: 'string', default: '', required: true },
		{
			...passwordField,
			required: true,
			description:
				'Make one up, of at least 12 characters. Whoever has it can read and delete jobs.',
		},
		{
			displayName: 'Metrics Token',
			name: 'metricsToken',
			type: 'string',
			typeOptions: { password: true },
			default: '',
			description:
				'Optional, of at least 12 characters. Prometheus can send it as a bearer token, and needs no password then.',
		},
	];
}
