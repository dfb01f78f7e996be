import { cleanUp, cleanUpOnSignals } from '../process';

export const setUpWith = (start: () => Promise<unknown>) => async () => {
	cleanUpOnSignals();
	process.stderr.write('\n');
	Object.assign(globalThis, { cleanUp });
	try {
		Object.assign(globalThis, { cluster: await start() });
	} catch (error) {
		await cleanUp();
		throw error;
	}
};
