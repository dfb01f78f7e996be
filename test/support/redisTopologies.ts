import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { Redis } from 'ioredis';

import { Process, scratchFolder } from './process';
import { programPath } from './programs';
import { freePort, HOST, PASSWORD, serve, startServer, type Server } from './servers';
import { until } from './until';

export const SENTINEL_PASSWORD = `sentinel-${PASSWORD}`;

/** Sends commands to one server over one connection, and returns the last reply. */
export async function command({ port, credential }: Server, ...lines: string[]): Promise<any> {
	const client = new Redis({
		host: HOST,
		port,
		password: String(credential.password),
		protocol: 2,
		enableReadyCheck: false,
	});
	try {
		let reply;
		for (const [name, ...args] of lines.map((line) => line.split(' ')))
			reply = await client.call(name, ...args);
		return reply;
	} finally {
		client.disconnect();
	}
}

async function startSentinel(primary: Server): Promise<Server> {
	const [port, cwd] = [await freePort(), scratchFolder('sentinel')];
	const settings = [
		`bind ${HOST}`,
		`port ${port}`,
		`requirepass ${SENTINEL_PASSWORD}`,
		`sentinel monitor mymaster ${HOST} ${primary.port} 1`,
		`sentinel auth-pass mymaster ${PASSWORD}`,
		'sentinel down-after-milliseconds mymaster 1500',
		'sentinel failover-timeout mymaster 3000',
	];
	writeFileSync(join(cwd, 'sentinel.conf'), settings.join('\n'));
	const program = [await programPath('redis-server'), 'sentinel.conf', '--sentinel'];
	return await serve(
		'redis',
		{ port, password: SENTINEL_PASSWORD },
		() => new Process('sentinel', program, { cwd }),
		'+slave',
	);
}

/** A primary, a replica that is in step with it, and a Sentinel that watches both. */
export async function startSentinelGroup() {
	const args = ['--masterauth', PASSWORD, '--repl-diskless-sync-delay', '0'];
	const primary = await startServer('redis', { args });
	const replica = await startServer('redis', {
		args: [...args, '--replicaof', HOST, String(primary.port)],
	});
	await until('the replica to be in step', async () =>
		(await command(primary, 'INFO replication')).includes('state=online'),
	);
	return { primary, replica, sentinel: await startSentinel(primary) };
}

/** Three primaries that share the slots. */
export async function startRedisCluster(): Promise<Server[]> {
	const nodes: Server[] = [];
	for (const slots of ['0 5460', '5461 10922', '10923 16383']) {
		const bus = await freePort();
		const node = await startServer('redis', {
			args: ['--cluster-enabled', 'yes', '--cluster-port', String(bus)],
		});
		await command(
			node,
			`CLUSTER ADDSLOTSRANGE ${slots}`,
			`CLUSTER SET-CONFIG-EPOCH ${nodes.length + 1}`,
		);
		for (const other of nodes) await command(other, `CLUSTER MEET ${HOST} ${node.port} ${bus}`);
		nodes.push(node);
	}
	for (const node of nodes) {
		await until('the cluster to form', async () =>
			(await command(node, 'CLUSTER INFO')).includes('cluster_state:ok'),
		);
	}
	return nodes;
}
