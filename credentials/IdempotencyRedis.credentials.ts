import type { Icon, ICredentialType, INodeProperties } from 'n8n-workflow';

import {
	firstFields,
	hostField,
	installationField,
	passwordField,
	storePasswordField,
	tlsFields,
	unlessConnectionString,
} from './fields';

const sentinelFields: INodeProperties[] = [
	{
		displayName: 'Primary Name',
		name: 'primaryName',
		type: 'string',
		default: 'mymaster',
		description: 'The name under which the Sentinels monitor the primary',
	},
	{ displayName: 'Sentinel User', name: 'sentinelUser', type: 'string', default: '' },
	{ ...passwordField, displayName: 'Sentinel Password', name: 'sentinelPassword' },
];

export class IdempotencyRedis implements ICredentialType {
	name = 'idempotencyRedis';

	displayName = 'Idempotency Redis';

	icon: Icon = { light: 'file:../icons/guard.svg', dark: 'file:../icons/guard.dark.svg' };

	documentationUrl = 'https://www.npmjs.com/package/n8n-nodes-idempotency-guard';

	properties: INodeProperties[] = [
		...firstFields(
			'Redis must be set never to lose data, with <b>appendonly yes</b> and <b>maxmemory-policy noeviction</b>. If in doubt, use Postgres.',
			'redis://user:password@host:6379',
		),
		{
			displayName: 'Topology',
			name: 'topology',
			type: 'options',
			options: [
				{ name: 'Single Server', value: 'single' },
				{
					name: 'Sentinel',
					value: 'sentinel',
					description: 'Host and Port are those of a Sentinel',
				},
				{ name: 'Cluster', value: 'cluster', description: 'Host and Port are those of any node' },
			],
			default: 'single',
		},
		...unlessConnectionString(hostField, {
			displayName: 'Port',
			name: 'port',
			type: 'number',
			default: 6379,
		}),
		{
			displayName: 'Other Hosts',
			name: 'otherHosts',
			type: 'string',
			default: '',
			placeholder: 'e.g. redis-2:6379, redis-3:6379',
			description: 'More Sentinels or nodes, to ask when the first is down',
			displayOptions: { show: { topology: ['sentinel', 'cluster'] } },
		},
		...sentinelFields.map((field) => ({
			...field,
			displayOptions: { show: { topology: ['sentinel'] } },
		})),
		...unlessConnectionString(
			{
				displayName: 'Database',
				name: 'database',
				type: 'number',
				default: 0,
				displayOptions: { hide: { topology: ['cluster'] } },
			},
			{
				displayName: 'User',
				name: 'user',
				type: 'string',
				default: '',
				description: 'Leave empty if the server asks only for a password',
			},
		),
		storePasswordField,
		{
			displayName: 'Key Prefix',
			name: 'prefix',
			type: 'string',
			default: 'idempotency',
			description: 'What the name of every Redis key starts with',
		},
		...tlsFields,
		installationField,
	];
}
