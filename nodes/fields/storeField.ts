import { CREDENTIAL_TYPES } from '../../core/credentialTypes';
import type { INodeCredentialDescription, INodeProperties } from 'n8n-workflow';

export const storeField: INodeProperties = {
	displayName: 'Store',
	name: 'store',
	type: 'options',
	noDataExpression: true,
	options: [
		{ name: 'Postgres', value: 'postgres' },
		{ name: 'Redis', value: 'redis' },
	],
	default: 'postgres',
	description: 'The database of yours in which the node remembers events and keeps jobs',
};

export const storeCredentials: INodeCredentialDescription[] = [
	{
		name: CREDENTIAL_TYPES.postgres,
		required: true,
		testedBy: 'testIdempotencyPostgres',
		displayOptions: { show: { store: ['postgres'] } },
	},
	{
		name: CREDENTIAL_TYPES.redis,
		required: true,
		testedBy: 'testIdempotencyRedis',
		displayOptions: { show: { store: ['redis'] } },
	},
];
