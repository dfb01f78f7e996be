// From Linux's /proc, since a process under a burst is too busy to say, and n8n's sandboxes are outside its heap.

import { readFileSync } from 'node:fs';

import type { Process } from '../test/support/process';

/** A process that grows past this is killed, so that it does not take the machine down. */
export const MOST_MIB = 6000;

const TICK_MS = 10;

export interface Usage {
	/** Of all its threads. */
	cpuMs: number;
	beforeMiB: number;
	peakMiB: number;
}

function read({ pid }: Process): { cpuMs: number; mib: number } | undefined {
	try {
		const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
		const [, kib] = /VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))!;
		return { cpuMs: TICK_MS * (Number(fields[11]) + Number(fields[12])), mib: Number(kib) / 1024 };
	} catch {
		// It has ended.
		return undefined;
	}
}

/** What a process uses during some work. */
export async function usageOf<T>(process: Process, work: () => Promise<T>): Promise<[T, Usage]> {
	const first = read(process)!;
	let [last, peakMiB] = [first, first.mib];
	const sample = () => {
		last = read(process) ?? last;
		peakMiB = Math.max(peakMiB, last.mib);
		if (last.mib > MOST_MIB) process.signal('SIGKILL');
	};
	const timer = setInterval(sample, 20);
	const result = await work().finally(() => clearInterval(timer));
	sample();
	return [result, { cpuMs: last.cpuMs - first.cpuMs, beforeMiB: first.mib, peakMiB }];
}
