import { cleanUp, cleanUpOnSignals } from './process';

/** Runs a script's work, and leaves nothing running however that ends. */
export async function runScript(work: () => Promise<void>): Promise<never> {
	cleanUpOnSignals();
	try {
		await work();
	} catch (error) {
		console.error((error as Error).message);
		process.exitCode = 1;
	}
	await cleanUp();
	process.exit();
}
