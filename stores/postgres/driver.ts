import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

import { Client, escapeIdentifier, Pool, type ClientConfig } from 'pg';

import type { Listening } from '../announcements';
import { CALL_LIMIT_MS, CONNECT_LIMIT_MS, type Driver, type Endpoint } from '../driver';
import { needsPassword, serverName } from '../faults';
import { postgresFault } from './faults';
import { migrate } from './migrate';

export interface PostgresSettings extends Endpoint {
	database: string;
	schema: string;
}

const POOL_SIZE = 4;
const POOLED_POLL_MS = 1000;

function clientConfig(settings: PostgresSettings): ClientConfig {
	return {
		host: settings.host,
		port: settings.port,
		database: settings.database,
		user: settings.user,
		// As a function, so that an empty password does not fall back to the host's PGPASSWORD.
		password: () => {
			if (settings.password === '') throw needsPassword(serverName('Postgres', settings));
			return settings.password;
		},
		ssl: settings.tls ?? false,
		application_name: 'n8n-idempotency-guard',
		connectionTimeoutMillis: CONNECT_LIMIT_MS,
		query_timeout: CALL_LIMIT_MS,
		keepAlive: true,
		keepAliveInitialDelayMillis: 30_000,
	};
}

export async function openPostgres(settings: PostgresSettings): Promise<Driver> {
	const pool = new Pool({
		...clientConfig(settings),
		max: POOL_SIZE,
		idleTimeoutMillis: 30_000,
		allowExitOnIdle: true,
	});
	// Unheard, a dropped connection would end the process. A call under way gets the error anyway.
	pool.on('error', () => undefined);
	pool.on('connect', (client) => client.on('error', () => undefined));

	try {
		await migrate(pool, settings);
	} catch (error) {
		await pool.end();
		throw postgresFault(error as Error, settings);
	}

	const schema = escapeIdentifier(settings.schema);
	return {
		warnings: [],
		// One unnamed statement with no session state, so a transaction pooler can carry it.
		async run(step, scope, request) {
			try {
				const { rows } = await pool.query<{ reply: unknown }>(
					`SELECT ${schema}.idempotency_${step}($1, $2) AS reply`,
					[scope, JSON.stringify(request)],
				);
				return rows[0].reply;
			} catch (error) {
				throw postgresFault(error as Error, settings);
			}
		},
		close: async () => await pool.end(),
	};
}

/** A pooler makes up a process ID for its clients, since they meet many processes. */
async function isPooled(client: Client): Promise<boolean> {
	const { rows } = await client.query<{ pid: number }>('SELECT pg_backend_pid() AS pid');
	return rows[0].pid !== (client as Client & { processID: number }).processID;
}

export async function listenToPostgres(
	settings: PostgresSettings,
	{ onQueue, onReady, signal }: Listening,
): Promise<void> {
	const client = new Client(clientConfig(settings));
	client.on('error', () => undefined).on('notification', ({ payload = '' }) => onQueue(payload));
	try {
		await client.connect();
		if (!(await isPooled(client))) {
			await client.query(`LISTEN ${escapeIdentifier(settings.schema)}`);
			onReady();
			await once(client, 'end', { signal });
			return;
		}
	} finally {
		await client.end();
	}
	// There, LISTEN would stay on a shared connection, and our announcements go to strangers.
	for (;;) {
		onReady();
		await sleep(POOLED_POLL_MS, undefined, { signal });
	}
}
