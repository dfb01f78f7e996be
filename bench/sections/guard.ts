import { race, under } from '../measure';
import { guardEvents } from '../ours';
import { bareScripts } from '../peers/bareScripts';
import { bareSql } from '../peers/bareSql';
import { powertools } from '../peers/powertools';
import type { Report } from '../report';
import type { Stage } from '../stage';

const ROWS = [
	{ store: 'redis', kind: 'single', size: 1, callers: 1, count: 1000, target: 0.7 },
	{ store: 'redis', kind: 'concurrent', size: 1, callers: 50, count: 3000, target: 1.2 },
	{ store: 'redis', kind: 'batch', size: 1000, callers: 1, count: 7000, target: 2 },
	{ store: 'postgres', kind: 'single', size: 1, callers: 1, count: 300, target: 0.7 },
	{ store: 'postgres', kind: 'concurrent', size: 1, callers: 50, count: 1000, target: 1.2 },
	{ store: 'postgres', kind: 'batch', size: 1000, callers: 1, count: 4000, target: 0.9 },
] as const;

/** As many as ours has for claims. */
const POSTGRES_CONNECTIONS = 4;

// Short and many, so that a drift in the machine's speed meets every runner alike.
const ROUNDS = 21;

export async function guard(stage: Stage, report: Report): Promise<void> {
	for (const { store, kind, count, target, ...load } of ROWS) {
		const server = await stage.start(store);
		const ours = (name: string, keepInput: boolean) => {
			const opened = stage.open(server);
			return under(name, load, (batch) => guardEvents(opened, batch, { keepInput }));
		};
		const peers =
			store === 'redis'
				? [
						await powertools(stage, server, Math.min(load.size * load.callers, 100)),
						await bareScripts(stage.redis(server), load),
					]
				: [
						await bareSql(stage.pool(server, POSTGRES_CONNECTIONS), load, true),
						await bareSql(stage.pool(server, POSTGRES_CONNECTIONS), load, false),
					];
		const rates = await race(
			[ours('ours', false), ...peers, ours('ours keeping input', true)],
			count,
			ROUNDS,
		);
		report.row(`guard-${store}-${kind}`, target, rates.slice(0, 2), rates.slice(2));
	}
}
