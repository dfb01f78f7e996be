import type { Icon, ICredentialType, INodeProperties } from 'n8n-workflow';

import {
	firstFields,
	hostField,
	installationField,
	storePasswordField,
	tlsFields,
	unlessConnectionString,
} from './fields';

export class IdempotencyPostgres implements ICredentialType {
	name = 'idempotencyPostgres';

	displayName = 'Idempotency Postgres';

	icon: Icon = { light: 'file:../icons/guard.svg', dark: 'file:../icons/guard.dark.svg' };

	documentationUrl = 'https://www.npmjs.com/package/n8n-nodes-idempotency-guard';

	properties: INodeProperties[] = [
		...firstFields(
			'Any Postgres will do, also the one that n8n itself uses. The tables are made for you, apart from all others.',
			'postgresql://user:password@host:5432/database',
		),
		...unlessConnectionString(
			hostField,
			{ displayName: 'Port', name: 'port', type: 'number', default: 5432 },
			{
				displayName: 'Database',
				name: 'database',
				type: 'string',
				default: 'postgres',
				required: true,
			},
			{ displayName: 'User', name: 'user', type: 'string', default: 'postgres', required: true },
		),
		storePasswordField,
		{
			displayName: 'Schema',
			name: 'schema',
			type: 'string',
			default: 'idempotency',
			description: 'Where the tables are kept. It is created on first use if it does not exist.',
		},
		...tlsFields,
		installationField,
	];
}
