import { digestOf, randomToken } from '../../core/ids';
import { queueIn } from '../support/queues';
import { STORES } from '../support/servers';
import { names, useServer } from '../support/stores';

describe.each(STORES)('in %s,', (name) => {
	const kit = useServer(name);

	describe("a destination's state", () => {
		const fail = (id: string, job: string) => (state?: any) => ({
			...{ id, address: 'api.example.com', changedAt: 1 },
			failedJobs: [...(state?.failedJobs ?? []), job],
		});

		it('keeps every change of processes that make them at the same time', async () => {
			const id = digestOf(randomToken());
			const processes = [kit.open(), kit.open(), kit.open()];
			await Promise.all(
				names(12).map((job, at) => processes[at % 3].destinations.change(id, fail(id, job))),
			);
			const { destinations } = kit.open();
			await destinations.read();
			expect(destinations.stateOf(id)!.failedJobs!.toSorted()).toEqual(names(12).toSorted());
		});

		it('is neither deleted nor brought back by a process that knows only an old one', async () => {
			const id = digestOf(randomToken());
			const [one, other] = [kit.open().destinations, kit.open().destinations];
			await one.change(id, fail(id, 'a'));
			await other.change(id, fail(id, 'b'));
			const kept = await one.change(id, (state) =>
				state?.failedJobs?.includes('b') ? state : undefined,
			);
			expect(kept).toMatchObject({ failedJobs: ['a', 'b'] });
			await other.change(id, () => undefined);
			expect(await one.change(id, fail(id, 'c'))).toMatchObject({ failedJobs: ['c'] });
		});

		it('keeps the end of a hold that people were told of, when no call has come for long', async () => {
			const { destinations } = kit.open();
			const [told, untold] = [1, 2].map(() => digestOf(randomToken()));
			const hold = { cause: 'outage' as const, seen: 'was answered 503', since: 0, until: 10 };
			for (const [id, toldBy] of [[told, 'queue'], [untold]])
				await destinations.change(id, () => ({
					id,
					address: 'a',
					changedAt: 0,
					hold: { ...hold, toldBy },
				}));
			const leftAt = async (hours: number) => {
				await destinations.sweep(hours * 3_600_000);
				await destinations.read();
				return [told, untold].map((id) => destinations.stateOf(id));
			};
			const ended = { toldBy: 'queue', at: 3_600_000, isUntried: true };
			for (const hours of [1, 2]) expect(await leftAt(hours)).toMatchObject([{ ended }, undefined]);
			expect(await leftAt(26)).toEqual([undefined, undefined]);
		});

		it('is probed by one process, and by another once that has been silent for too long', async () => {
			const id = digestOf(randomToken());
			const all = [kit.open(), kit.open(), kit.open()].map((store) => store.destinations);
			const hold = { cause: 'outage' as const, seen: 'was answered 503', since: 0, until: 10 };
			await all[0].change(id, () => ({ id, address: 'api.example.com', changedAt: 0, hold }));
			const probesAt = async (now: number) => {
				for (const { clock } of all) jest.spyOn(clock, 'now').mockReturnValue(now);
				const got = await Promise.all(all.map((each) => each.beginProbe(id)));
				for (const each of all) each.probes.get(id)?.end();
				return got.filter(Boolean).length;
			};
			expect([
				await probesAt(9),
				await probesAt(10),
				await probesAt(20_000),
				await probesAt(31_000),
			]).toEqual([0, 1, 0, 1]);
		});
	});

	describe('the jobs that wait for a destination', () => {
		const [A, B] = ['a', 'b'].map((digit) => digit.repeat(32));

		it('are listed by destination, those that have failed there last, until they go on', async () => {
			const queue = queueIn(kit.open());
			const list = (most = 10) => queue.store.listWaiting(queue.id, most);
			expect(await list()).toEqual([]);
			for (const terms of [
				{ waitsFor: A, hasFailedThere: true },
				{ waitsFor: B },
				{ waitsFor: A },
				{},
				{ waitsFor: A },
			]) {
				await queue.enqueue(['x']);
				await (await queue.take()).settle({ outcome: 'later', delayMs: 600_000, ...terms });
			}
			expect(await list(2)).toEqual([
				{ destination: A, count: 3, ids: [3, 5] },
				{ destination: B, count: 1, ids: [2] },
			]);

			await queue.store.promote(queue.id, [2, 3]);
			const left = [{ destination: A, count: 2, ids: [5, 1] }];
			expect(await list()).toEqual(left);
			await (await queue.take()).settle({ outcome: 'later', delayMs: 600_000 });
			expect(await list()).toEqual(left);
		});
	});
});
