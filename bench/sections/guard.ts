import { inBatches, race } from '../measure';
import { guardEvents } from '../ours';
import { bareScripts } from '../peers/bareScripts';
import { bareSql } from '../peers/bareSql';
import { powertools } from '../peers/powertools';
import type { Report } from '../report';
import type { Stage } from '../stage';

const ROWS = [
	{ store: 'redis', kind: 'single', size: 1, count: 1000, target: 1 },
	{ store: 'redis', kind: 'batch', size: 1000, count: 7000, target: 1.5 },
	{ store: 'postgres', kind: 'single', size: 1, count: 300, target: 0.7 },
	{ store: 'postgres', kind: 'batch', size: 1000, count: 4000, target: 0.7 },
] as const;

// Short and many, so that a drift in the machine's speed meets every runner alike.
const ROUNDS = 21;

export async function guard(stage: Stage, report: Report): Promise<void> {
	for (const { store, kind, size, count, target } of ROWS) {
		const server = await stage.start(store);
		const ours = (name: string, keepInput: boolean) => {
			const opened = stage.open(server);
			return inBatches(name, size, (batch) => guardEvents(opened, batch, { keepInput }));
		};
		const peers =
			store === 'redis'
				? [
						await powertools(stage, server, Math.min(size, 100)),
						await bareScripts(stage.redis(server), size),
					]
				: [
						await bareSql(stage.pool(server), size, true),
						await bareSql(stage.pool(server), size, false),
					];
		const rates = await race(
			[ours('ours', false), ...peers, ours('ours keeping input', true)],
			count,
			ROUNDS,
		);
		report.row(`guard-${store}-${kind}`, target, rates.slice(0, 2), rates.slice(2));
	}
}
