import { Cluster } from '../n8n/cluster';
import { cleanUp, cleanUpOnSignals } from '../process';

export const setUpFor = (version: string) => async () => {
	cleanUpOnSignals();
	process.stderr.write('\n');
	Object.assign(globalThis, { cleanUp });
	try {
		Object.assign(globalThis, { cluster: await Cluster.start({ version }) });
	} catch (error) {
		await cleanUp();
		throw error;
	}
};
