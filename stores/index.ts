import { digestOf } from '../core/ids';
import { Announcements } from './announcements';
import { Catalog } from './catalog';
import { RemoteClaimStore } from './claimStore';
import { Connection } from './connection';
import { Consumers } from './consumers';
import { RemoteJobStore } from './jobStore';
import { listenToPostgres, openPostgres, type PostgresSettings } from './postgres/driver';
import type { RedisSettings } from './redis/client';
import { listenToRedis, openRedis } from './redis/driver';

export type { Address, Topology } from './redis/client';

export type StoreSettings =
	({ store: 'postgres' } & PostgresSettings) | ({ store: 'redis' } & RedisSettings);

/** All that is kept behind one credential. Nothing connects until it is used. */
export interface Store {
	connection: Connection;
	claims: RemoteClaimStore;
	jobs: RemoteJobStore;
	scopes: Catalog;
	queues: Catalog;
	consumers: Consumers;
	announcements: Announcements;
}

/** A store whose connection the caller closes. */
export function createStore(settings: StoreSettings, idleMs?: number): Store {
	const isPostgres = settings.store === 'postgres';
	const connection = new Connection(
		async () => await (isPostgres ? openPostgres(settings) : openRedis(settings)),
		idleMs,
	);
	const claims = new RemoteClaimStore(connection);
	return {
		connection,
		claims,
		jobs: new RemoteJobStore(connection),
		scopes: new Catalog(connection, 'claims'),
		queues: new Catalog(connection, 'jobs'),
		consumers: new Consumers(connection, async () => await claims.now()),
		announcements: new Announcements(
			async (listening) =>
				await (isPostgres
					? listenToPostgres(settings, listening)
					: listenToRedis(settings, listening)),
		),
	};
}

const shared = new Map<string, Store>();

/** This process's one store for these settings. Its connection closes itself when idle. */
export function sharedStore(settings: StoreSettings): Store {
	const name = digestOf(JSON.stringify(settings));
	const store = shared.get(name) ?? createStore(settings);
	shared.set(name, store);
	return store;
}
