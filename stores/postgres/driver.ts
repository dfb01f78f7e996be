import { Semaphore, withTimeout, type SemaphoreInterface } from 'async-mutex';
import { escapeIdentifier } from 'pg';

import { CALL_LIMIT_MS, type Driver, type ScopedRequest, type Warning } from '../driver';
import { ClientPool } from './clientPool';
import { durabilityWarnings } from './durability';
import { isSchemaMissing, postgresFault, stayedLocked } from './faults';
import { migrate } from './migrate';
import { Notifier } from './notifications';
import type { PostgresSettings } from './settings';

export type Purpose = 'work' | 'renewals';

const POOL_SIZES = { work: 4, renewals: 1 };
/** Changes to a queue lock its row, so this limit keeps a locked queue from using up the pool. */
const CONNECTIONS_FOR_A_QUEUE = 2;
const CHANGE_A_QUEUE = [
	'enqueue',
	'move_outbox',
	'add_to_inbox',
	'erase_inbox',
	'take',
	'extend',
	'settle',
	'redrive',
	'cancel',
	'discard',
	'erase',
	'promote',
	'forget_events',
	'keep_history',
	'pause',
];

export async function openPostgres(settings: PostgresSettings, purpose: Purpose): Promise<Driver> {
	const pool = new ClientPool(settings, POOL_SIZES[purpose]);
	try {
		await migrate(pool, settings);
		return new PostgresDriver(pool, settings, await durabilityWarnings(pool));
	} catch (error) {
		await pool.close();
		throw postgresFault(error as Error, settings);
	}
}

class PostgresDriver implements Driver {
	isBroken = false;
	private readonly notifier: Notifier;
	private readonly turns = new Map<string, SemaphoreInterface>();

	constructor(
		private readonly pool: ClientPool,
		private readonly settings: PostgresSettings,
		readonly warnings: Warning[],
	) {
		this.notifier = new Notifier(pool, settings.schema);
	}

	async run(name: string, requests: ScopedRequest[]): Promise<unknown[]> {
		try {
			if (!CHANGE_A_QUEUE.includes(name)) return await this.call(name, requests);
			const replies = await this.turnsOf(requests[0].scope).runExclusive(
				async () => await this.call(name, requests),
			);
			for (const { scope } of requests) this.notifier.announce(scope);
			return replies;
		} catch (error) {
			this.isBroken ||= isSchemaMissing(error);
			throw postgresFault(error as Error, this.settings);
		}
	}

	async close(): Promise<void> {
		await this.notifier.flush();
		await this.pool.close();
	}

	private turnsOf(queue: string): SemaphoreInterface {
		const turns =
			this.turns.get(queue) ??
			withTimeout(
				new Semaphore(CONNECTIONS_FOR_A_QUEUE),
				CALL_LIMIT_MS,
				stayedLocked(this.settings),
			);
		this.turns.set(queue, turns);
		return turns;
	}

	/** One unnamed statement with no session state, so that a transaction pooler can carry it. */
	private async call(name: string, requests: ScopedRequest[]): Promise<unknown[]> {
		const routine = `${escapeIdentifier(this.settings.schema)}.idempotency_${name}`;
		const [{ scope, request }] = requests;
		const rows = await (requests.length === 1
			? this.pool.query(`SELECT ${routine}($1, $2) AS reply`, [scope, JSON.stringify(request)])
			: this.pool.query(
					// In the order of the scopes, so that two batches cannot deadlock.
					`SELECT reply FROM (
						SELECT ordinality, ${routine}(scope, request) AS reply
						FROM ROWS FROM (jsonb_to_recordset($1) AS (scope uuid, request jsonb)) WITH ORDINALITY
						ORDER BY scope, ordinality OFFSET 0
					) AS replies ORDER BY ordinality`,
					[JSON.stringify(requests)],
				));
		return rows.map(({ reply }) => reply as unknown);
	}
}
