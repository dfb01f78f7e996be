import { randomUUID } from 'node:crypto';

import { toScope } from '../../core/scope';
import { events, race, type Runner } from '../measure';
import { enqueueEvents } from '../ours';
import type { Report } from '../report';
import type { Stage } from '../stage';

const CALLERS = 20;
/** Each flush of the log waits 10 ms, as on a network disk. */
const SLOW_COMMITS = ['-c', 'commit_delay=10000', '-c', 'commit_siblings=0'];

/** Callers that each enqueue into a queue of their own, one event at a time. */
const callers = (name: string, enqueue: (queue: string) => Promise<unknown>): Runner => ({
	name,
	round: (count) => () =>
		Promise.all(
			Array.from({ length: CALLERS }, async (_, caller) => {
				for (let left = count / CALLERS; left > 0; left--) await enqueue(`${name} ${caller}`);
			}),
		),
});

/** What waking triggers costs enqueues on Postgres when commits are slow. */
export async function commits(stage: Stage, report: Report): Promise<void> {
	const server = await stage.start('postgres', SLOW_COMMITS);
	const [store, pool] = [stage.open(server, 'commits'), stage.pool(server, 4)];
	await store.connection.ready();
	const withoutWakeUp = (queue: string) => {
		const [{ id }] = events(1);
		const job = {
			event: randomUUID(),
			labels: '{}',
			payload: id,
			bytes: 1,
			priority: 0,
			delayMs: 0,
		};
		return pool.query('SELECT commits.idempotency_enqueue($1, $2)', [
			toScope(queue, 'jobs').id,
			{ newcomers: [job], receipt: id, rule: 'append' },
		]);
	};
	const runners = [
		callers('ours', (queue) => enqueueEvents(store, queue, events(1))),
		callers('the same with no wake-up', withoutWakeUp),
	];
	report.row('enqueue-slow-commits', 0.8, await race(runners, 400));
}
