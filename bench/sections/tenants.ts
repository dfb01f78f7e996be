import assert from 'node:assert/strict';

import { STORES } from '../../test/support/servers';
import { batches, race, type Runner } from '../measure';
import { enqueueEvents, queueNamed, runJobs } from '../ours';
import type { Report } from '../report';
import type { Stage } from '../stage';

const JOBS = 20_000;

/** Drains a queue whose jobs belong to that many tenants, all of which have some waiting. */
export async function tenants(stage: Stage, report: Report): Promise<void> {
	for (const store of STORES) {
		const opened = stage.open(await stage.start(store));
		const among = (count: number, atOnce: number, timed: number): Runner => ({
			name: count === 0 ? 'no tenants' : `${count.toLocaleString('en-US')} tenants`,
			async round() {
				const queue = `${count} by ${atOnce}`;
				const { waiting } = await opened.jobs.count(queueNamed(queue).id);
				let next = 0;
				for (const batch of batches(JOBS - waiting, Math.min(timed, 1000)))
					await enqueueEvents(opened, queue, batch, ({ id }) => ({
						labels: { key: id, tenant: count === 0 ? undefined : `client ${next++ % count}` },
					}));
				return async () => {
					for (let left = timed; left > 0; left -= atOnce)
						assert.equal(await runJobs(opened, queue, atOnce), atOnce);
				};
			},
		});
		const [many, none, few] = await race(
			[10_000, 0, 10].map((count) => among(count, 100, JOBS)),
			JOBS,
			5,
		);
		report.row(`tenants-${store}`, 0.7, [many, none], [few]);
		const singly = await race(
			[10_000, 0].map((count) => among(count, 1, 500)),
			500,
			5,
		);
		report.row(`tenants-${store}-single`, 0.7, singly);
	}
}
