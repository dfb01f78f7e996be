// Writes what each store holds for the specimen to test/contract/formats. Run it once
// for each new format, before its release, and never change those files afterwards.

import { existsSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';

import execa from 'execa';
import { Redis } from 'ioredis';

import { toStoreSettings } from '../stores/credentials';
import { createStore } from '../stores';
import { migrations } from '../stores/postgres/migrate';
import { FORMAT } from '../stores/redis/driver';
import { programPath } from '../test/support/programs';
import { runScript } from '../test/support/script';
import { HOST, PASSWORD, startServer, type Server, type StoreName } from '../test/support/servers';
import { writeSpecimen } from '../test/support/specimen';

async function withSpecimen(name: StoreName): Promise<Server> {
	const server = await startServer(name);
	await writeSpecimen(createStore(toStoreSettings(name, server.credential)));
	return server;
}

function freeze(name: string, content: string): void {
	const path = join(__dirname, '../test/contract/formats', name);
	if (existsSync(path)) console.log(`${name} is frozen already`);
	else writeFileSync(path, gzipSync(content));
}

void runScript(async () => {
	const postgres = await withSpecimen('postgres');
	const run = async (program: string, args: string[]) => {
		const env = {
			PGHOST: HOST,
			PGPORT: String(postgres.port),
			PGUSER: 'postgres',
			PGPASSWORD: PASSWORD,
		};
		return (await execa(join(dirname(await programPath('postgres')), program), args, { env }))
			.stdout;
	};
	const dump = await run('pg_dump', ['--inserts', '--no-owner']);
	freeze(`postgres-${migrations.length}.sql.gz`, dump);

	const redis = new Redis({
		host: HOST,
		port: (await withSpecimen('redis')).port,
		password: PASSWORD,
	});
	const entries = [];
	for (const key of (await redis.keys('*')).sort())
		entries.push([key, (await redis.dumpBuffer(key)).toString('base64')]);
	freeze(`redis-${FORMAT}.json.gz`, JSON.stringify(entries));
});
