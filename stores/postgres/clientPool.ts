import { DatabaseError, Pool, type PoolClient, type QueryResultRow } from 'pg';

import { clientConfig, type PostgresSettings } from './settings';

// Connection trouble, a server that is shutting down, and a primary that has become a replica.
const ENDS_CONNECTION = /^(08|57P|25006)/;

/** A bounded set of connections. Unlike `Pool.query`, it keeps a connection after an ordinary error. */
export class ClientPool {
	private readonly pool: Pool;
	/** The connections that were opened since the last one failed. */
	private trusted = new WeakSet<PoolClient>();

	constructor(settings: PostgresSettings, size: number) {
		this.pool = new Pool({
			...clientConfig(settings),
			max: size,
			idleTimeoutMillis: 30_000,
			allowExitOnIdle: true,
		});
		// An error event with no listener would end the process. A call under way gets the error anyway.
		this.pool.on('error', () => undefined);
		this.pool.on('connect', (client) => this.trusted.add(client.on('error', () => undefined)));
	}

	async query<Row extends QueryResultRow>(text: string, values: unknown[]): Promise<Row[]> {
		const client = await this.checkOut();
		try {
			const { rows } = await client.query<Row>(text, values);
			client.release();
			return rows;
		} catch (error) {
			const isBroken = !(error instanceof DatabaseError) || ENDS_CONNECTION.test(error.code ?? '');
			// Idle connections are replaced too, since each may be dead and would cost a caller a timeout.
			if (isBroken && this.trusted.has(client)) this.trusted = new WeakSet();
			client.release(isBroken);
			throw error;
		}
	}

	async close(): Promise<void> {
		await this.pool.end();
	}

	private async checkOut(): Promise<PoolClient> {
		for (;;) {
			const client = await this.pool.connect();
			if (this.trusted.has(client)) return client;
			client.release(true);
		}
	}
}
