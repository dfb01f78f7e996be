// Runs a command with the Node.js that n8n needs, and with its cache of compiled modules.

import execa from 'execa';

import { installN8n, N8N_2, NODE_COMPILE_CACHE } from '../test/support/n8n/install';
import { runScript } from '../test/support/script';

void runScript(async () => {
	const [program, ...args] = process.argv.slice(2);
	const env = { PATH: (await installN8n(N8N_2)).path, NODE_COMPILE_CACHE };
	const { failed } = await execa(program, args, { env, stdio: 'inherit', reject: false });
	process.exitCode = failed ? 1 : 0;
});
