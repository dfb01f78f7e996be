// Fills the cache with both versions of n8n, ahead of the tests that would otherwise wait for them.

import { installN8n, N8N_1, N8N_2 } from '../test/support/n8n/install';
import { runScript } from '../test/support/script';

void runScript(async () => {
	for (const version of [N8N_2, N8N_1]) await installN8n(version);
});
