import { once } from 'node:events';
import { isIP } from 'node:net';

import { Cluster, Redis, type RedisOptions } from 'ioredis';

import { CALL_LIMIT_MS, CONNECT_LIMIT_MS } from '../driver';
import { noPrimary } from './faults';
import type { RedisSettings } from './settings';

export type Client = Redis | Cluster;

function createClient(settings: RedisSettings, scripts: RedisOptions['scripts']): Client {
	const { host, port, user, password, topology } = settings;
	const tls = settings.tls && { ...settings.tls, servername: isIP(host) ? undefined : host };
	const toEachServer = {
		username: user || undefined,
		password: password || undefined,
		tls,
		protocol: 2,
		connectionName: 'n8n-idempotency-guard',
		connectTimeout: CONNECT_LIMIT_MS,
		commandTimeout: CALL_LIMIT_MS,
	} as const;
	// The Connection above this driver retries; a command queued here could be sent much later.
	const never = (): null => null;
	const common = { scripts, enableOfflineQueue: false, enableReadyCheck: false, lazyConnect: true };
	const direct = { ...common, ...toEachServer, retryStrategy: never };

	switch (topology.kind) {
		case 'single':
			return new Redis({ ...direct, host, port });
		case 'cluster':
			return new Cluster([{ host, port }, ...topology.others], {
				...common,
				redisOptions: toEachServer,
				clusterRetryStrategy: never,
				slotsRefreshTimeout: CONNECT_LIMIT_MS,
				// Skips the DNS lookup, because certificates are checked against host names.
				dnsLookup: (name, found) => found(null, name),
			});
		case 'sentinel':
			return new Redis({
				...direct,
				// The primary has a name of its own, which Sentinel gives.
				tls: settings.tls,
				sentinels: [{ host, port }, ...topology.others],
				name: topology.name,
				sentinelUsername: topology.user,
				sentinelPassword: topology.password,
				sentinelTLS: settings.tls,
				enableTLSForSentinelMode: true,
				sentinelCommandTimeout: CONNECT_LIMIT_MS,
				sentinelRetryStrategy: never,
				// Disconnects from the old primary at a failover, because writes to it would be lost.
				failoverDetector: true,
			});
	}
}

/** Connects once. A client that has lost its connection stays closed. */
export async function connect(
	settings: RedisSettings,
	scripts?: RedisOptions['scripts'],
): Promise<Client> {
	// Without a listener, ioredis prints errors. A call under way is rejected anyway.
	const client: Client = createClient(settings, scripts);
	let fromSentinel: Error | undefined;
	client.on('error', () => undefined);
	client.on('sentinelError', (error: Error) => (fromSentinel = error));
	client.on('connect', () => (fromSentinel = undefined));
	try {
		// `connect` rejects with "Connection is closed"; the cause comes first, as an event.
		await Promise.all([once(client, 'ready'), client.connect()]);
		return client;
	} catch (error) {
		client.disconnect();
		if (fromSentinel) throw noPrimary(fromSentinel, settings);
		throw (error as { lastNodeError?: Error }).lastNodeError ?? error;
	}
}

/** The servers that hold the data. */
export function primariesOf(client: Client): Redis[] {
	return client instanceof Cluster ? client.nodes('master') : [client];
}
