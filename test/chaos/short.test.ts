import { cluster } from '../support/jest/sites';
import { STORES } from '../support/servers';
import { runChaos, WORKERS } from './run';
import { OURS } from './strands';

describe('a short chaos run', () => {
	beforeAll(async () => {
		while (cluster.workers.length < WORKERS) await cluster.startWorker();
	});
	afterAll(() => cluster.killWorkers(cluster.workers.slice(2)));

	it.each(STORES)(
		'duplicates, loses and misorders nothing on %s, through one fault of each kind',
		async (store) => {
			const { verdicts, struck } = await runChaos(cluster, {
				store,
				seed: 1,
				events: 400,
				faults: 7,
				strands: [...OURS],
			});
			expect(Object.keys(struck)).toHaveLength(7);
			for (const verdict of verdicts) {
				expect(verdict).toMatchObject({ duplicated: [], lost: [], misordered: [] });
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
