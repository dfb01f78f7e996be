import { randomUUID } from 'node:crypto';

import { Redis } from 'ioredis';
import { Pool } from 'pg';

import { toStoreSettings } from '../stores/credentials';
import { createStore, type Store } from '../stores';
import { cleanUp } from '../test/support/process';
import { HOST, PASSWORD, startServer, type Server, type StoreName } from '../test/support/servers';

/** New servers for one section, and all that was opened on them. */
export class Stage {
	private readonly closers: Array<() => unknown> = [];

	/** Postgres as it comes, flushing each commit; Redis with the append-only file's default, once a second. */
	async start(store: StoreName, args: string[] = []): Promise<Server> {
		return await startServer(store, {
			durable: true,
			args: store === 'redis' ? ['--appendfsync', 'everysec', ...args] : args,
		});
	}

	open({ store, credential }: Server, namespace = `bench_${randomUUID().slice(0, 8)}`): Store {
		const opened = createStore(
			toStoreSettings(store, { ...credential, schema: namespace, prefix: namespace }),
		);
		this.defer(() => opened.close());
		return opened;
	}

	pool({ credential }: Server, max?: number): Pool {
		const pool = new Pool({ ...credential, max });
		this.defer(() => pool.end());
		return pool;
	}

	redis({ port }: Server): Redis {
		const client = new Redis({ host: HOST, port, password: PASSWORD });
		this.defer(() => client.disconnect());
		return client;
	}

	defer(close: () => unknown): void {
		this.closers.unshift(close);
	}

	async clear(): Promise<void> {
		for (const close of this.closers) await close();
		await cleanUp();
	}
}
