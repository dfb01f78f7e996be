import assert from 'node:assert/strict';

import { toScope } from '../../core/scope';
import { toKey } from '../../core/keys/key';
import { metricsOf } from '../../nodes/IdempotencyDashboard/metrics';
import type { Store } from '../../stores';
import { HISTORY } from '../../test/support/queues';
import { STORES } from '../../test/support/servers';
import { events, medianMs, race, type Runner } from '../measure';
import { enqueueEvents, runJobs } from '../ours';
import { figure, type Report } from '../report';
import type { Stage } from '../stage';

const KEPT = 1_000_000;
const AT_ONCE = 100;

function draining(name: string, store: Store): Runner {
	return {
		name,
		async round(count) {
			for (let left = count; left > 0; left -= 1000)
				await enqueueEvents(store, 'bench', events(1000));
			return async () => {
				for (let left = count; left > 0; left -= AT_ONCE)
					assert.equal(await runJobs(store, 'bench', AT_ONCE), AT_ONCE);
			};
		},
	};
}

/** The history is full, so each job that finishes also has the oldest one deleted. */
export async function history(stage: Stage, report: Report): Promise<void> {
	for (const name of STORES) {
		const server = await stage.start(name);
		const [full, off, queue] = [stage.open(server), stage.open(server), toScope('bench', 'jobs')];
		await full.queues.add(queue);
		await full.history.keep(queue.id, { ...HISTORY, keepMs: 86_400_000, mostJobs: KEPT });
		let sought = '';
		for (let kept = 0; kept < KEPT; kept += 1000) {
			const batch = events(1000);
			if (kept === KEPT / 2) sought = batch[0].id;
			await enqueueEvents(full, 'bench', batch);
			await runJobs(full, 'bench', 1000);
		}
		if (name === 'postgres') await stage.pool(server).query('VACUUM ANALYZE');
		report.row(
			`history-${name}`,
			0.85,
			await race([draining('a million kept', full), draining('history off', off)], 5000, 9),
		);
		assert.equal((await full.history.counters(queue.id)).kept, KEPT);

		const findMs = await medianMs(51, async () => {
			const [{ job }] = await full.history.find(
				queue.id,
				[{ event: toKey(sought, false).digest }],
				true,
			);
			assert.equal(job?.state, 'done');
		});
		const scrapeMs = await medianMs(21, () => metricsOf(full));
		report.line(
			`history-reads-${name}`,
			`one job by its event ID ${figure(findMs)} ms, a scrape ${figure(scrapeMs)} ms`,
		);
	}
}
