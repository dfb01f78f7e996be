import { setTimeout as sleep } from 'node:timers/promises';

import type { Random } from 'random-js';

import type { Cluster } from '../support/n8n/cluster';
import type { Process } from '../support/process';
import type { Proxy } from '../support/proxy';
import type { Server } from '../support/servers';
import { until } from '../support/until';

export type Fault =
	'kill' | 'terminate' | 'freeze' | 'killMain' | 'crashStore' | 'cut' | 'halfOpen';

/** Longer than a call's time limit, so that a half-open connection alone does not cost a lease. */
export const LEASE_MS = 16_000;

export interface Freeze {
	worker: Process;
	from: number;
	to: number;
}

const MOST_AT_ONCE = 2;

/** Strikes a cluster and its store, and mends what was struck. */
export class Saboteur {
	readonly struck: Partial<Record<Fault, number>> = {};
	readonly freezes: Freeze[] = [];
	private readonly healthy: Process[];
	private readonly mending = new Map<Promise<void>, Fault>();

	constructor(
		private readonly cluster: Cluster,
		private readonly store: Server,
		private readonly proxy: Proxy,
		private readonly random: Random,
	) {
		this.healthy = [...cluster.workers];
	}

	/** Waits until there is room for a fault: a worker must stay, and nothing can be restarted twice at once. */
	async roomFor(fault: Fault): Promise<void> {
		const isTaken = () =>
			['killMain', 'crashStore', 'cut'].includes(fault) &&
			[...this.mending.values()].includes(fault);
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
		await this.cluster.restartMain();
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
}
