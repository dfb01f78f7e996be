import { Cluster } from '../support/n8n/cluster';
import { installLikeThePanel, pack, packCommit } from '../support/n8n/install';
import { askQueue } from '../support/n8n/pipeline';
import type { Site } from '../support/n8n/site';
import { scratchFolder, type Process } from '../support/process';
import { until } from '../support/until';
import type { Strand } from './strands';

/** The build that a run begins with, and the workflows that are published only once it is replaced, since it would repeat their calls or lacks their node. */
export const RELEASED = {
	commit: '27c0bad',
	lacks: ['resumed', 'webhook', 'intake', 'durable', 'waits'] as Strand[],
};

/** Starts n8n with the released build, and gives a folder with this one to upgrade to. */
export async function startReleased(
	workers: number,
): Promise<{ cluster: Cluster; upgradeTo: string }> {
	const upgradeTo = scratchFolder('nodes');
	await installLikeThePanel(await pack(), upgradeTo);
	const install = async (folder: string) =>
		await installLikeThePanel(await packCommit(RELEASED.commit), folder);
	return { cluster: await Cluster.start({ workers, install }), upgradeTo };
}

/** The changelog's steps, taken through n8n as a user would. Gives the new workers. */
export async function upgrade(site: Site, queues: string[], folder: string): Promise<Process[]> {
	for (const queue of queues) await askQueue(site, 'pause', { queue });
	for (const queue of queues)
		await until(`the running jobs of ${queue} to end`, async () => {
			const [{ idempotency }] = await askQueue(site, 'getCounts', { queue });
			return idempotency.running === 0;
		});
	const workers = await site.cluster.upgrade(folder);
	for (const queue of queues) await askQueue(site, 'resume', { queue });
	return workers;
}
