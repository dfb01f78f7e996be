import { STORES } from '../../test/support/servers';
import { inBatches, race } from '../measure';
import { guardEvents } from '../ours';
import { bareSql } from '../peers/bareSql';
import { powertools } from '../peers/powertools';
import type { Report } from '../report';
import type { Stage } from '../stage';

// Short and many, so that a drift in the machine's speed meets every runner alike.
const ROUNDS = 21;

/** One event at a time, as webhooks bring them. */
export async function guard(stage: Stage, report: Report): Promise<void> {
	for (const store of STORES) {
		const server = await stage.start(store);
		const ours = (name: string, keepInput: boolean) => {
			const opened = stage.open(server);
			return inBatches(name, 1, (batch) => guardEvents(opened, batch, { keepInput }));
		};
		const peer =
			store === 'redis' ? await powertools(stage, server) : await bareSql(stage.pool(server));
		const runners = [ours('ours', false), peer, ours('ours keeping input', true)];
		const rates = await race(runners, store === 'redis' ? 1000 : 300, ROUNDS);
		report.row(`guard-${store}`, 0.7, rates.slice(0, 2), rates.slice(2));
	}
}
