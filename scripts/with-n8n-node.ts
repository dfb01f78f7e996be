// Runs a command with the Node.js that n8n needs, and with its cache of compiled modules.

import { delimiter, dirname, join } from 'node:path';

import execa from 'execa';

import { CACHE } from '../test/support/cache';
import { installNode } from '../test/support/n8n/install';
import { runScript } from '../test/support/script';

void runScript(async () => {
	const [program, ...args] = process.argv.slice(2);
	const env = {
		PATH: dirname(await installNode()) + delimiter + process.env.PATH,
		NODE_COMPILE_CACHE: join(CACHE, 'compiled'),
	};
	const { failed } = await execa(program, args, { env, stdio: 'inherit', reject: false });
	process.exitCode = failed ? 1 : 0;
});
