import type { INode, INodeCredentialDescription, INodeProperties } from 'n8n-workflow';

import { sharedConnection } from '../../stores';
import type { Connection } from '../../stores/connection';
import { CREDENTIAL_TYPES, toStoreSettings, type StoreName } from './credentials';
import type { NodeRun } from './nodeRun';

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
	description: 'Where keys are kept',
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

/** Equal for nodes that use the same store through the same credential. Holds nothing secret. */
export function storeIdOf(node: INode): string {
	const type = CREDENTIAL_TYPES[node.parameters.store as StoreName];
	return `${type} ${node.credentials?.[type]?.id}`;
}

/** Connects to the node's store, so that a wrong credential shows before any step is sent. */
export async function openConnection(run: NodeRun): Promise<Connection> {
	const store = run.settings.choice('store', ['postgres', 'redis'], 'postgres');
	const data = await run.context.getCredentials(CREDENTIAL_TYPES[store]);
	const connection = sharedConnection(toStoreSettings(store, data));
	const warnings = await connection.ready();
	if (run.engine.isEditorRun) for (const { message } of warnings) run.warn(message);
	return connection;
}
