import { randomToken } from '../../core/ids';
import { MAX_JOBS_AT_ONCE } from '../../core/limits';
import { toScope } from '../../core/scope';
import { queueIn } from '../support/queues';
import { STORES } from '../support/servers';
import { names, useServer } from '../support/stores';

describe.each(STORES)('what a webhook keeps in %s', (name) => {
	const kit = useServer(name);

	it('adds a tally once, however often it is sent', async () => {
		const [{ webhooks }, queue, receipt] = [kit.open(), randomToken(), randomToken()];
		expect(await webhooks.countRequests(queue)).toBeUndefined();
		const tally = { filtered: 2, refused: 3, reason: 'stale' } as const;
		await Promise.all(names(5).map(() => webhooks.addRequests(queue, tally, receipt)));
		await Promise.all(names(5).map(() => webhooks.addRequests(queue, tally)));
		expect(await webhooks.countRequests(queue)).toMatchObject({
			filtered: 12,
			refused: 18,
			run: { count: 18, reason: 'stale' },
		});
	});

	it('ends a run of refusals only by a verified request after a quiet time', async () => {
		const store = kit.open();
		const queue = queueIn(store);
		const { id } = queue;
		const countsAfter = async (changes: object) => {
			await store.webhooks.addRequests(id, { filtered: 0, refused: 0, ...changes });
			return await store.webhooks.countRequests(id);
		};
		const { run } = (await countsAfter({ refused: 1, reason: 'no_signature' }))!;
		await queue.clockPasses(5);
		expect(await countsAfter({ endsRunAfterMs: 60_000 })).toEqual({ filtered: 0, refused: 1, run });
		expect(await countsAfter({ endsRunAfterMs: 5 })).toEqual({ filtered: 0, refused: 1 });
		const next = (await countsAfter({ refused: 1, reason: 'stale' }))!.run!;
		expect([next.count, next.since > run!.since]).toEqual([1, true]);
	});

	it("keeps a queue's label when a node without one names it", async () => {
		const queue = toScope(randomToken(), 'jobs');
		await kit.open().queues.add(queue, 'Shop / Events');
		await kit.open().queues.add(queue);
		expect(await kit.open().queues.list()).toContainEqual({ ...queue, label: 'Shop / Events' });
	});

	it('stores the largest batch of events in one atomic operation', async () => {
		const store = kit.open();
		const [queue, operations] = [queueIn(store), jest.spyOn(store.connection, 'run')];
		const events = names(MAX_JOBS_AT_ONCE).map((event) => ({ event, payload: 'x'.repeat(4000) }));
		await queue.enqueue(events, { allOrNone: true });
		expect(operations.mock.calls.length).toBe(1);
		expect(await queue.counts()).toMatchObject({ waiting: MAX_JOBS_AT_ONCE });
	});
});
