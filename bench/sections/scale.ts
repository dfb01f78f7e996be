import { toScope } from '../../core/scope';
import { STORES, type StoreName } from '../../test/support/servers';
import { batches, events, race, type Event, type Runner } from '../measure';
import { guardEvents, keyOf } from '../ours';
import { figure, type Report } from '../report';
import type { Stage } from '../stage';

const MILLION = 1_000_000;
const SIZE = "SELECT pg_total_relation_size('bench.idempotency_claims') AS size";

/** A server of its own that remembers that many keys at the start of every round. */
async function filled(stage: Stage, store: StoreName, stored: number) {
	const server = await stage.start(store);
	const opened = stage.open(server, 'bench');
	const scope = toScope('bench', 'claims').id;
	const pool = store === 'postgres' ? stage.pool(server) : undefined;
	for (let count = 0; count < stored; count += 2500) await guardEvents(opened, events(2500));
	await pool?.query('VACUUM');

	const size = pool
		? (await pool.query(SIZE)).rows[0].size
		: /used_memory:(\d+)/.exec(await stage.redis(server).info('memory'))![1];
	let added: Event[][] = [];
	const runner: Runner = {
		name: `with ${figure(stored)}`,
		async round(count) {
			const { records } = await opened.claims.inspect(
				scope,
				added.flat().map((event) => keyOf(event).digest),
			);
			await opened.claims.forget(
				scope,
				[...records].map(([digest, { token }]) => ({ digest, token })),
			);
			await pool?.query('VACUUM');
			added = batches(count, 100);
			return async () => {
				for (const batch of added) await guardEvents(opened, batch);
			};
		},
	};
	return { runner, bytesEach: Number(size) / stored };
}

/** Without a vacuum, each key also leaves the row that it had while it was running. */
async function bytesWithVacuum(stage: Stage): Promise<number> {
	const [server, stored] = [await stage.start('postgres'), 200_000];
	const [opened, pool] = [stage.open(server, 'bench'), stage.pool(server)];
	for (let count = 2500; count <= stored; count += 2500) {
		await guardEvents(opened, events(2500));
		if (count % 20_000 === 0) await pool.query('VACUUM');
	}
	return Number((await pool.query(SIZE)).rows[0].size) / stored;
}

export async function scale(stage: Stage, report: Report): Promise<void> {
	for (const store of STORES) {
		const [large, small] = [
			await filled(stage, store, MILLION),
			await filled(stage, store, 10_000),
		];
		report.row(`scale-${store}`, 0.8, await race([large.runner, small.runner], 5000, 11));
		report.line(
			`bytes-${store}`,
			`${figure(large.bytesEach)} for each remembered key`,
			large.bytesEach <= (store === 'redis' ? 200 : 350),
		);
	}
	const vacuumed = await bytesWithVacuum(stage);
	report.line(
		'bytes-postgres-vacuumed',
		`${figure(vacuumed)} for each remembered key`,
		vacuumed <= 350,
	);
}
