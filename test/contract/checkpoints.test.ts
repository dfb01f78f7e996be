import { randomToken } from '../../core/ids';
import type { Job } from '../../core/jobs/store';
import { HISTORY, LONG_MS, POLICY, PROGRESS, queueIn } from '../support/queues';
import { STORES } from '../support/servers';
import { useServer } from '../support/stores';

describe.each(STORES)('checkpoints in %s', (name) => {
	const kit = useServer(name);
	let queue: ReturnType<typeof queueIn>;
	beforeEach(() => void (queue = queueIn(kit.open())));

	const part = (place: number, text = `part ${place}`) => ({ place, text });

	/** A running job with two parts. */
	async function halfDone(changes = {}) {
		await queue.enqueue([{ payload: 'old', group: 'a' }], changes);
		const attempt = await queue.take({ policy: { ...POLICY, resumes: true } });
		await attempt.checkpoint(part(0));
		await attempt.checkpoint(part(1));
		const { id } = attempt.jobs[0];
		return { ...attempt, id, parts: () => queue.store.readCheckpoint(queue.id, id) };
	}
	type Attempt = Awaited<ReturnType<typeof halfDone>>;
	const BOTH = ['part 0', 'part 1'];

	it('gives the next attempt every part, unchanged and in order', async () => {
		const first = await halfDone();
		const text = JSON.stringify({ text: "é😀 '); -- \\ \0 \ud800" });
		expect(await first.checkpoint(part(2, text))).toBe('saved');
		await first.fail();
		expect((await queue.take()).jobs).toMatchObject([{ checkpointParts: 3, progress: PROGRESS }]);
		expect(await first.parts()).toEqual([...BOTH, text]);
		expect(await queue.store.readCheckpoint(randomToken(), first.id)).toEqual([]);
	});

	it('replaces all parts with a first one, keeps them without one, and refuses a gap', async () => {
		const attempt = await halfDone();
		expect([await attempt.checkpoint(), await attempt.checkpoint(part(3))]).toEqual([
			'saved',
			'gap',
		]);
		expect(await attempt.parts()).toEqual(BOTH);
		await attempt.checkpoint(part(0, 'whole'));
		expect(await attempt.parts()).toEqual(['whole']);
	});

	it('ignores a write that is repeated, or that arrives after a later one', async () => {
		const attempt = await halfDone();
		for (const number of [1, 2])
			expect(await attempt.checkpoint(part(number - 1, 'late'), { number })).toBe('saved');
		expect(await attempt.parts()).toEqual(BOTH);
	});

	it.each<[string, (attempt: Attempt) => Promise<unknown>]>([
		['has failed', (attempt) => attempt.fail()],
		['was cancelled', ({ id }) => queue.store.cancel(queue.id, [id])],
		['has a new token', (attempt) => attempt.extend({ newToken: randomToken() })],
		[
			'was taken over',
			async (attempt) => {
				await attempt.extend({ leaseMs: 1 });
				await queue.clockPasses(1);
				expect((await queue.take()).jobs).toHaveLength(1);
			},
		],
	])('refuses a write for a job that %s', async (_case, lose) => {
		const attempt = await halfDone();
		await lose(attempt);
		expect(await attempt.checkpoint(part(0, 'late'))).toBe('not_held');
		expect(await attempt.checkpoint()).toBe('not_held');
		expect(await attempt.parts()).toEqual(BOTH);
	});

	it('renews a lapsed lease that nobody has noticed, so that the next node runs under it', async () => {
		const attempt = await halfDone();
		await attempt.extend({ leaseMs: 1 });
		await queue.clockPasses(1);
		expect(await attempt.checkpoint(part(2))).toBe('saved');
		expect((await queue.take()).jobs).toEqual([]);
	});

	it.each<[string, (attempt: Attempt) => Promise<unknown>]>([
		['done', (attempt) => attempt.done()],
		['deleted', ({ kill, id }) => kill().then(() => queue.store.discard(queue.id, [id], true))],
		['cancelled', ({ fail, id }) => queue.store.cancel(queue.id, [id]).then(fail)],
	])('deletes the parts of a job that is %s', async (_case, end) => {
		const attempt = await halfDone();
		await end(attempt);
		expect(await attempt.parts()).toEqual([]);
	});

	it.each([
		[false, BOTH, PROGRESS],
		[true, [], undefined],
	])('redrives with startOver %s', async (startOver, parts, progress) => {
		const attempt = await halfDone();
		await queue.store.redrive(queue.id, [attempt.id], true);
		await attempt.kill();
		await queue.store.redrive(queue.id, [attempt.id], startOver);
		expect((await queue.take()).jobs).toMatchObject([{ checkpointParts: parts.length, progress }]);
		expect(await attempt.parts()).toEqual(parts);
	});

	it.each(['before', 'after'])(
		'keeps the payload when one arrives to join it %s the failure',
		async (when) => {
			const rule = 'collect';
			const attempt = await halfDone({ rule });
			if (when === 'after') await attempt.fail();
			await queue.enqueue([{ payload: 'new', group: 'a' }], { rule });
			if (when === 'before') await attempt.fail();
			const retry = await queue.take();
			expect(retry.payloads).toEqual(['old']);
			await retry.done();
			expect((await queue.take()).payloads).toEqual(['new']);
			expect(await queue.dead()).toEqual([]);
		},
	);

	const review = { outcome: 'dead', reason: 'unknown_outcome', message: '', keepsPlace: true };
	describe.each<[string, (attempt: Attempt) => Promise<unknown>]>([
		['fails', (attempt) => attempt.fail()],
		['is put off', (attempt) => attempt.settle({ outcome: 'later', delayMs: LONG_MS })],
		['dies', (attempt) => attempt.kill()],
		['stops for review', (attempt) => attempt.settle(review)],
	])('a job in Latest that is half done and %s', (_how, end) => {
		it.each(['before', 'after'])('gives way for good to one that arrives %s that', async (when) => {
			const { history } = kit.open();
			await history.keep(queue.id, HISTORY);
			const attempt = await halfDone({ rule: 'replace' });
			if (when === 'after') await end(attempt);
			await queue.enqueue([{ payload: 'new', group: 'a' }], { rule: 'replace' });
			if (when === 'before') await end(attempt);
			expect((await queue.take()).payloads).toEqual(['new']);
			expect(await queue.store.redrive(queue.id, [attempt.id])).toEqual(new Set());
			expect(await attempt.parts()).toEqual([]);
			expect(await history.find(queue.id, [{ id: attempt.id }], true)).toMatchObject([
				{ job: { state: 'replaced', payloads: ['old'] } },
			]);
		});
	});

	it('lets a job in Latest end its Wait before a newer one starts, which no replay replaces', async () => {
		const attempt = await halfDone({ rule: 'replace' });
		await attempt.extend({ suspended: true });
		const arrivals = [
			{ payload: 'new', group: 'a' },
			{ payload: 'old', group: 'a', replays: attempt.id },
		];
		await queue.enqueue(arrivals, { rule: 'replace' });
		expect((await queue.take()).payloads).toEqual([]);
		await attempt.fail();
		expect((await queue.take()).payloads).toEqual(['new']);
	});

	it('keeps the place of a job in review, and runs it first after a redrive', async () => {
		const attempt = await halfDone();
		await queue.enqueue([{ payload: 'next', group: 'a' }]);
		await attempt.settle(review);
		expect((await queue.take()).jobs).toEqual([]);
		await queue.store.redrive(queue.id, [attempt.id]);
		expect((await queue.take()).payloads).toEqual(['old']);
	});

	it("replaces a dead job's progress for one of two who read the same, however often they ask", async () => {
		const attempt = await halfDone();
		const replace = (job: Job, resumesAt: string) =>
			queue.store.replaceProgress(queue.id, job, { ...PROGRESS, resumesAt });
		expect(await replace({ ...attempt.jobs[0], progress: PROGRESS }, 'running')).toBe(false);
		await attempt.kill();
		const [job] = await queue.dead();
		const text = "é😀 '); -- \\ \0 \ud800";
		expect([
			await replace(job, text),
			await replace(job, text),
			await replace(job, 'other'),
		]).toEqual([true, true, false]);
		const [changed] = await queue.dead();
		expect(changed.progress).toEqual({ ...PROGRESS, resumesAt: text });
		expect(await replace(changed, 'again')).toBe(true);
	});

	it('gives progress to a dead job that had none', async () => {
		await queue.enqueue(['x']);
		await (await queue.take()).kill();
		const [job] = await queue.dead();
		expect(await queue.store.replaceProgress(queue.id, job, PROGRESS)).toBe(true);
		expect((await queue.dead())[0].progress).toEqual(PROGRESS);
	});

	it('shortens the pause after a failure that asks for it', async () => {
		await queue.enqueue(['job']);
		const attempt = await queue.take({ policy: { ...POLICY, backoffMs: LONG_MS } });
		await attempt.settle({ outcome: 'failed', reason: 'failed', message: '', maxBackoffMs: 0 });
		expect((await queue.take()).jobs).toHaveLength(1);
	});

	it('tries a job again that crashed after its Wait', async () => {
		const attempt = await halfDone();
		await attempt.extend({ suspended: true, leaseMs: LONG_MS });
		await attempt.extend({ leaseMs: 1 });
		await queue.clockPasses(1);
		expect((await queue.take()).jobs).toMatchObject([{ checkpointParts: 2, reason: 'crashed' }]);
	});
});
