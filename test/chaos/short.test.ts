import { cluster } from '../support/jest/sites';
import { runChaos, WORKERS } from './run';
import { OURS } from './strands';

describe('a short chaos run', () => {
	beforeAll(async () => {
		while (cluster.workers.length < WORKERS) await cluster.startWorker();
	});

	it('duplicates, loses and misorders nothing through one fault of each kind', async () => {
		const { verdicts, struck } = await runChaos(cluster, {
			store: 'postgres',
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
	}, 900_000);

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
