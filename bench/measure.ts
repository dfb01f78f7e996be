import { randomUUID } from 'node:crypto';

export interface Runner {
	name: string;
	/** Sets a round up, untimed, and returns its timed part. That throws unless it did all its work. */
	round(count: number): Promise<() => Promise<unknown>> | (() => Promise<unknown>);
	/** Runs after each round, untimed. */
	after?(): Promise<void>;
}

export interface Event {
	id: string;
	type: string;
	amount: number;
}

/** New events, each of about 90 bytes, parsed as a webhook's would be. */
export const events = (count: number): Event[] =>
	Array.from({ length: count }, () =>
		JSON.parse(`{"id":"evt_${randomUUID()}","type":"invoice.paid","amount":4200}`),
	);

export const batches = (count: number, size: number): Event[][] =>
	Array.from({ length: count / size }, () => events(size));

/** A runner that is given new events, a batch at a time. */
export const inBatches = (
	name: string,
	size: number,
	handle: (batch: Event[]) => Promise<unknown>,
): Runner => ({
	name,
	round(count) {
		const all = batches(count, size);
		return async () => {
			for (const batch of all) await handle(batch);
		};
	},
});

export function percentile(values: number[], share: number): number {
	return values.toSorted((a, b) => a - b)[Math.floor(values.length * share)];
}

export const median = (values: number[]) => percentile(values, 0.5);

export async function timeMs(work: () => Promise<unknown>): Promise<number> {
	const startedAt = performance.now();
	await work();
	return performance.now() - startedAt;
}

export async function medianMs(times: number, work: () => Promise<unknown>): Promise<number> {
	const spans = [];
	while (spans.length < times) spans.push(await timeMs(work));
	return median(spans);
}

export interface Rate {
	name: string;
	perSecond: number;
}

/** Gives the runners turns, in an order that rotates, and returns each one's median after a warm-up. */
export async function race(runners: Runner[], count: number, rounds = 7): Promise<Rate[]> {
	const spans = runners.map((): number[] => []);
	for (let round = 0; round <= rounds; round++) {
		for (const turn of runners.keys()) {
			const index = (turn + round) % runners.length;
			spans[index].push(await timeMs(await runners[index].round(count)));
			await runners[index].after?.();
		}
	}
	return runners.map(({ name }, index) => ({
		name,
		perSecond: (1000 * count) / median(spans[index].slice(1)),
	}));
}
