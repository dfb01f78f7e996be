import assert from 'node:assert/strict';

import { STORES } from '../../test/support/servers';
import { batches, race, type Runner } from '../measure';
import { enqueueEvents, runJobs } from '../ours';
import { bullmq } from '../peers/bullmq';
import type { Report } from '../report';
import type { Stage } from '../stage';

const AT_ONCE = 100;

export async function drain(stage: Stage, report: Report): Promise<void> {
	for (const store of STORES) {
		const server = await stage.start(store);
		const [opened, peer] = [stage.open(server), await bullmq(stage, server)];
		const ours: Runner = {
			name: 'ours',
			async round(count) {
				for (const batch of batches(count, 1000)) await enqueueEvents(opened, 'bench', batch);
				return async () => {
					for (let left = count; left > 0; left -= AT_ONCE)
						assert.equal(await runJobs(opened, 'bench', AT_ONCE), AT_ONCE);
				};
			},
		};

		let worker: Awaited<ReturnType<typeof peer.worker>> | undefined;
		const theirs: Runner = {
			name: 'BullMQ',
			async round(count) {
				await worker?.close();
				for (const batch of batches(count, 1000)) await peer.addBulk(batch);
				const started = (worker = await peer.worker(AT_ONCE));
				return () =>
					new Promise<void>((resolve, reject) => {
						started.on('completed', () => --count === 0 && resolve());
						started.run().catch(reject);
					});
			},
		};
		report.row(
			`drain-${store}`,
			1.5,
			await race([ours, theirs], store === 'redis' ? 10_000 : 3000),
		);
	}
}
