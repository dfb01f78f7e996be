#!/usr/bin/env node

import { Problem } from '../core/problem';
import { readConfig, USAGE } from './config';
import { startServer } from './server';

async function main(): Promise<void> {
	const [argument] = process.argv.slice(2);
	if (argument !== undefined) {
		process.exitCode = ['--help', '-h'].includes(argument) ? 0 : 1;
		return console.log(USAGE);
	}
	const stop = await startServer(readConfig(process.env));
	let stopping: Promise<void> | undefined;
	for (const signal of ['SIGTERM', 'SIGINT'])
		process.on(signal, () => void (stopping ??= stop().finally(() => process.exit())));
}

main().catch((error: unknown) => {
	console.error(error instanceof Problem ? error.withRemedy : error);
	process.exit(1);
});
