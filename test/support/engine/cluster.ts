import { once } from 'node:events';
import { createServer } from 'node:http';

import { freePort, HOST, startServer } from '../servers';
import { InProcessApi } from './api';
import { loadModules } from './modules';
import { Runner } from './runner';
import { answer } from './webhooks';

/** What a `Site` needs of a `Cluster`, with real stores and n8n's engine in this process. */
export async function startInProcess() {
	const [modules, postgres, redis, port] = await Promise.all([
		loadModules(),
		// Each test has a schema, and so a pool, of its own.
		startServer('postgres', { args: ['-c', 'max_connections=600'] }),
		startServer('redis'),
		freePort(),
	]);
	const url = `http://${HOST}:${port}`;
	const runner = new Runner(modules, url);
	const api = new InProcessApi(url, runner);
	const cluster = { api, modules, stores: { postgres, redis }, logs: '' };
	for (const level of ['error', 'warn', 'info'])
		modules.logger[level] = (message: string) => (cluster.logs += `${message}\n`);

	const server = createServer((request, response) => {
		answer(runner, api.active.keys(), request).then(
			({ statusCode, body }) => response.writeHead(statusCode).end(JSON.stringify(body)),
			(error) => response.writeHead(599).end(JSON.stringify({ message: error.stack })),
		);
	});
	await once(server.listen(port, HOST).unref(), 'listening');
	return cluster;
}
