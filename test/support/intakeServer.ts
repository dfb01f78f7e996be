import { join } from 'node:path';

import { ROOT } from './n8n/install';
import { Process } from './process';
import { HOST, type StoreName } from './servers';

export const INTAKE_KEY = 'only on loopback, for the tests of the intake server';

const FROM_SOURCE = [
	process.execPath,
	'--require',
	require.resolve('tsx/cjs'),
	join(ROOT, 'intake/main.ts'),
];

interface OnStore {
	store: StoreName;
	credential: Record<string, any>;
}

/** What a user would set for a server on that credential's store. */
export function environmentFor({ store, credential }: OnStore): NodeJS.ProcessEnv {
	const { host, port, user = '', password, database = '', schema, prefix } = credential;
	const query = store === 'postgres' ? `schema=${schema ?? ''}` : `prefix=${prefix ?? ''}`;
	return {
		IDEMPOTENCY_STORE_URL: `${store}://${user}@${host}:${port}/${database}?${query}`,
		IDEMPOTENCY_STORE_PASSWORD: password,
		IDEMPOTENCY_INTAKE_KEY: INTAKE_KEY,
		IDEMPOTENCY_INTAKE_HOST: HOST,
		IDEMPOTENCY_INTAKE_PORT: '0',
	};
}

/** A process of the intake server. */
export class IntakeServer {
	private constructor(
		readonly process: Process,
		readonly url: string,
	) {}

	/** On a `Site`'s store, or a `Server`'s. By default it runs the source; `command` can be an installed package's. */
	static async start(on: OnStore, changes: NodeJS.ProcessEnv = {}, command = FROM_SOURCE) {
		const env = { PATH: process.env.PATH, ...environmentFor(on), ...changes };
		const started = new Process('the intake server', command, { env, cwd: ROOT });
		await started.waitForLog('Listening on');
		return new IntakeServer(started, `http://${/Listening on (.*)\./.exec(started.log)![1]}`);
	}

	/** Its address for what a workflow has at n8n. */
	urlOf(flow: { url(): string }): string {
		return this.url + new URL(flow.url()).pathname;
	}

	/** A server that was running when a workflow was published learns of it within a second. */
	async serves(count: number): Promise<void> {
		await this.process.waitFor(
			`to serve ${count} routes`,
			() => this.process.log.split('Serving').length > count,
		);
	}

	async stop(signal?: NodeJS.Signals): Promise<void> {
		await this.process.stop(signal);
	}
}
