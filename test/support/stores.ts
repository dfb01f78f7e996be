import { randomUUID } from 'node:crypto';

import { Redis } from 'ioredis';
import { Client } from 'pg';

import { ticketsOf } from '../../core/claims/claimKeys';
import type { ClaimRequest, ClaimStore } from '../../core/claims/store';
import { digestOf, randomToken } from '../../core/ids';
import { credentialTest } from '../../nodes/fields/credentialTests';
import { toStoreSettings } from '../../stores/credentials';
import { createStore, type Store } from '../../stores';
import { startPgBouncer } from './pgbouncer';
import { cleanUp } from './process';
import { Proxy } from './proxy';
import {
	HOST,
	PASSWORD,
	startServer,
	type Server,
	type ServerOptions,
	type StoreName,
} from './servers';

export const HOLDER = { executionId: '1', workflowId: 'w' };

/** A request by a caller of its own. Its lease outlasts any test unless told otherwise. */
export function claimOf(texts: string[], changes: Partial<ClaimRequest> = {}): ClaimRequest {
	return {
		keys: texts.map((text) => ({ digest: digestOf(text), text })),
		token: randomToken(),
		lease: randomToken(),
		leaseMs: 600_000,
		holder: HOLDER,
		takeOver: [],
		keepMs: 600_000,
		extendOnSight: true,
		countDuplicates: true,
		ephemeral: false,
		...changes,
	};
}

/** Claims keys and completes them. */
export async function storeDone(
	store: ClaimStore,
	scope: string,
	request: ClaimRequest,
): Promise<void> {
	await store.claim(scope, request);
	await store.complete(scope, { tickets: ticketsOf(request), holder: request.holder });
}

export const names = (count: number, prefix = 'k') =>
	Array.from({ length: count }, (_, index) => `${prefix}${index}`);

export const newNamespace = () => {
	const name = `t_${randomUUID().slice(0, 8)}`;
	return { schema: name, prefix: name };
};

type Address = Pick<Server, 'port' | 'credential'>;
type RedisArgument = string | number | Buffer;

export async function sqlAt(
	{ credential }: Address,
	text: string,
	values?: unknown[],
): Promise<any[]> {
	const client = new Client(credential);
	await client.connect();
	return (await client.query(text, values).finally(() => client.end())).rows;
}

async function redisAt({ port }: Address, command: string, ...args: RedisArgument[]) {
	const client = new Redis({ host: HOST, port, password: PASSWORD });
	return await client.call(command, ...args).finally(() => client.disconnect());
}

/** Runs a real server for the surrounding `describe`, and closes what each test opened. */
export function useServer(
	store: StoreName,
	options: () => ServerOptions | Promise<ServerOptions> = () => ({}),
) {
	const opened: Array<{ close(): unknown }> = [];
	let pooler: Server | undefined;
	const kit = {
		server: undefined as unknown as Server,
		/** Connects as a user would who typed these changes into the credential. */
		open(changes = {}, idleMs?: number): Store {
			const created = createStore(
				toStoreSettings(store, { ...(pooler ?? kit.server).credential, ...changes }),
				idleMs,
			);
			opened.push(created);
			return created;
		},
		claims: (changes = {}) => kit.open(changes).claims,
		async proxy(): Promise<Proxy> {
			const proxy = await Proxy.start((pooler ?? kit.server).port);
			opened.push(proxy);
			return proxy;
		},
		sql: (text: string, values?: unknown[]): Promise<any[]> => sqlAt(kit.server, text, values),
		redis: (command: string, ...args: RedisArgument[]): Promise<any> =>
			redisAt(kit.server, command, ...args),
	};
	beforeAll(async () => {
		kit.server = await startServer(store, await options());
		if (process.env.TEST_PGBOUNCER && store === 'postgres')
			pooler = await startPgBouncer(kit.server);
	}, 600_000);
	afterEach(() => Promise.all(opened.splice(0).map((each) => each.close())));
	afterAll(cleanUp);
	return kit;
}

/** Gives each key that has a prefix, with its type, its time to live and its content. */
export const READ_REDIS_KEYS = `
	local reads = { string = { 'GET' }, hash = { 'HGETALL' }, set = { 'SMEMBERS' }, list = { 'LRANGE', 0, -1 }, zset = { 'ZRANGE', 0, -1, 'WITHSCORES' } }
	local all = {}
	for at, key in ipairs(redis.call('KEYS', ARGV[1] .. '*')) do
		local kind = redis.call('TYPE', key).ok
		all[at] = { key, kind, redis.call('PTTL', key), redis.call(reads[kind][1], key, unpack(reads[kind], 2)) }
	end
	return all`;

/** All that a server holds, or only under one schema or key prefix, as text. */
export async function contentsOf(
	{ server }: { server: Address & { store: StoreName } },
	namespace = '',
): Promise<string> {
	const parts: unknown[] = [];
	if (server.store === 'postgres') {
		const tables = await sqlAt(
			server,
			"SELECT schemaname || '.' || tablename AS name FROM pg_tables WHERE tablename LIKE 'idempotency%' AND $1::text IN ('', schemaname::text)",
			[namespace],
		);
		for (const { name } of tables) parts.push(await sqlAt(server, `TABLE ${name}`));
		return JSON.stringify(parts);
	}
	const keys = (await redisAt(server, 'EVAL', READ_REDIS_KEYS, 0, namespace)) as unknown[][];
	return JSON.stringify(keys.map(([key, , , content]) => [key, content]));
}

/** Presses the credential's Test button, and returns what it says. */
export function testButton(name: StoreName, kit: ReturnType<typeof useServer>) {
	const test =
		name === 'postgres'
			? credentialTest.testIdempotencyPostgres
			: credentialTest.testIdempotencyRedis;
	return async (changes = {}) => {
		const data = { ...kit.server.credential, ...changes };
		const { status, message } = await test({ id: '', name: '', type: '', data });
		expect(message).not.toContain(PASSWORD);
		return `${status}: ${message}`;
	};
}
