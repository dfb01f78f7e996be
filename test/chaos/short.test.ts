import { cluster } from '../support/jest/sites';
import type { StoreName } from '../support/servers';
import type { Fault } from './faults';
import { runChaos, WORKERS } from './run';
import { strandsOn } from './strands';

describe('a short chaos run', () => {
	beforeAll(async () => {
		while (cluster.workers.length < WORKERS) await cluster.startWorker();
	});

	it.each<[StoreName, Fault[]]>([
		['postgres', ['freeze', 'cut', 'crashStore', 'lock', 'killMain', 'killIntake']],
		['redis', ['kill', 'terminate', 'halfOpen', 'slowStore', 'full']],
	])(
		'duplicates, loses and misorders nothing on %s through %j',
		async (store, kinds) => {
			// Waiting for "waits" alone would take over a minute, and "keyed" is there for the upgrade.
			const strands = strandsOn(store).filter((strand) => !['waits', 'keyed'].includes(strand));
			const { verdicts, struck } = await runChaos(cluster, {
				store,
				seed: 1,
				events: 200,
				faults: kinds.length,
				kinds,
				strands,
			});
			expect(Object.keys(struck).sort()).toEqual(kinds.toSorted());
			for (const verdict of verdicts) {
				expect(verdict).toMatchObject({ duplicated: [], lost: [], misordered: [], needless: [] });
				expect(Math.min(verdict.accepted, verdict.calls)).toBeGreaterThan(0);
			}
		},
		900_000,
	);

	it('finds the duplicates that Remove Duplicates lets through', async () => {
		const { verdicts } = await runChaos(cluster, {
			store: 'redis',
			seed: 1,
			events: 200,
			faults: 0,
			strands: ['removeDuplicates'],
		});
		expect(verdicts[0].duplicated.length).toBeGreaterThan(0);
	});
});
