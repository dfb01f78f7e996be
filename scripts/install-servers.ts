// Installs the programs and n8n, ahead of the tests that would otherwise wait for them.

import { installN8n, N8N_2 } from '../test/support/n8n/install';
import { BROWSER, programPath } from '../test/support/programs';
import { promtool } from '../test/support/promtool';
import { runScript } from '../test/support/script';

async function installPrograms(): Promise<void> {
	for (const name of ['redis-server', 'postgres', 'pgbouncer', BROWSER] as const)
		await programPath(name);
	await promtool(['--version']);
}

void runScript(async () => {
	await Promise.all([installPrograms(), installN8n(N8N_2)]);
});
