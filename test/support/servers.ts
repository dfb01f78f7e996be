import { chownSync, copyFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import execa from 'execa';
import getPort from 'get-port';

import { digestOf } from '../../core/ids';
import { cachedFolder } from './cache';
import type { Certificates } from './certificates';
import { Process, scratchFolder } from './process';
import { programPath } from './programs';

export const HOST = '127.0.0.1';
export const PASSWORD = 'loopback-only-s3cret';

export type StoreName = 'postgres' | 'redis';

export const STORES: StoreName[] = ['postgres', 'redis'];

/** A private server on loopback. */
export interface Server {
	store: StoreName;
	port: number;
	/** What a user would type into the credential. */
	credential: Record<string, string | number>;
	start(): Promise<void>;
	/** Stops it without a clean shutdown. */
	crash(): Promise<void>;
	/** What it has printed since it was last started. */
	log(): string;
}

export interface ServerOptions {
	/** Whether what it acknowledged survives a crash of the machine. Slower. */
	durable?: boolean;
	tls?: Certificates;
	/** How Postgres checks passwords. */
	auth?: 'scram-sha-256' | 'md5';
	args?: string[];
}

export const freePort = () => getPort({ host: HOST });

/** Postgres and PgBouncer refuse to run as root. */
export const owner = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

export async function serve(
	store: StoreName,
	credential: { port: number } & Server['credential'],
	launch: () => Process,
	readyText: string,
): Promise<Server> {
	let child: Process;
	const server: Server = {
		store,
		port: credential.port,
		credential: { host: HOST, password: PASSWORD, ...credential },
		start: async () => await (child = launch()).waitForLog(readyText),
		crash: async () => await child.stop(),
		log: () => child.log,
	};
	await server.start();
	return server;
}

/** The folder of a new database, which is quicker to copy than to make. */
async function emptyDatabase(postgres: string, auth = 'scram-sha-256'): Promise<string> {
	const name = `initdb-${digestOf(postgres, auth, PASSWORD)}`;
	const folder = await cachedFolder(name, async (empty) => {
		// Made elsewhere, because its owner may not enter the cache.
		const cwd = scratchFolder('initdb');
		writeFileSync(join(cwd, 'password'), PASSWORD);
		if (owner) chownSync(cwd, owner.uid, owner.gid);
		const args = `-D data -U postgres -A ${auth} --pwfile password -E UTF8 --locale C --no-sync`;
		await execa(join(dirname(postgres), 'initdb'), args.split(' '), { cwd, ...owner });
		await execa('cp', ['-a', join(cwd, 'data'), empty]);
	});
	return join(folder, 'data');
}

async function startPostgres({ durable, tls, auth, args = [] }: ServerOptions): Promise<Server> {
	const postgres = await programPath('postgres');
	const [port, cwd] = [await freePort(), scratchFolder('postgres')];
	if (tls) copyFileSync(tls.keyFile, join(cwd, 'server.key'));
	if (tls) copyFileSync(tls.certificateFile, join(cwd, 'server.crt'));
	if (owner) chownSync(cwd, owner.uid, owner.gid);
	if (owner && tls) chownSync(join(cwd, 'server.key'), owner.uid, owner.gid);

	await execa('cp', ['-a', await emptyDatabase(postgres, auth), cwd]);
	const settings = [
		`port=${port}`,
		`listen_addresses=${HOST}`,
		'unix_socket_directories=',
		`fsync=${durable ? 'on' : 'off'}`,
		...(tls ? ['ssl=on', 'ssl_key_file=../server.key', 'ssl_cert_file=../server.crt'] : []),
	];
	const command = [postgres, '-D', 'data', ...settings.flatMap((each) => ['-c', each]), ...args];
	return await serve(
		'postgres',
		{ port, database: 'postgres', user: 'postgres' },
		() => new Process('postgres', command, { cwd, ...owner }, 'SIGQUIT'),
		'ready to accept connections',
	);
}

async function startRedis({ durable, tls, args = [] }: ServerOptions): Promise<Server> {
	const [port, cwd] = [await freePort(), scratchFolder('redis')];
	const listen = tls
		? `--port 0 --tls-port ${port} --tls-auth-clients no --tls-key-file ${tls.keyFile} --tls-cert-file ${tls.certificateFile}`
		: `--port ${port}`;
	const persist = `--appendonly yes --appendfsync ${durable ? 'always' : 'no'}`;
	const command = [
		await programPath('redis-server'),
		...`--bind ${HOST} ${listen} --requirepass ${PASSWORD} ${persist}`.split(' '),
		...['--save', '', ...args],
	];
	return await serve(
		'redis',
		{ port, database: 0 },
		() => new Process('redis', command, { cwd }),
		'Ready to accept connections',
	);
}

export async function startServer(store: StoreName, options: ServerOptions = {}): Promise<Server> {
	return await (store === 'postgres' ? startPostgres(options) : startRedis(options));
}
