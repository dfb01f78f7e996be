import { join } from 'node:path';

import { startInProcess } from '../engine/cluster';
import WithCluster from './environment';

let cluster: Promise<unknown> | undefined;

/** Hands each test file this worker's engine, which is loaded outside Jest's sandbox and only once. */
export default class WithEngine extends WithCluster {
	override async setup(): Promise<void> {
		await super.setup();
		process.env.N8N_USER_FOLDER = join(process.env.TEST_FOLDER!, String(process.pid));
		this.global.cluster = await (cluster ??= startInProcess(JSON.parse(process.env.TEST_STORES!)));
	}
}
