import { STORES } from '../../test/support/servers';
import { events } from '../measure';
import { guardEvents } from '../ours';
import { figure, type Report } from '../report';
import type { Stage } from '../stage';

const KEYS = 100_000;
const SIZE = "SELECT pg_total_relation_size('bench.idempotency_claims') AS size";

/** What a remembered key takes. */
export async function space(stage: Stage, report: Report): Promise<void> {
	for (const store of STORES) {
		const server = await stage.start(store);
		const opened = stage.open(server, 'bench');
		const pool = store === 'postgres' ? stage.pool(server) : undefined;
		for (let count = 2500; count <= KEYS; count += 2500) {
			await guardEvents(opened, events(2500));
			// In place of autovacuum. Without it, each key also leaves the row that it had while it was running.
			if (count % 10_000 === 0) await pool?.query('VACUUM');
		}
		const bytes = pool
			? (await pool.query(SIZE)).rows[0].size
			: /used_memory:(\d+)/.exec(await stage.redis(server).info('memory'))![1];
		report.line(`bytes-${store}`, `${figure(Number(bytes) / KEYS)} for each remembered key`);
	}
}
