import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { until } from './until';

const running = new Set<Process>();
const folders: string[] = [];

/** A temporary folder that `cleanUp` removes. */
export function scratchFolder(name: string): string {
	const folder = mkdtempSync(join(tmpdir(), `idempotency-guard-${name}-`));
	folders.push(folder);
	return folder;
}

/** Stops every process that was started here and removes every scratch folder. */
export async function cleanUp(): Promise<void> {
	await Promise.all([...running].map((each) => each.stop()));
	for (const folder of folders.splice(0)) rmSync(folder, { recursive: true, force: true });
}

/** Children lead their own process groups, so Ctrl-C does not reach them without this. */
export function cleanUpOnSignals(): void {
	for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
		process.on(signal, () => void cleanUp().finally(() => process.exit(130)));
	}
	process.on('exit', () => running.forEach((each) => each.signal('SIGKILL')));
}

/** A child process together with its own children. */
export class Process {
	log = '';
	private readonly child: ChildProcess;
	private readonly exited: Promise<unknown>;
	private stoppedWith?: NodeJS.Signals;

	constructor(
		readonly name: string,
		[program, ...args]: string[],
		options: SpawnOptions = {},
		private readonly stopSignal: NodeJS.Signals = 'SIGKILL',
	) {
		this.child = spawn(program, args, {
			...options,
			detached: true,
			stdio: ['ignore', 'pipe', 'pipe'],
		});
		for (const stream of [this.child.stdout, this.child.stderr]) {
			stream!.on('data', (text: Buffer) => (this.log += text.toString()));
		}
		running.add(this);
		this.exited = once(this.child, 'exit').finally(() => {
			this.signal('SIGKILL');
			running.delete(this);
		});
	}

	get pid(): number {
		return this.child.pid!;
	}

	get isRunning(): boolean {
		return running.has(this);
	}

	async waitFor(what: string, condition: () => unknown): Promise<void> {
		const check = async () => {
			if (!this.isRunning) throw new Error(`${this.name} exited:\n${this.log.slice(-4000)}`);
			return await condition();
		};
		await until(`${this.name} ${what}`, check, 300_000);
	}

	async waitForLog(text: string): Promise<void> {
		await this.waitFor(`to log "${text}"`, () => this.log.includes(text));
	}

	signal(signal: NodeJS.Signals): void {
		if (!this.isRunning) return;
		try {
			process.kill(-this.child.pid!, signal);
		} catch (error) {
			if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
		}
	}

	/** Sends each signal once, because a second SIGTERM ends n8n without its graceful shutdown. */
	async stop(signal = this.stopSignal): Promise<void> {
		if (this.stoppedWith !== signal) this.signal(signal);
		this.stoppedWith = signal;
		await this.exited;
	}
}
