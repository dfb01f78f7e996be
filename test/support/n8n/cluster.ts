import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';

import execa from 'execa';
import { Pool } from 'pg';

import { createStore, type StoreSettings } from '../../../stores';
import type { SpareSchemas } from '../engine/spareSchemas';
import { INTAKE_KEY } from '../intakeServer';
import { Process, scratchFolder } from '../process';
import { programPath } from '../programs';
import { withProgress } from '../progress';
import { freePort, HOST, PASSWORD, startServer, type Server, type StoreName } from '../servers';
import { until } from '../until';
import { Api } from './api';
import { Container } from './container';
import { installLikeThePanel, installN8n, N8N_2, NODE_COMPILE_CACHE, pack } from './install';

export interface ClusterOptions {
	version?: string;
	/** A Docker image to run in place of that version. It must have been pulled. */
	image?: string;
	/** With none, n8n runs as a single process. */
	workers?: number;
	/** For the Node.js of each n8n process. */
	nodeOptions?: string[];
	/** Settings of n8n, as environment variables. */
	env?: NodeJS.ProcessEnv;
	/** Puts the package into n8n's `nodes` folder. */
	install?: (nodesFolder: string) => Promise<unknown>;
}

const OFF = [
	'N8N_SECURE_COOKIE',
	'N8N_DIAGNOSTICS_ENABLED',
	'N8N_VERSION_NOTIFICATIONS_ENABLED',
	'N8N_TEMPLATES_ENABLED',
	'N8N_DYNAMIC_BANNERS_ENABLED',
	'N8N_VERIFIED_PACKAGES_ENABLED',
	'N8N_LICENSE_AUTO_RENEW_ENABLED',
	'N8N_PERSONALIZATION_ENABLED',
];

/** A real n8n on loopback with the package installed, and a server of each store for it to use. */
export class Cluster {
	api!: Api;
	main!: Process;
	stores!: Record<StoreName, Server>;
	/** Sites call this one, so that each test file need not load the stores' clients again. */
	readonly createStore = createStore;
	/** Closes the nodes' connections to a store, if they run in this process. */
	disconnect?: (settings: StoreSettings) => Promise<void>;
	/** The schemas that sites may reuse, if the nodes run in this process. */
	spareSchemas?: SpareSchemas;
	private allWorkers: Process[] = [];
	private n8n?: { command: string[]; path: string };
	private env!: NodeJS.ProcessEnv;
	/** What a process that starts from now on finds as its `nodes` folder. */
	nodesFolder = scratchFolder('nodes');

	private constructor(
		private readonly workerCount: number,
		private readonly image?: string,
	) {}

	static async start({
		version = N8N_2,
		image,
		workers = 2,
		nodeOptions = [],
		env,
		install,
	}: ClusterOptions = {}) {
		const cluster = new Cluster(workers, image);
		if (!image) cluster.n8n = await installN8n(version);
		cluster.n8n?.command.splice(
			1,
			0,
			'--require',
			join(__dirname, 'withoutSqlite.js'),
			...nodeOptions,
		);
		await withProgress('Starting Postgres and Redis', () => cluster.startServers(version));
		Object.assign(cluster.env, env);
		await withProgress('Building the package and installing it', async () => {
			await (install?.(cluster.nodesFolder) ??
				installLikeThePanel(await pack(), cluster.nodesFolder));
		});
		await withProgress(`Starting n8n ${image ?? version} with ${workers} workers`, async () => {
			await cluster.startMain();
			await Promise.all([cluster.api.setUpOwner(), cluster.restoreWorkers()]);
		});
		return cluster;
	}

	get workers(): Process[] {
		return this.allWorkers.filter(({ isRunning }) => isRunning);
	}

	get logs(): string {
		return [this.main, ...this.allWorkers].map(({ log }) => log).join('\n');
	}

	async startMain(): Promise<void> {
		this.main = await this.launch('start', true);
		await this.main.waitForLog('Editor is now accessible');
	}

	async startWorker({ withPackage = true } = {}): Promise<Process> {
		const worker = await this.launch('worker', withPackage);
		this.allWorkers.push(worker);
		await worker.waitForLog('n8n worker is now ready');
		return worker;
	}

	/** Starts a process that only answers webhooks, and returns it with its address. */
	async startWebhookProcess(publicUrl = this.api.url): Promise<{ process: Process; url: string }> {
		const port = await freePort();
		const process = await this.launch('webhook', true, {
			N8N_PORT: String(port),
			WEBHOOK_URL: publicUrl,
			N8N_EDITOR_BASE_URL: publicUrl,
			N8N_PROXY_HOPS: '1',
		});
		await process.waitForLog('Webhook listener waiting for requests');
		return { process, url: `http://${HOST}:${port}` };
	}

	/** Copies n8n's database, and starts a single process on the copy, as one would for staging. */
	async startCopy(): Promise<{ process: Process; api: Api }> {
		const [database, port] = [`copy_${Date.now()}`, await freePort()];
		const server = `postgres://postgres:${PASSWORD}@${HOST}:${this.env.DB_POSTGRESDB_PORT}`;
		const programs = dirname(await programPath('postgres'));
		const psql = (args: string[], input?: string) => execa(join(programs, 'psql'), args, { input });
		await psql([server, '-c', `CREATE DATABASE ${database}`]);
		await psql(
			[`${server}/${database}`],
			(await execa(join(programs, 'pg_dump'), [server])).stdout,
		);
		const process = await this.launch('start', true, {
			N8N_PORT: String(port),
			DB_POSTGRESDB_DATABASE: database,
			EXECUTIONS_MODE: 'regular',
		});
		await process.waitForLog('Editor is now accessible');
		const pool = new Pool({ connectionString: `${server}/${database}`, allowExitOnIdle: true });
		const api = new Api(
			`http://${HOST}:${port}`,
			pool.on('error', () => undefined),
			this.api.version,
		);
		await api.logIn();
		return { process, api };
	}

	/** Replaces the workers that have been killed. */
	async restoreWorkers(): Promise<void> {
		const missing = this.workerCount - this.workers.length;
		await Promise.all(Array.from({ length: missing }, () => this.startWorker()));
	}

	async ensureWorker(): Promise<void> {
		if (this.workers.length === 0) await this.startWorker();
	}

	/** Kills all workers and starts one, since a start takes seconds. */
	async replaceWorkers(): Promise<void> {
		await this.killWorkers();
		await this.startWorker();
	}

	async restartMain(): Promise<void> {
		await this.main.stop('SIGKILL');
		await this.startMain();
	}

	/** Lets the workers finish their work, stops every process, and starts them with the package in that folder. */
	async upgrade(nodesFolder: string): Promise<Process[]> {
		const { workers } = this;
		await Promise.all(workers.map((worker) => worker.stop('SIGTERM')));
		await this.main.stop('SIGTERM');
		this.nodesFolder = nodesFolder;
		await this.startMain();
		return await Promise.all(workers.map(() => this.startWorker()));
	}

	async killWorkers(workers = this.workers): Promise<void> {
		await Promise.all(workers.map((worker) => worker.stop('SIGKILL')));
	}

	async workerOf(executionId: string): Promise<Process> {
		return await until(`the worker of execution ${executionId}`, () =>
			this.workers.find(({ log }) => log.includes(`started execution ${executionId} `)),
		);
	}

	private async startServers(version: string): Promise<void> {
		// n8n has servers of its own, so that a store can be stopped under it.
		const database = await startServer('postgres');
		const queue = await startServer('redis');
		// Each test has a schema, and so a pool in each process, of its own.
		const args = ['-c', 'max_connections=600'];
		this.stores = {
			postgres: await startServer('postgres', { args }),
			redis: await startServer('redis'),
		};
		const port = await freePort();
		const pool = new Pool({ ...database.credential, max: 2, allowExitOnIdle: true });
		this.api = new Api(
			`http://${HOST}:${port}`,
			pool.on('error', () => undefined),
			version,
		);
		this.env = {
			...Object.fromEntries(OFF.map((name) => [name, 'false'])),
			PATH: this.n8n?.path,
			// Tests restart n8n often.
			NODE_COMPILE_CACHE,
			N8N_UNVERIFIED_PACKAGES_ENABLED: 'true',
			N8N_LISTEN_ADDRESS: HOST,
			N8N_HOST: HOST,
			N8N_PORT: String(port),
			N8N_ENCRYPTION_KEY: PASSWORD,
			IDEMPOTENCY_INTAKE_KEY: INTAKE_KEY,
			N8N_DISABLED_MODULES: version === N8N_2 ? 'mcp-registry' : undefined,
			EXECUTIONS_MODE: this.workerCount > 0 ? 'queue' : 'regular',
			DB_TYPE: 'postgresdb',
			DB_POSTGRESDB_HOST: HOST,
			DB_POSTGRESDB_PORT: String(database.port),
			DB_POSTGRESDB_DATABASE: 'postgres',
			DB_POSTGRESDB_PASSWORD: PASSWORD,
			QUEUE_BULL_REDIS_HOST: HOST,
			QUEUE_BULL_REDIS_PORT: String(queue.port),
			QUEUE_BULL_REDIS_PASSWORD: PASSWORD,
			// Notices a dead worker within seconds, yet bears with a busy one on two cores.
			QUEUE_WORKER_LOCK_DURATION: '12000',
			QUEUE_WORKER_LOCK_RENEW_TIME: '1000',
			QUEUE_WORKER_STALLED_INTERVAL: '2000',
		};
	}

	private async launch(
		role: 'start' | 'worker' | 'webhook',
		withPackage: boolean,
		more = {},
	): Promise<Process> {
		const home = scratchFolder('n8n');
		mkdirSync(join(home, '.n8n'));
		if (withPackage) symlinkSync(this.nodesFolder, join(home, '.n8n/nodes'));
		const env = {
			...this.env,
			...more,
			HOME: home,
			N8N_RUNNERS_BROKER_PORT: String(await freePort()),
		};
		if (this.image) return new Container(this.image, role, env);
		return new Process(`n8n ${role}`, [...this.n8n!.command, role], { cwd: home, env });
	}
}
