import { chownSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { Process, scratchFolder } from './process';
import { programPath } from './programs';
import { freePort, HOST, owner, PASSWORD, serve, type Server } from './servers';

/** PgBouncer in front of a Postgres, with far fewer server connections than it will have clients. */
export async function startPgBouncer(postgres: Server): Promise<Server> {
	const [port, cwd] = [await freePort(), scratchFolder('pgbouncer')];
	const settings = [
		'[databases]',
		`postgres = host=${HOST} port=${postgres.port}`,
		'[pgbouncer]',
		`listen_addr = ${HOST}`,
		`listen_port = ${port}`,
		'unix_socket_dir =',
		'auth_type = scram-sha-256',
		'auth_file = users',
		'pool_mode = transaction',
		'default_pool_size = 2',
		// Successive statements then meet different server connections, so none can lean on the last.
		'server_round_robin = 1',
	];
	writeFileSync(join(cwd, 'pgbouncer.ini'), settings.join('\n'));
	writeFileSync(join(cwd, 'users'), `"postgres" "${PASSWORD}"\n`);
	if (owner) chownSync(cwd, owner.uid, owner.gid);
	const command = [await programPath('pgbouncer'), 'pgbouncer.ini'];
	return await serve(
		'postgres',
		{ ...postgres.credential, port },
		() => new Process('pgbouncer', command, { cwd, ...owner }),
		'process up',
	);
}
