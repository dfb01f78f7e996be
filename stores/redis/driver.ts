import { once } from 'node:events';

import type { Driver, ScopedRequest, Warning } from '../driver';
import { newerFormat, serverName } from '../faults';
import type { Listening } from '../notifications';
import { readSources } from '../sources';
import { connect, primariesOf, type Client } from './client';
import { durabilityWarnings, infoOf } from './durability';
import { breaksConnection, codeOf, declaredKeysOnly, partOfCluster, redisFault } from './faults';
import type { RedisSettings } from './settings';

type Scripts = Record<string, (base: string, twin: string, request: string) => Promise<string>>;

export const FORMAT = 6;
/** Never lowers the mark. The DEL lets it write although Redis is full. */
const MARK = `if tonumber(redis.call('GET', KEYS[1]) or 0) < tonumber(ARGV[1]) then
  redis.call('DEL', KEYS[1])
  redis.call('SET', KEYS[1], ARGV[1])
end`;

const sources = readSources(__dirname, 'lua');
export const scripts = Object.fromEntries(
	sources
		.filter(({ isOperation }) => isOperation)
		.map((operation) => {
			const shared = sources.filter(
				({ isOperation, family }) => !isOperation && ['', operation.family].includes(family),
			);
			const lua = [...shared, operation].map(({ text }) => text).join('\n');
			return [`run_${operation.name}`, { numberOfKeys: 2, lua }];
		}),
);

export async function openRedis(settings: RedisSettings): Promise<Driver> {
	let client: Client | undefined;
	try {
		client = await connect(settings, scripts);
		// Not as an option, because ioredis carries on in database 0 if selecting fails.
		if (settings.database !== 0) await client.select(settings.database);
		const primaries = primariesOf(client);
		const infos = await Promise.all(primaries.map(infoOf));
		// One node of a cluster would serve only the scopes in its own slots.
		if (settings.topology.kind !== 'cluster' && /^cluster_enabled:1/m.test(infos[0]))
			throw partOfCluster(serverName('Redis', settings));
		// An idle connection must not keep the process alive. A call under way does, by its time limit.
		for (const { stream } of primaries) stream.unref();
		await checkFormat(client, settings);
		return driverFor(client, settings, durabilityWarnings(infos));
	} catch (error) {
		client?.disconnect();
		throw redisFault(error as Error, settings);
	}
}

function driverFor(client: Client, settings: RedisSettings, warnings: Warning[]): Driver {
	const withScripts = client as unknown as Scripts;
	const baseOf = (scope: string): string => `${settings.prefix}:{${scope}}:`;
	function runOne(name: string, { scope, request }: ScopedRequest): Promise<string> {
		const base = baseOf(scope);
		// While a cluster moves a slot, a script would see only some of its keys. Naming two that do not
		// exist makes the cluster answer TRYAGAIN until the move is over.
		return withScripts[`run_${name}`](base, `${base}-`, JSON.stringify(request));
	}
	const driver = {
		warnings,
		isBroken: false,
		async run(name: string, requests: ScopedRequest[]): Promise<unknown[]> {
			try {
				const replies = await Promise.all(requests.map((each) => runOne(name, each)));
				return replies.map((reply) => JSON.parse(reply) as unknown);
			} catch (error) {
				driver.isBroken ||= breaksConnection(error as Error);
				if (
					codeOf(error as Error) === 'ERR' &&
					(await refusesUndeclaredKeys(client, baseOf(requests[0].scope)))
				)
					throw declaredKeysOnly(serverName('Redis', settings));
				throw redisFault(error as Error, settings);
			}
		},
		close: () => Promise.resolve(client.disconnect()),
	};
	return driver;
}

/** Tries it out on two keys that never exist, because each such server words its refusal differently. */
async function refusesUndeclaredKeys(client: Client, base: string): Promise<boolean> {
	const [declared, undeclared] = await Promise.allSettled([
		client.eval("return redis.call('DEL', KEYS[1])", 1, base),
		client.eval("return redis.call('DEL', KEYS[1] .. '?')", 1, base),
	]);
	return (
		declared.status === 'fulfilled' &&
		undeclared.status === 'rejected' &&
		codeOf(undeclared.reason as Error) === 'ERR'
	);
}

async function checkFormat(client: Client, settings: RedisSettings): Promise<void> {
	const key = `${settings.prefix}:format`;
	const found = Number(await client.get(key));
	if (found > FORMAT) throw newerFormat(serverName('Redis', settings), found, FORMAT);
	// Earlier releases refuse the store from now on.
	if (found < FORMAT) await client.eval(MARK, 1, key, FORMAT);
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
