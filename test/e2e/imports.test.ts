import { cluster, onSite } from '../support/jest/sites';
import { example, guard, splitOut, webhook, workflow } from '../support/n8n/workflow';
import { STORES } from '../support/servers';

const ids = (from: number, count: number) =>
	Array.from({ length: count }, (_, index) => from + index);
const LONG_MS = 900_000;

describe.each([1, 50])('5,000 rows in batches of %i, of which one throws', (batchSize) => {
	it.concurrent.each(STORES)(
		'G18: are each imported or listed, on %s',
		(store) =>
			onSite(store, async (site) => {
				const flow = await site.deploy(example('batch-import', { Loop: { batchSize } }));
				const rows = ids(1, 5000).map((id) => ({ id }));
				site.provider.answer = ({ body }) => ({ status: body.id === 3000 ? 500 : 200 });
				await flow.send(rows);
				await flow.settled(1, LONG_MS);
				// Rotated, so that some batches hold items for two outputs.
				await flow.send([...rows.slice(20), ...rows.slice(0, 20)]);
				expect((await flow.settled(2, LONG_MS)).map(({ status }) => status)).toEqual([
					'error',
					'success',
				]);

				expect(
					site.provider
						.at('/rows')
						.map(({ body }) => body.id)
						.sort((a, b) => a - b),
				).toEqual(ids(1, 5000));
				expect(
					site.provider
						.at('/alerts')
						.map(({ body }) => Number(body.key))
						.sort(),
				).toEqual(ids(3001 - batchSize, batchSize));
			})(),
		LONG_MS,
	);
});

describe('50,000 keys in batches of 1,000', () => {
	it.concurrent.each(STORES)(
		'G16: the first is still a duplicate, on %s',
		(store) =>
			onSite(store, async (site) => {
				const flow = await site.deploy(
					workflow(
						{
							Webhook: webhook(),
							Split: splitOut(),
							Guard: guard({ keySource: 'fields', keyFields: 'id' }),
						},
						['Webhook > Split > Guard'],
					),
				);
				for (const batch of ids(0, 50)) {
					await flow.send(ids(batch * 1000, 1000).map((id) => ({ id })));
					expect((await flow.settled(batch + 1))[batch].status).toBe('success');
				}
				expect(
					(await cluster.api.outcome((await flow.executions())[49].id)).items('Guard'),
				).toHaveLength(1000);
				expect((await flow.run([{ id: 0 }])).details('Guard', 1)).toMatchObject([
					{ reason: 'done' },
				]);
			})(),
		LONG_MS,
	);
});
