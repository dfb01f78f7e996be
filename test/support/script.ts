import { cleanUp, cleanUpOnSignals } from './process';

/** Runs a script's work, and leaves nothing running however that ends. */
export async function runScript(work: () => Promise<void>): Promise<never> {
	cleanUpOnSignals();
	try {
		await work();
	} catch (error) {
		const { message, cause } = error as Error;
		console.error(message, cause ?? '');
		process.exitCode = 1;
	}
	await cleanUp();
	process.exit();
}
