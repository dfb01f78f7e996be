import { Dispatcher } from '../../core/jobs/dispatcher';
import { until } from '../support/until';

describe('the dispatcher', () => {
	let dispatcher: Dispatcher;
	afterEach(() => dispatcher.stop());

	function start(outlook: { startable: number; freeSlots: number }, changes = {}) {
		const world = {
			outlook,
			answered: new Set<string>(),
			wakeUps: [] as Array<{ id: string; end: () => void }>,
			warnings: [] as string[],
			surveys: 0,
			fault: undefined as Error | undefined,
			async look(times = 3) {
				const from = world.surveys;
				await until('surveys', () => (dispatcher.nudge(), world.surveys >= from + times));
			},
		};
		dispatcher = new Dispatcher({
			limits: { concurrency: 10, batchSize: 10 },
			pollMs: 600_000,
			idleMs: 600_000,
			survey: (ids) => {
				world.surveys++;
				const answered = ids.filter((id) => world.answered.has(id));
				return world.fault
					? Promise.reject(world.fault)
					: Promise.resolve({ ...world.outlook, answered });
			},
			wake: (id) => new Promise<void>((end) => world.wakeUps.push({ id, end })),
			warn: (message) => world.warnings.push(message),
			...changes,
		});
		return world;
	}

	it.each([
		[25, 10, 3],
		[500, 4, 4],
		[0, 10, 0],
	])(
		'for %i jobs and %i slots sends %i wake-ups, however often it looks',
		async (startable, freeSlots, sent) => {
			const world = start({ startable, freeSlots });
			await world.look();
			expect(world.wakeUps).toHaveLength(sent);
		},
	);

	it('sends another once the store has seen the first, even if n8n never reports its end', async () => {
		const world = start({ startable: 1, freeSlots: 1 });
		await world.look();
		world.answered.add(world.wakeUps[0].id);
		await world.look();
		expect(world.wakeUps).toHaveLength(2);
	});

	it('forgets a wake-up that never reports back', async () => {
		const world = start({ startable: 1, freeSlots: 1 }, { forgetAfterMs: 10, pollMs: 10 });
		await until('another', () => world.wakeUps.length > 1);
		expect(world.wakeUps[1].id).not.toBe(world.wakeUps[0].id);
	});

	it('says once that wake-ups have long gone unanswered', async () => {
		const onLongSilence = jest.fn();
		const quick = { forgetAfterMs: 1, pollMs: 10, onLongSilence };
		const world = start({ startable: 1, freeSlots: 1 }, quick);
		await until('the report', () => onLongSilence.mock.calls.length > 0);
		await world.look();
		expect([world.wakeUps.length, onLongSilence.mock.calls.length]).toEqual([6, 1]);
	});

	it('backs off, and says why, while wake-ups end without taking anything', async () => {
		const sentAt: number[] = [];
		const world = start(
			{ startable: 1, freeSlots: 1 },
			{ wake: () => Promise.reject(new Error(`${sentAt.push(performance.now())}`)) },
		);
		await until('the warning', () => world.warnings.length > 0);
		expect(world.warnings[0]).toContain('have this package');
		expect(sentAt[4] - sentAt[3]).toBeGreaterThanOrEqual(800);
	});

	it('outlasts a store that is down', async () => {
		const world = start({ startable: 0, freeSlots: 1 });
		world.fault = new Error('Down');
		await world.look();
		world.fault = undefined;
		world.outlook.startable = 1;
		await world.look();
		expect(world.wakeUps).toHaveLength(1);
	});
});
