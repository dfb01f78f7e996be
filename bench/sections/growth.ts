import { STORES } from '../../test/support/servers';
import { events, heapBytes, median, timeMs } from '../measure';
import { enqueueEvents, guardEvents, runJobs } from '../ours';
import { figure, type Report } from '../report';
import type { Stage } from '../stage';

const MIB = 2 ** 20;
const listOf = (values: number[]) => values.map(figure).join(', ');

/** How time and memory grow with a batch, and that memory and space do not grow with use. */
export async function growth(stage: Stage, report: Report): Promise<void> {
	for (const store of STORES) {
		const server = await stage.start(store);
		const opened = stage.open(server);
		const [micros, bytes]: number[][] = [[], []];
		for (const size of [1000, 10_000, 100_000]) {
			const spans = [];
			for (const batch of [size, size, size].map(events))
				spans.push(await timeMs(() => guardEvents(opened, batch)));
			micros.push((1000 * median(spans)) / size);
			// Taken as the batch is completed, when all that it needs is alive.
			const [batch, claims] = [events(size), Object.create(opened.claims)];
			const before = heapBytes();
			claims.complete = (...call: Parameters<typeof opened.claims.complete>) => {
				bytes.push((heapBytes() - before) / size);
				return opened.claims.complete(...call);
			};
			await guardEvents({ ...opened, claims }, batch);
		}
		report.line(
			`batch-${store}`,
			`for each item of 1,000, 10,000 and 100,000: ${listOf(micros)} µs; ${listOf(bytes)} bytes of heap`,
		);
	}

	const opened = stage.open(await stage.start('redis'));
	const heaps = [];
	for (let claims = 1; claims <= 100_000; claims++) {
		await guardEvents(opened, events(1));
		if (claims % 20_000 === 0) heaps.push(heapBytes() / MIB);
	}
	report.line(
		'heap-executions',
		`after each 20,000 executions of one claim: ${listOf(heaps)} MiB`,
		heaps[4] - heaps[0] < 1,
	);

	for (const store of STORES) {
		const server = await stage.start(store);
		const steady = stage.open(server);
		const [pool, redis] =
			store === 'postgres' ? [stage.pool(server)] : [undefined, stage.redis(server)];
		const sizes = [];
		for (let round = 1; round <= 200; round++) {
			await guardEvents(steady, events(1000), { keepMs: 200 });
			await enqueueEvents(steady, 'bench', events(1000), {}, 200);
			await runJobs(steady, 'bench', 1000);
			// As autovacuum does, which wakes only once a minute.
			if (round % 10 === 0) await pool?.query('VACUUM');
			if (round % 40 !== 0) continue;
			const size = pool
				? (await pool.query('SELECT pg_database_size(current_database()) AS size')).rows[0].size
				: /used_memory:(\d+)/.exec(await redis.info('memory'))![1];
			sizes.push(Number(size) / MIB);
		}
		report.line(
			`space-${store}`,
			`after each 40,000 short-lived keys and jobs: ${listOf(sizes)} MiB`,
		);
	}
}
