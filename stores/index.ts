import { digestOf } from '../core/ids';
import { Connection } from './connection';
import { openPostgres, type PostgresSettings } from './postgres/driver';
import { openRedis, type RedisSettings } from './redis/driver';

export type StoreSettings =
	({ store: 'postgres' } & PostgresSettings) | ({ store: 'redis' } & RedisSettings);

/** A connection that the caller closes. */
export function connect(settings: StoreSettings, idleMs?: number): Connection {
	return new Connection(
		async () =>
			await (settings.store === 'postgres' ? openPostgres(settings) : openRedis(settings)),
		idleMs,
	);
}

const shared = new Map<string, Connection>();

/** This process's one connection for these settings. It closes itself when idle. */
export function sharedConnection(settings: StoreSettings): Connection {
	const name = digestOf(JSON.stringify(settings));
	const connection = shared.get(name) ?? connect(settings);
	shared.set(name, connection);
	return connection;
}
