import { once } from 'node:events';

import type { Listening } from '../announcements';
import type { Driver } from '../driver';
import { newerFormat, serverName } from '../faults';
import { readSources } from '../sources';
import { connect, primariesOf, type Client, type RedisSettings } from './client';
import { durabilityWarnings, infoOf } from './durability';
import { partOfCluster, redisFault } from './faults';

type Steps = Record<string, (base: string, twin: string, request: string) => Promise<string>>;

export const FORMAT = 2;
/** Releases back to this format keep working on the keys, so it is what the store is marked with. */
const OLDEST_COMPATIBLE = 1;

const sources = readSources(__dirname, 'lua');
const scripts = Object.fromEntries(
	sources
		.filter(({ isStep }) => isStep)
		.map((step) => {
			const shared = sources.filter(
				({ isStep, family }) => !isStep && ['', step.family].includes(family),
			);
			const lua = [...shared, step].map(({ text }) => text).join('\n');
			return [`step_${step.name}`, { numberOfKeys: 2, lua }];
		}),
);

export async function openRedis(settings: RedisSettings): Promise<Driver> {
	let client: Client | undefined;
	try {
		client = await connect(settings, scripts);
		// Not as an option, because ioredis carries on in database 0 if selecting fails.
		if (settings.database !== 0) await client.select(settings.database);
		const infos = await Promise.all(primariesOf(client).map(infoOf));
		// It would serve only the scopes that happen to be its own.
		if (settings.topology.kind !== 'cluster' && /^cluster_enabled:1/m.test(infos[0]))
			throw partOfCluster(serverName('Redis', settings));
		await checkFormat(client, settings);
		return { warnings: durabilityWarnings(infos), ...stepsOf(client, settings) };
	} catch (error) {
		client?.disconnect();
		throw redisFault(error as Error, settings);
	}
}

function stepsOf(client: Client, settings: RedisSettings): Omit<Driver, 'warnings'> {
	return {
		async run(step, scope, request) {
			const base = `${settings.prefix}:{${scope}}:`;
			try {
				// While a cluster moves a slot, a script would see only some of its keys. Naming two that do
				// not exist makes the cluster answer TRYAGAIN until the move is over.
				const reply = await (client as unknown as Steps)[`step_${step}`](
					base,
					`${base}-`,
					JSON.stringify(request),
				);
				return JSON.parse(reply) as unknown;
			} catch (error) {
				throw redisFault(error as Error, settings);
			}
		},
		close: () => Promise.resolve(client.disconnect()),
	};
}

async function checkFormat(client: Client, settings: RedisSettings): Promise<void> {
	const key = `${settings.prefix}:format`;
	const found = await client.get(key);
	if (found === null) await client.set(key, OLDEST_COMPATIBLE, 'NX');
	if (Number(found) > FORMAT)
		throw newerFormat(serverName('Redis', settings), Number(found), FORMAT);
}

export async function listenToRedis(
	settings: RedisSettings,
	{ onQueue, onReady, signal }: Listening,
): Promise<void> {
	const client = await connect(settings);
	try {
		client.on('message', (_channel: string, queue: string) => onQueue(queue));
		await client.subscribe(`${settings.prefix}:queues`);
		onReady();
		await once(client, 'end', { signal });
	} finally {
		client.disconnect();
	}
}
