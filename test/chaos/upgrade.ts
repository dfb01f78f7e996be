import { installLikeThePanel, pack, packCommit } from '../support/n8n/install';
import { Cluster } from '../support/n8n/cluster';
import { scratchFolder } from '../support/process';
import type { Strand } from './strands';

/** The build that a run begins with, and the workflows that can be published only once it is replaced. */
export const RELEASED = { commit: '1176cbb', lacks: ['outbox', 'tenants'] as Strand[] };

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
