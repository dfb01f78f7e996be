import { digestOf, randomToken } from '../../core/ids';
import { MAX_JOB_BYTES } from '../../core/limits';
import { LIMITS, LONG_MS, POLICY, queueIn } from '../support/queues';
import { STORES } from '../support/servers';
import { names, useServer } from '../support/stores';
import { until } from '../support/until';

describe.each(STORES)('jobs in %s', (name) => {
	const kit = useServer(name);
	let queue: ReturnType<typeof queueIn>;
	beforeEach(() => void (queue = queueIn(kit.open())));

	const inGroup = (...payloads: string[]) => payloads.map((payload) => ({ payload, group: 'a' }));
	const outcomes = (placed: Array<{ outcome: string }>) => placed.map(({ outcome }) => outcome);
	const jobAt = async (id: number) => (await queue.store.find(queue.id, [{ id }], true))[0].job!;
	const eventually = (changes = {}) =>
		until('a job', async () => {
			const run = await queue.take(changes);
			return run.jobs.length > 0 && run;
		});

	it('stores one of forty simultaneous copies, and tells the rest which job stands for them', async () => {
		const placed = (
			await Promise.all(names(40).map(() => queue.enqueue([{ payload: 'x', event: 'e' }])))
		).flat();
		expect(outcomes(placed).filter((outcome) => outcome === 'added')).toHaveLength(1);
		expect(new Set(placed.map(({ jobId }) => jobId)).size).toBe(1);
	});

	it('remembers an event ID from its first arrival, after its job is done, and no longer than asked', async () => {
		await queue.enqueue([{ payload: 'x', event: 'long' }]);
		await queue.enqueue([{ payload: 'x', event: 'short' }], { keepMs: 20 });
		await (await queue.take({ batchSize: 2 })).done();
		await queue.clockPasses(20);
		const again = ['long', 'short', 'short'].map((event) => ({ payload: 'x', event }));
		expect(outcomes(await queue.enqueue(again))).toEqual(['seen', 'added', 'seen']);
	});

	it('stores a job with a fault as dead, beside the others, and remembers its event ID', async () => {
		const faulty = { payload: 'bad', event: 'e', fault: 'No "é"\0', delayMs: LONG_MS };
		expect(outcomes(await queue.enqueue([faulty, 'good', faulty]))).toEqual([
			'added',
			'added',
			'seen',
		]);
		expect(await queue.dead()).toMatchObject([
			{ payloads: ['bad'], reason: 'invalid_event', message: faulty.fault, attempts: 0 },
		]);
		expect((await queue.take({ batchSize: 9 })).payloads).toEqual(['good']);
		await queue.store.redrive(queue.id, [(await queue.dead())[0].id]);
		expect((await queue.take()).payloads).toEqual(['bad']);
	});

	it('gives each job to one of many simultaneous takers, within the concurrency', async () => {
		await queue.enqueue(names(30));
		const runs = await Promise.all(
			names(40).map(() => queue.take({ concurrency: 7, batchSize: 3 })),
		);
		expect(runs.flatMap(({ payloads }) => payloads).sort()).toEqual(names(21).sort());
	});

	it('starts by priority, then in order, and not before a delay has passed', async () => {
		await queue.enqueue([
			{ payload: 'late', priority: 1000, delayMs: LONG_MS },
			{ payload: 'low', priority: -1000 },
			'first',
			'second',
			{ payload: 'high', priority: 1000, delayMs: 10 },
		]);
		await queue.clockPasses(10);
		expect((await queue.take({ batchSize: 9 })).payloads).toEqual([
			'high',
			'first',
			'second',
			'low',
		]);
		expect(await queue.counts()).toMatchObject({ waiting: 0, delayed: 1, running: 4, dead: 0 });
	});

	it('gives back payloads, labels and messages as they went in', async () => {
		const text = 'a\0 \ud800 😀 \\u0000 \'"]] --';
		const payload = JSON.stringify([text, [], {}]);
		await queue.enqueue([{ payload, labels: { key: text } }]);
		await (await queue.take()).settle({ outcome: 'dead', reason: 'rejected', message: text });
		expect(await queue.dead()).toMatchObject([
			{ payloads: [payload], labels: { key: text }, message: text },
		]);
	});

	it('carries a job of 16 MiB, and does not batch it with another', async () => {
		const payload = 'x'.repeat(MAX_JOB_BYTES);
		await queue.enqueue([{ payload, bytes: MAX_JOB_BYTES }, 'small']);
		expect((await queue.take({ batchSize: 2 })).payloads.map(({ length }) => length)).toEqual([
			MAX_JOB_BYTES,
		]);
	});

	it('gives the first answer when a reply is lost', async () => {
		const proxy = await kit.proxy();
		queue = queueIn(kit.open({ port: proxy.port }));
		await queue.counts();
		const withLostReply = <T>(step: () => Promise<T>) => ((proxy.repliesToLose = 1), step());
		expect(
			outcomes(await withLostReply(() => queue.enqueue(inGroup('x'), { rule: 'collect' }))),
		).toEqual(['added']);
		const run = await withLostReply(() => queue.take());
		expect(run.jobs).toMatchObject([{ payloads: ['x'], attempts: 1 }]);
		expect(await withLostReply(run.kill)).toEqual(new Set());
		expect(await withLostReply(() => queue.store.redrive(queue.id, [1]))).toEqual(new Set([1]));
		expect(await withLostReply(() => queue.store.discard(queue.id, [1], false))).toEqual(
			new Set([1]),
		);
	});

	it('gives a request that is made again its first answer, chunk by chunk', async () => {
		const arrivals = names(3000).map((name) => ({ payload: name, event: name }));
		const token = randomToken();
		await queue.enqueue(arrivals.slice(0, 2500), { token });
		expect(new Set(outcomes(await queue.enqueue(arrivals, { token })))).toEqual(new Set(['added']));
		expect(await queue.counts()).toMatchObject({ waiting: 3000 });
	});

	it('does not take a late "done" for a job that merely has the same ID', async () => {
		await queue.enqueue(['x']);
		const [stranger, { enqueuedAt }] = [{ leaseId: 'old', token: 'old' }, await jobAt(1)];
		await queue.store.settle(queue.id, stranger, [
			{ id: 1, enqueuedAt: enqueuedAt - 1, outcome: 'done' },
		]);
		expect(await queue.counts()).toMatchObject({ waiting: 1 });
	});

	it('lists dead jobs as they died, and finds jobs, in replies of a bounded size', async () => {
		await queue.enqueue(names(3).map((payload) => ({ payload, bytes: MAX_JOB_BYTES })));
		const runs = [await queue.take(), await queue.take(), await queue.take()];
		for (const run of runs.reverse()) await run.kill().then(() => queue.clockPasses(0));
		expect(await queue.dead({ withPayloads: false })).toMatchObject(
			[3, 2, 1].map((id) => ({ id, payloads: [] })),
		);
		const [{ id, diedAt }] = await queue.dead();
		expect(await queue.dead({ after: `${diedAt} ${id}` })).toMatchObject([{ payloads: ['k1'] }]);
		const matches = await queue.store.find(queue.id, [{ id: 1 }, { id: 9 }, { id: 3 }], true);
		expect(matches.map(({ job }) => job?.payloads)).toEqual([['k0'], undefined, ['k2']]);
	});

	it('clears a test queue of old jobs, but not of running or recent ones', async () => {
		await queue.enqueue(
			['running', ...inGroup('dead', 'blocked'), { payload: 'late', delayMs: LONG_MS }],
			{ blocksGroup: true },
		);
		await queue.take();
		await (await queue.take()).kill();
		await queue.store.dropStale(queue.id, LONG_MS);
		expect(await queue.counts()).toMatchObject({ waiting: 1, delayed: 1, running: 1, dead: 1 });
		await queue.store.dropStale(queue.id, 0);
		expect(await queue.counts()).toMatchObject({ waiting: 0, delayed: 0, running: 1, dead: 0 });
	});

	describe('attempts', () => {
		it('stay marked as crashed when the next is put off', async () => {
			await queue.enqueue(['x']);
			await queue.take({ leaseMs: 1 });
			await queue.clockPasses(1);
			await (await queue.take()).settle({ outcome: 'later', delayMs: 0, holdsQueue: false });
			expect((await queue.take()).jobs).toMatchObject([{ attempts: 2, reason: 'crashed' }]);
		});

		it('that a fault of the store has ended are counted apart, until a redrive', async () => {
			await queue.enqueue(['x']);
			for (const isStoreFault of [true, undefined, true])
				await (await queue.take()).settle({ outcome: 'later', delayMs: 0, isStoreFault });
			const last = await queue.take();
			expect(last.jobs).toMatchObject([{ attempts: 1, storeFaults: 2 }]);
			await last.kill();
			await queue.store.redrive(queue.id, [1]);
			expect((await queue.take()).jobs.map((job) => job.storeFaults)).toEqual([undefined]);
		});

		it('that Retry Later has ended are counted from the first, until a redrive', async () => {
			await queue.enqueue(['x']);
			const seen = [];
			for (const isCounted of [undefined, true, undefined, true]) {
				await (await queue.take()).settle({ outcome: 'later', delayMs: 0, isCounted });
				await queue.clockPasses(2);
				const { postponements, postponedSince } = await jobAt(1);
				seen.push([postponements, postponedSince]);
			}
			const since = seen[1][1];
			expect(since).toBeGreaterThanOrEqual((await jobAt(1)).enqueuedAt);
			expect(seen).toEqual([
				[undefined, undefined],
				[1, since],
				[1, since],
				[2, since],
			]);
			await (await queue.take()).kill();
			await queue.store.redrive(queue.id, [1]);
			const [{ postponements, postponedSince }] = (await queue.take()).jobs;
			expect([postponements, postponedSince]).toEqual([undefined, undefined]);
		});

		it('back off exponentially, with jitter, up to a limit', async () => {
			await queue.enqueue(names(50));
			const policy = { ...POLICY, maxAttempts: 9, maxBackoffMs: 500_000 };
			await (await queue.take({ batchSize: 50, policy })).fail();
			await (await queue.take({ batchSize: 50, policy })).fail();
			for (const [backoffMs, longestMs] of [
				[100_000, 400_000],
				[200_000, 500_000],
			]) {
				const run = await queue.take({ batchSize: 25, policy: { ...policy, backoffMs } });
				await run.fail();
				const pauses = await Promise.all(
					run.jobs.map(async ({ id }) => (await jobAt(id)).dueAt - run.startedAt),
				);
				expect(Math.min(...pauses)).toBeGreaterThanOrEqual(longestMs / 2);
				expect(Math.min(...pauses)).toBeLessThan(longestMs * 0.6);
				expect(Math.max(...pauses)).toBeGreaterThan(longestMs * 0.9);
				expect(Math.max(...pauses)).toBeLessThan(longestMs * 1.05);
			}
		});

		it('run alone after a crash, or go straight to the dead letters on request', async () => {
			await queue.enqueue(names(4));
			await queue.take({ batchSize: 2, leaseMs: 1 });
			await queue.clockPasses(1);
			const policy = { ...POLICY, retryCrashed: false };
			const retry = await queue.take({ batchSize: 9, leaseMs: 1, policy });
			expect(retry.jobs).toMatchObject([{ payloads: ['k0'], attempts: 2, reason: 'crashed' }]);
			await queue.clockPasses(1);
			expect(await queue.counts()).toMatchObject({ waiting: 3, dead: 1 });
		});

		it('are kept alive by renewal, but not by a stale token', async () => {
			await queue.enqueue(['x']);
			const run = await queue.take({ leaseMs: 1 });
			await queue.store.renew(queue.id, run.ticket, LONG_MS);
			await queue.clockPasses(1);
			expect(await queue.counts()).toMatchObject({ running: 1 });
			expect(await run.extend({ newToken: randomToken(), leaseMs: 1 })).toEqual(new Set([1]));
			expect(await run.extend({ newToken: randomToken() })).toEqual(new Set());
			await queue.store.renew(queue.id, run.ticket, LONG_MS);
			await queue.clockPasses(1);
			expect(await queue.counts()).toMatchObject({ running: 0, waiting: 1 });
		});

		it('end in the dead letters when a long Wait runs out', async () => {
			await queue.enqueue(['x']);
			await (await queue.take()).extend({ suspended: true, leaseMs: 1 });
			await queue.clockPasses(1);
			expect(await jobAt(1)).toMatchObject({ state: 'dead', reason: 'wait_expired', attempts: 1 });
		});

		it('are not used by Retry Later, which can hold the queue until it is resumed', async () => {
			await queue.enqueue(['x', 'y']);
			await (await queue.take()).settle({ outcome: 'later', delayMs: LONG_MS, holdsQueue: true });
			expect(await jobAt(1)).toMatchObject({ state: 'delayed', attempts: 0 });
			expect((await queue.take()).jobs).toEqual([]);
			await queue.store.setPaused(queue.id, false);
			expect((await queue.take()).payloads).toEqual(['y']);
		});
	});

	it('never starts more than the rate limit in any window, across takers', async () => {
		await queue.enqueue(names(40));
		const starts: number[] = [];
		await Promise.all(
			names(4).map(() =>
				until('all to start', async () => {
					const run = await queue.take({ batchSize: 3, rate: { starts: 5, windowMs: 150 } });
					starts.push(...run.jobs.map(() => run.startedAt));
					return starts.length === 40;
				}),
			),
		);
		starts.sort();
		expect(starts.filter((at, index) => starts[index + 5] - at < 150)).toEqual([]);
	});

	it('keeps a group waiting behind a dead job on request, until that is redriven', async () => {
		await queue.enqueue(inGroup('1', '2'), { blocksGroup: true });
		await (await queue.take()).kill();
		expect((await queue.take()).jobs).toEqual([]);
		await queue.store.redrive(queue.id, [1]);
		expect((await queue.take({ batchSize: 2 })).payloads).toEqual(['1']);
	});

	describe('debouncing', () => {
		const debounce = (changes = {}, rule: 'collect' | 'replace' = 'collect') => ({
			rule,
			debounce: { quietMs: 100_000, maxWaitMs: LONG_MS, maxCount: 99, ...changes },
		});

		it.each(['collect', 'replace'] as const)(
			'by %s restarts the quiet period, up to the maximum wait and count',
			async (rule) => {
				const add = async (changes = {}) =>
					await jobAt((await queue.enqueue(inGroup('x'), debounce(changes, rule)))[0].jobId);
				const first = await add();
				expect(first.dueAt).toBe(first.enqueuedAt + 100_000);
				await queue.clockPasses(5);
				expect((await add()).dueAt).toBeGreaterThan(first.dueAt + 4);
				expect((await add({ maxWaitMs: 50_000 })).dueAt).toBe(first.enqueuedAt + 50_000);
				expect(await add({ maxCount: 4 })).toMatchObject({
					state: 'ready',
					payloads: Array(rule === 'collect' ? 4 : 1).fill('x'),
				});
			},
		);

		it('closes a job that is full, and begins another', async () => {
			const large = ['1', '2', '3'].map((payload) => ({
				payload,
				group: 'a',
				bytes: MAX_JOB_BYTES / 2,
			}));
			expect(outcomes(await queue.enqueue(large, debounce({ quietMs: 20 })))).toEqual([
				'added',
				'collected',
				'added',
			]);
			const run = await queue.take();
			expect(run.payloads).toEqual(['1', '2']);
			await run.done();
			expect((await eventually()).payloads).toEqual(['3']);
		});
	});

	it('never replaces or joins a job that came by another rule', async () => {
		await queue.enqueue(inGroup('1'));
		expect(outcomes(await queue.enqueue(inGroup('2'), { rule: 'replace' }))).toEqual(['added']);
		expect(outcomes(await queue.enqueue(inGroup('3'), { rule: 'collect' }))).toEqual(['added']);
	});

	it('finds a job by its ID, its event ID or its group', async () => {
		await queue.enqueue([{ payload: '1', event: 'e', group: 'a' }, ...inGroup('2')]);
		await (await queue.take()).done();
		const queries = [
			{ id: 2 },
			{ group: digestOf('a') },
			{ event: digestOf('e') },
			{ id: 3 },
			{ group: digestOf('e') },
		];
		const matches = await queue.store.find(queue.id, queries, false);
		expect(matches.map(({ id, job }) => [id, job?.state])).toEqual([
			[2, 'ready'],
			[2, 'ready'],
			[1, undefined],
			[undefined, undefined],
			[undefined, undefined],
		]);
	});

	it('finds a job by an event ID that has expired, which marks no duplicate, until the job is gone', async () => {
		const events = ['plain', 'first', 'joined'];
		await queue.enqueue([{ payload: 'x', event: 'plain' }], { keepMs: 1 });
		await queue.enqueue(
			events.slice(1).map((event) => ({ payload: 'x', event, group: 'a' })),
			{ keepMs: 1, rule: 'collect' },
		);
		await queue.clockPasses(1);
		// A batch this large always clears expired event IDs away.
		const sweep = () => queueIn(kit.open()).enqueue(names(100));
		const found = async () =>
			(
				await queue.store.find(
					queue.id,
					events.map((event) => ({ event: digestOf(event) })),
					false,
				)
			).map(({ id }) => id);
		expect(await found()).toEqual([1, 2, 2]);
		await sweep();
		expect(await found()).toEqual([1, 2, 2]);
		expect(await queue.enqueue([{ payload: 'x', event: 'plain' }], { keepMs: 1 })).toEqual([
			{ outcome: 'added', jobId: 4 },
		]);
		await queue.clockPasses(1);
		await (await queue.take({ batchSize: 2 })).done();
		expect(await found()).toEqual([4, undefined, undefined]);
	});

	it('finds the job of a group that died last', async () => {
		await queue.enqueue([...inGroup('1', '2', '3'), { payload: '4', group: 'b' }]);
		for (let left = 4; left > 0; left--) await (await queue.take()).kill();
		await queue.store.discard(queue.id, [3], true);
		const group = digestOf('a');
		expect(await queue.store.find(queue.id, [{ group }], false)).toMatchObject([
			{ job: { id: 2, state: 'dead' } },
		]);
	});

	it("frees a suspended run's slot but not its group, and lists it until it resumes", async () => {
		await queue.enqueue([...inGroup('1', '2'), 'other']);
		const one = { concurrency: 1 };
		const run = await queue.take(one);
		await run.extend({ suspended: true, instance: 'n8n' });
		expect(await queue.counts()).toMatchObject({ running: 0, suspended: 1, waiting: 2 });
		const listed = [{ ...run.ticket, instance: 'n8n', jobs: [{ id: 1, state: 'suspended' }] }];
		expect(await queue.store.listSuspended(queue.id, '', 9)).toMatchObject(listed);
		expect(await queue.store.listSuspended(queue.id, run.ticket.leaseId, 9)).toEqual([]);
		expect((await queue.take({ ...one, batchSize: 9 })).payloads).toEqual(['other']);

		await run.extend({ newToken: randomToken() });
		expect(await queue.counts()).toMatchObject({ running: 2, suspended: 0 });
		expect(await queue.store.listSuspended(queue.id, '', 9)).toEqual([]);
	});

	it('cancels a job in any state, and a running one keeps its group until its attempt ends', async () => {
		await queue.enqueue([...inGroup('running', 'next'), 'dead', 'suspended', 'ready']);
		const [running, dead, suspended] = [await queue.take(), await queue.take(), await queue.take()];
		await dead.kill();
		await suspended.extend({ suspended: true });
		expect(await queue.store.cancel(queue.id, [1, 3, 4, 5, 6])).toEqual(new Set([1, 3, 4, 5]));
		expect(await queue.counts()).toMatchObject({ running: 1, waiting: 1, suspended: 0, dead: 0 });
		expect(await queue.store.listSuspended(queue.id, '', 9)).toEqual([]);
		expect([await running.extend(), await suspended.extend()]).toEqual([new Set(), new Set()]);
		expect((await queue.take()).jobs).toEqual([]);
		await running.fail();
		expect((await queue.take({ batchSize: 9 })).payloads).toEqual(['next']);
	});

	it('tells a trigger what could start, and which wake-ups were answered', async () => {
		const survey = (wakeUps: string[] = []) =>
			queue.store.survey(queue.id, { ...LIMITS, concurrency: 3 }, wakeUps);
		expect(await survey()).toEqual({ startable: 0, freeSlots: 3, answered: [], hasWaiting: false });
		await queue.enqueue(['x', 'y', { payload: 'z', delayMs: 100_000 }]);
		await queue.take({ wakeUp: 'one' });
		const outlook = await survey(['one', 'two']);
		expect(outlook).toMatchObject({ startable: 1, freeSlots: 2, answered: ['one'] });
		expect(outlook.changesInMs).toBeLessThanOrEqual(100_000);
		await queue.store.setPaused(queue.id, true);
		expect(await survey()).toMatchObject({ startable: 0 });
		expect((await queue.take()).jobs).toEqual([]);
	});

	it('tells a trigger when the latest of its dead jobs died', async () => {
		const lastDiedAt = async () => (await queue.store.survey(queue.id, LIMITS, [])).lastDiedAt;
		await queue.enqueue(['x', 'y']);
		expect(await lastDiedAt()).toBeUndefined();
		for (const id of [1, 2]) {
			await (await queue.take()).kill();
			const [{ job }] = await queue.store.find(queue.id, [{ id }], false);
			expect(await lastDiedAt()).toBe(job!.diedAt);
			await queue.clockPasses(2);
		}
	});

	it('finds in one look the queues that have a job which is neither dead nor due later', async () => {
		const store = kit.open();
		const [empty, dead, later, ready, due, running] = [1, 2, 3, 4, 5, 6].map(() => queueIn(store));
		for (const each of [dead, ready, running]) await each.enqueue(['x']);
		await (await dead.take()).kill();
		await running.take();
		await later.enqueue([{ payload: 'x', delayMs: 100_000 }]);
		await due.enqueue([{ payload: 'x', delayMs: 1 }]);
		await due.clockPasses(1);
		const all = [empty, dead, later, ready, due, running].map(({ id }) => id);
		expect(await store.busyQueues.among(all)).toEqual(all.slice(3));
	});

	it('announces changes on one connection, through a restart, and closes it after the last listener', async () => {
		const proxy = await kit.proxy();
		const { notifications } = kit.open({ port: proxy.port });
		const told = { own: 0, other: 0 };
		const unsubscribe = [
			notifications.subscribe(queue.id, () => told.own++),
			notifications.subscribe(randomToken(), () => told.other++),
		];
		await until('it to listen', () => told.other === 1);
		await kit.server.crash();
		await kit.server.start();
		await until('it to listen again', () => told.other === 2);
		await queue.enqueue(['x']);
		await until('the notification', () => told.own === 3);
		expect([told.other, proxy.connections]).toEqual([2, 1]);
		for (const each of unsubscribe) each();
		await until('it to close', () => proxy.connections === 0);
	});
});
