import { Cluster } from '../support/n8n/cluster';
import { installLikeThePanel, pack, packCommit } from '../support/n8n/install';
import { scratchFolder } from '../support/process';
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
