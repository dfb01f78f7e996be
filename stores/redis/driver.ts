import { once } from 'node:events';
import { isIP } from 'node:net';

import { Redis } from 'ioredis';

import type { Listening } from '../announcements';
import { CALL_LIMIT_MS, CONNECT_LIMIT_MS, type Driver, type Endpoint } from '../driver';
import { newerFormat, serverName } from '../faults';
import { readSources } from '../sources';
import { durabilityWarnings } from './durability';
import { redisFault } from './faults';

export interface RedisSettings extends Endpoint {
	database: number;
	prefix: string;
}

type Steps = Record<string, (base: string, request: string) => Promise<string>>;

const FORMAT = 1;

const sources = readSources(__dirname, 'lua');
const scripts = Object.fromEntries(
	sources
		.filter(({ isStep }) => isStep)
		.map((step) => {
			const shared = sources.filter(
				({ isStep, family }) => !isStep && ['', step.family].includes(family),
			);
			const lua = [...shared, step].map(({ text }) => text).join('\n');
			return [`step_${step.name}`, { numberOfKeys: 1, lua }];
		}),
);

function createClient({ host, port, user, password, tls }: RedisSettings): Redis {
	const client = new Redis({
		host,
		port,
		username: user || undefined,
		password: password || undefined,
		tls: tls && { ...tls, servername: isIP(host) ? undefined : host },
		scripts,
		protocol: 2,
		connectionName: 'n8n-idempotency-guard',
		connectTimeout: CONNECT_LIMIT_MS,
		commandTimeout: CALL_LIMIT_MS,
		// The Connection above this driver retries; a command queued here could be sent much later.
		retryStrategy: () => null,
		enableOfflineQueue: false,
		enableReadyCheck: false,
		lazyConnect: true,
	});
	// Unheard, ioredis prints these. A call under way is rejected anyway.
	return client.on('error', () => undefined);
}

async function connect(client: Redis): Promise<void> {
	// `connect` rejects with "Connection is closed"; the cause comes first, as an event.
	await Promise.all([once(client, 'ready'), client.connect()]);
}

export async function openRedis(settings: RedisSettings): Promise<Driver> {
	const client = createClient(settings);
	try {
		await connect(client);
		// Not as an option, because ioredis carries on in database 0 if selecting fails.
		if (settings.database !== 0) await client.select(settings.database);
		await checkFormat(client, settings);
		return {
			warnings: await durabilityWarnings(client),
			async run(step, scope, request) {
				try {
					const base = `${settings.prefix}:{${scope}}:`;
					const reply = await (client as unknown as Steps)[`step_${step}`](
						base,
						JSON.stringify(request),
					);
					return JSON.parse(reply) as unknown;
				} catch (error) {
					throw redisFault(error as Error, settings);
				}
			},
			close: () => Promise.resolve(client.disconnect()),
		};
	} catch (error) {
		client.disconnect();
		throw redisFault(error as Error, settings);
	}
}

async function checkFormat(client: Redis, settings: RedisSettings): Promise<void> {
	const key = `${settings.prefix}:format`;
	const found = await client.get(key);
	if (found === null) await client.set(key, FORMAT, 'NX');
	if (Number(found) > FORMAT)
		throw newerFormat(serverName('Redis', settings), Number(found), FORMAT);
}

export async function listenToRedis(
	settings: RedisSettings,
	{ onQueue, onReady, signal }: Listening,
): Promise<void> {
	const client = createClient(settings).on('message', (_channel, queue: string) => onQueue(queue));
	try {
		await connect(client);
		await client.subscribe(`${settings.prefix}:queues`);
		onReady();
		await once(client, 'end', { signal });
	} finally {
		client.disconnect();
	}
}
