import { setTimeout as sleep } from 'node:timers/promises';

import { Client, type ClientConfig } from 'pg';
import type { Random } from 'random-js';

import { ROLLED_BACK } from './judge';
import type { Event } from './plan';

/** An application that puts events into the outbox, in transactions that take a while and may roll back. */
export class Application {
	constructor(
		private readonly database: ClientConfig,
		private readonly schema: string,
		private readonly random: Random,
	) {}

	/** Returns whether the events are known to be committed. */
	async commit(events: Event[]): Promise<boolean> {
		const client = new Client(this.database).on('error', () => undefined);
		const insert = (rows: Event[]) =>
			client.query(
				`INSERT INTO ${this.schema}.idempotency_outbox (queue, event_id, group_key, payload)
				SELECT 'outbox', body ->> 'id', body ->> 'group', jsonb_build_object('body', body)
				FROM jsonb_array_elements($1) AS body`,
				[JSON.stringify(rows)],
			);
		try {
			await client.connect();
			for (const [rows, ending] of [
				[events.map((event) => ({ ...event, id: ROLLED_BACK + event.id })), 'ROLLBACK'],
				[events, 'COMMIT'],
			] as const) {
				await client.query('BEGIN');
				await insert(rows);
				await sleep(this.random.integer(0, 500));
				await client.query(ending);
			}
			return true;
		} catch {
			return false;
		} finally {
			await client.end();
		}
	}
}
