import { setTimeout as sleep } from 'node:timers/promises';

import { Redis } from 'ioredis';
import { Client } from 'pg';
import type { Random } from 'random-js';

import type { Cluster } from '../support/n8n/cluster';
import type { Process } from '../support/process';
import type { Proxy } from '../support/proxy';
import type { Answer } from '../support/receiver';
import { HOST, PASSWORD, type Server } from '../support/servers';
import { until } from '../support/until';
import type { IntakeServers } from './intakeServers';
import type { Provider } from './provider';

export const FAULTS = [
	'kill',
	'freeze',
	'cut',
	'crashStore',
	'halfOpen',
	'terminate',
	'killMain',
	'killIntake',
	'slowStore',
	'lock',
	'full',
	'apiDown',
	'apiThrottles',
	'credentialExpires',
] as const;

export type Fault = (typeof FAULTS)[number] | 'upgrade';

/** Those that can strike a store. */
export const faultsOn = (store: string): Fault[] =>
	FAULTS.filter((fault) => fault !== 'full' || store === 'redis');

/** Of each of these, only one can be under way. */
const EXCLUSIVE: Fault[][] = [
	['killMain'],
	['killIntake'],
	['crashStore', 'lock', 'full'],
	['cut'],
	['slowStore'],
	['apiDown', 'apiThrottles', 'credentialExpires'],
];

/** Longer than a call's time limit, so that a half-open connection alone does not cost a lease. */
export const LEASE_MS = 16_000;

export interface Freeze {
	worker: Process;
	from: number;
	to: number;
}

const MOST_AT_ONCE = 2;

/** Strikes a cluster, its store and the API that it calls, and mends what was struck. */
export class Saboteur {
	readonly struck: Partial<Record<Fault, number>> = {};
	readonly freezes: Freeze[] = [];
	private readonly healthy: Process[];
	private readonly mending = new Map<Promise<void>, Fault>();

	constructor(
		private readonly cluster: Cluster,
		private readonly store: Server,
		private readonly proxy: Proxy,
		private readonly provider: Provider,
		private readonly random: Random,
		private readonly setting: {
			schema: string;
			upgrade: () => Promise<Process[]>;
			intake: IntakeServers;
		},
	) {
		this.healthy = [...cluster.workers];
	}

	/** Waits until there is room for a fault: a worker must stay, and nothing can be restarted twice at once. */
	async roomFor(fault: Fault): Promise<void> {
		const clashes = (other: Fault) =>
			[fault, other].includes('upgrade') ||
			EXCLUSIVE.some((each) => each.includes(fault) && each.includes(other));
		const isTaken = () => [...this.mending.values()].some(clashes);
		while (this.mending.size >= MOST_AT_ONCE || isTaken()) await Promise.race(this.mending.keys());
	}

	strike(fault: Fault): void {
		this.struck[fault] = (this.struck[fault] ?? 0) + 1;
		const mended: Promise<void> = this[fault]().then(() => void this.mending.delete(mended));
		// Whoever waits next hears of a failure.
		mended.catch(() => undefined);
		this.mending.set(mended, fault);
	}

	async allMended(): Promise<void> {
		await Promise.all(this.mending.keys());
	}

	private victim(): Process {
		return this.healthy.splice(this.random.integer(0, this.healthy.length - 1), 1)[0];
	}

	private async kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
		await this.victim().stop(signal);
		this.healthy.push(await this.cluster.startWorker());
	}

	private async terminate(): Promise<void> {
		await this.kill('SIGTERM');
	}

	private async freeze(): Promise<void> {
		const [worker, from] = [this.victim(), Date.now()];
		worker.signal('SIGSTOP');
		await sleep(LEASE_MS + 4000);
		this.freezes.push({ worker, from, to: Date.now() });
		worker.signal('SIGCONT');
		// n8n may give up on a worker that has been silent so long.
		await sleep(2000);
		this.healthy.push(worker.isRunning ? worker : await this.cluster.startWorker());
	}

	private async killMain(): Promise<void> {
		this.setting.intake.isMainDown = true;
		await this.cluster.restartMain();
		this.setting.intake.isMainDown = false;
	}

	private async killIntake(): Promise<void> {
		await this.setting.intake.kill(this.random.pick([[0], [1], [0, 1]]));
	}

	private async crashStore(): Promise<void> {
		await this.store.crash();
		await sleep(this.random.integer(0, 5000));
		await this.store.start();
	}

	private async cut(): Promise<void> {
		this.proxy.repliesToLose = this.random.integer(3, 12);
		await until('the replies to be lost', () => this.proxy.repliesToLose === 0);
	}

	private async halfOpen(): Promise<void> {
		this.proxy.silence();
		await sleep(10_000);
	}

	private async slowStore(): Promise<void> {
		this.proxy.delayMs = this.random.integer(300, 1500);
		await sleep(10_000);
		this.proxy.delayMs = 0;
	}

	/** Another session holds the row of every queue. Redis has no locks, so there all writes are paused. */
	private async lock(): Promise<void> {
		if (this.store.store === 'redis')
			return await this.tellRedis('CLIENT', 'PAUSE', '8000', 'WRITE').then(() => sleep(8000));
		const client = new Client(this.store.credential);
		await client.connect();
		await client
			.query(
				`BEGIN; SELECT FROM ${this.setting.schema}.idempotency_queues FOR UPDATE; SELECT pg_sleep(12)`,
			)
			// Locking several queues can deadlock, which only ends the fault early.
			.catch(() => undefined);
		await client.end();
	}

	private async full(): Promise<void> {
		await this.tellRedis('CONFIG', 'SET', 'maxmemory', '1');
		await sleep(10_000);
		await this.tellRedis('CONFIG', 'SET', 'maxmemory', '0');
	}

	private async apiDown(): Promise<void> {
		await this.refuse({ status: 503 });
	}

	/** A job spends the shorter pause in place, and the longer one in its queue. */
	private async apiThrottles(): Promise<void> {
		await this.refuse({ status: 429, headers: { 'retry-after': this.random.pick(['2', '8']) } });
	}

	private async credentialExpires(): Promise<void> {
		await this.refuse({ status: 401 });
	}

	private async refuse(answer: Answer): Promise<void> {
		this.provider.refusal = answer;
		await sleep(15_000);
		this.provider.refusal = undefined;
	}

	private async upgrade(): Promise<void> {
		this.healthy.length = 0;
		this.healthy.push(...(await this.setting.upgrade()));
	}

	private async tellRedis(command: string, ...args: string[]): Promise<void> {
		const client = new Redis({ host: HOST, port: this.store.port, password: PASSWORD });
		await client.call(command, ...args).finally(() => client.disconnect());
	}
}
