import { STORES } from '../../test/support/servers';
import { inBatches, race } from '../measure';
import { enqueueEvents } from '../ours';
import { bullmq } from '../peers/bullmq';
import { graphileWorker, pgBoss } from '../peers/postgresQueues';
import type { Report } from '../report';
import type { Stage } from '../stage';

const SIZE = 1000;

export async function enqueue(stage: Stage, report: Report): Promise<void> {
	for (const store of STORES) {
		const server = await stage.start(store);
		const opened = stage.open(server);
		const runners = [
			inBatches('ours', SIZE, (batch) => enqueueEvents(opened, 'bench', batch)),
			inBatches('BullMQ', SIZE, (await bullmq(stage, server)).addBulk),
		];
		if (store === 'postgres')
			runners.push(await pgBoss(stage, server, SIZE), await graphileWorker(stage, server, SIZE));
		report.row(`enqueue-${store}`, store === 'redis' ? 2 : 1, await race(runners, 10_000));
	}
}
