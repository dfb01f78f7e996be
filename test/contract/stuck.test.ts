import { LONG_MS, POLICY, queueIn } from '../support/queues';
import { STORES } from '../support/servers';
import { useServer } from '../support/stores';

const BACKS_OFF = { policy: { ...POLICY, backoffMs: LONG_MS } };
const inGroup = (group: string, count: number) => Array(count).fill({ payload: 'x', group });

describe.each(STORES)('in %s, a look for what is stuck', (name) => {
	const kit = useServer(name);
	const open = () => {
		const queue = queueIn(kit.open());
		return { ...queue, stuck: () => queue.store.findStuck(queue.id) };
	};

	it('finds no group while its first job is ready or running, or the rest are due later', async () => {
		const queue = open();
		expect(await queue.stuck()).toEqual({});
		await queue.enqueue(inGroup('later', 2).map((each) => ({ ...each, delayMs: LONG_MS })));
		expect(await queue.stuck()).toEqual({});
		await queue.enqueue(inGroup('moving', 2));
		expect(await queue.stuck()).toEqual({ blockedSince: expect.any(Number) });
		const run = await queue.take();
		expect(await queue.stuck()).toEqual({ blockedSince: expect.any(Number) });
		await run.done();
		expect(await queue.stuck()).toEqual({});
	});

	it('finds the groups behind a failing, a suspended and a dead job, the oldest first', async () => {
		const queue = open();
		await queue.enqueue(inGroup('moving', 2));
		await queue.take();
		await queue.enqueue(inGroup('failing', 4));
		await (await queue.take(BACKS_OFF)).fail();
		await queue.clockPasses(1);
		await queue.enqueue(inGroup('suspended', 2));
		await (await queue.take()).extend({ suspended: true });
		await queue.clockPasses(1);
		await queue.enqueue(inGroup('dead', 3), { blocksGroup: true });
		await (await queue.take()).kill();

		for (const [count, id, state, behind] of [
			[3, 3, 'delayed', 3],
			[2, 7, 'suspended', 1],
			[1, 9, 'dead', 2],
		] as const) {
			expect((await queue.stuck()).groups).toMatchObject({ count, behind, job: { id, state } });
			await queue.store.cancel(queue.id, [id]);
		}
		expect((await queue.stuck()).groups).toBeUndefined();
	});

	it('finds the job that has failed most, and none that was put back or never tried', async () => {
		const queue = open();
		await queue.enqueue([{ payload: 'reminder', delayMs: LONG_MS }, 'put back']);
		await (await queue.take()).fail();
		await (await queue.take()).settle({ outcome: 'later', delayMs: LONG_MS });
		expect(await queue.stuck()).toEqual({});
		await queue.enqueue(['once']);
		await (await queue.take(BACKS_OFF)).fail();
		await queue.enqueue(['twice']);
		await (await queue.take()).fail();
		await (await queue.take(BACKS_OFF)).fail();
		expect((await queue.stuck()).failing).toMatchObject({ count: 2, job: { id: 4, attempts: 2 } });
	});
});
