import { installN8n, N8N_2 } from '../n8n/install';
import { scratchFolder } from '../process';
import { startServer } from '../servers';
import { setUpWith } from './setup';

/** Starts the stores that all of Jest's workers share. Each worker loads an engine of its own. */
export default setUpWith(async () => {
	const [postgres, redis] = await Promise.all([
		// Each test has a schema, and so a pool, of its own. MD5 makes those many logins cheap.
		startServer('postgres', { auth: 'md5', args: ['--max_connections=500', '--autovacuum=off'] }),
		startServer('redis'),
		installN8n(N8N_2),
	]);
	process.env.TEST_STORES = JSON.stringify({ postgres, redis });
	process.env.TEST_FOLDER = scratchFolder('engine');
});
