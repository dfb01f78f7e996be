import { JOB_ACTIONS } from '../../admin/jobActions';
import { latestReplays } from '../../admin/replays';
import { jobPages, joinPages, STATUSES, type Paging } from '../../core/jobs/jobFilter';
import { encodePayload, type JobPayload } from '../../core/jobs/jobPayload';
import { SearchText } from '../../core/jobs/searchText';
import type { Store } from '../../stores';
import { HISTORY, LONG_MS, queueIn } from '../support/queues';
import { STORES } from '../support/servers';
import { contentsOf, names, useServer } from '../support/stores';

const TOKEN = 'tok-9f8e7d6c5b4a';

const jobOf = (key: string, json: JobPayload['json'], rest: Partial<JobPayload> = {}) => ({
	labels: { key },
	...encodePayload({ json, files: new Map(), ...rest }),
});

describe.each(STORES)('a search in %s', (name) => {
	const kit = useServer(name);
	let store: Store;
	let queue: ReturnType<typeof queueIn>;
	beforeEach(async () => {
		store = kit.open();
		queue = queueIn(store);
		await store.history.keep(queue.id, HISTORY);
	});

	const pagesOf = (search: string, paging: Paging = {}) =>
		jobPages(store.history, queue.id, { statuses: STATUSES, search }, paging);
	const keysFor = async (search: string, paging?: Paging) =>
		(await joinPages(pagesOf(search, paging), () => false)).jobs.map(({ labels }) => labels.key);

	it('finds a value as people type it, and nothing else', async () => {
		const values = {
			number: 1001,
			text: 'Order #1001',
			padded: 'INV-0001001',
			time: 1710012345,
			mail: 'Ann.Lee+shop@Example.com',
			german: 'MÜLLER',
			decomposed: 'Zoë Müller'.normalize('NFD'),
			russian: 'Анастасия ИВАНОВА',
			greek: 'Οδυσσέας',
			turkish: 'İstanbul',
			japanese: '山田がく 🎉',
			odd: 'a "b" \\ 100% _\0\t[x]',
		};
		await queue.enqueue(
			Object.values(values).map((value, at) => jobOf(`k${at}`, { order: [{ value }] })),
		);
		const expected = {
			' 1001 ': 'number text padded',
			'#1001': 'number text padded',
			'710012': 'time',
			'ann.lee+SHOP@example.COM': 'mail',
			müller: 'german decomposed',
			['ZOË'.normalize('NFD')]: 'decomposed',
			'анастасия иванова': 'russian',
			ΟΔΥΣΣΈΑΣ: 'greek',
			ΟΔΥΣ: 'greek',
			İSTANBUL: 'turkish',
			'田がく 🎉': 'japanese',
			'"B" \\ 100% _\0\t[': 'odd',
			'.*': '',
			value: '',
		};
		for (const [typed, found] of Object.entries(expected)) {
			const keys = (await keysFor(typed)).map((key) => Object.keys(values)[Number(key.slice(1))]);
			expect([typed, keys.join(' ')]).toEqual([typed, found]);
		}
	});

	it('is not sent a running job that has been erased', async () => {
		await queue.enqueue([jobOf('mail', { text: 'order' })]);
		await queue.take();
		await store.jobs.erase(queue.id, [1]);
		const request = { text: '', spellings: ['order'], limit: 9, withPayloads: true };
		expect(await store.history.list(queue.id, { ...request, list: 'running' })).toMatchObject({
			jobs: [],
			looked: 1,
		});
	});

	it('gives a long value from shortly before the text', async () => {
		await queue.enqueue([jobOf('mail', { text: `${'-'.repeat(500)} order 1001` })]);
		const { jobs } = await joinPages(pagesOf('1001'), () => false);
		expect(jobs[0].hit).toEqual({ path: 'text', value: `…${'-'.repeat(33)} order 1001` });
	});

	it('searches the labels of a finished job whose payload is not kept', async () => {
		await store.history.keep(queue.id, { ...HISTORY, withPayloads: false });
		await queue.enqueue([jobOf('evt_first', { order: 1001 })]);
		await (await queue.take()).done();
		expect([await keysFor('1001'), await keysFor('FIRST')]).toEqual([[], ['evt_first']]);
	});

	it('reaches jobs in every state, collected items, and the items of Durable Run', async () => {
		const item = { email: 'ann@example.com' };
		for (const end of ['done', 'kill', 'extend'] as const) {
			await queue.enqueue([jobOf(end, item)]);
			await (await queue.take())[end]();
		}
		await queue.enqueue([
			{ ...jobOf('other', {}), group: 'g' },
			{ ...jobOf('blocked', item), group: 'g' },
			{ ...jobOf('delayed', item), delayMs: LONG_MS },
			jobOf('durable', item, { before: { data: {} } }),
			{ labels: { key: 'earlier' }, payload: JSON.stringify({ json: item }) },
		]);
		await queue.enqueue(
			[{}, item].map((json) => ({ ...jobOf('collected', json), group: 'chat' })),
			{ rule: 'collect', debounce: { quietMs: LONG_MS, maxWaitMs: LONG_MS, maxCount: 9 } },
		);
		expect((await keysFor('ANN@')).sort().join(' ')).toBe(
			'blocked collected delayed done durable earlier extend kill',
		);
	});

	it('treats a right guess at a secret just as a wrong one, so that not even its time tells', async () => {
		const request = { headers: { authorization: TOKEN }, query: {}, body: { copy: TOKEN } };
		const file = { content: Buffer.from(TOKEN, 'base64url'), about: { fileName: TOKEN } };
		const jobs = [
			jobOf('hidden', request),
			jobOf('before', {}, { before: { token: TOKEN } }),
			jobOf('file', {}, { files: new Map([['data', file]]) }),
			{ labels: { key: 'earlier' }, payload: JSON.stringify({ json: request }) },
		];
		await queue.enqueue([...jobs, ...jobs]);
		await (await queue.take({ batchSize: jobs.length })).done();
		for (const guess of [TOKEN.slice(0, 6), TOKEN, 'tok-00']) {
			expect(await keysFor(guess)).toEqual([]);
			for (const list of ['ready', 'finished'] as const) {
				const { spellings } = new SearchText(guess);
				const asked = { list, text: '', spellings, limit: 9, withPayloads: false };
				const { jobs: sent } = await store.history.list(queue.id, asked);
				expect(sent.map(({ labels }) => labels.key)).toEqual(['earlier']);
			}
		}
	});

	it('reads a bounded part in each step, counts it, and goes on from there', async () => {
		await queue.enqueue([jobOf('oldest', { order: 1001 })]);
		await queue.enqueue(names(2100).map((key) => jobOf(key, {})));
		await queue.enqueue(names(6).map((key) => jobOf(key, { text: 'x'.repeat(2 ** 20) })));
		while (
			(await queue.take({ batchSize: 1000 }).then(async (run) => (await run.done(), run))).jobs
				.length > 0
		);
		const steps = [];
		for (let after: string | undefined = '5'; after; after = steps.at(-1)!.next)
			steps.push(await joinPages(pagesOf('1001', { after, newestFirst: true }), () => true));
		const looked = steps.map((step) => step.looked);
		expect(looked[0]).toBeLessThanOrEqual(4);
		expect(Math.max(...looked)).toBeLessThanOrEqual(2000);
		expect(looked.reduce((sum, each) => sum + each)).toBe(2107);
		expect(steps.at(-1)!.jobs.at(-1)).toMatchObject({ hit: { path: 'order' }, payloads: [] });
	});

	it('gives each match once, whatever the limit', async () => {
		await queue.enqueue(names(7).map((key, at) => jobOf(key, { order: at % 2 ? 51001 : 1001 })));
		const pages = [];
		for (let after: string | undefined = '0'; after; after = pages.at(-1)!.next)
			pages.push(await joinPages(pagesOf('1001', { after, limit: 3 }), () => false));
		expect(pages.map(({ jobs }) => jobs.map(({ id }) => id))).toEqual([[1, 3, 5], [7]]);
	});

	it('changes nothing, not even a job that has come due', async () => {
		await queue.enqueue([{ ...jobOf('due', { order: 1001 }), delayMs: 1 }]);
		await queue.clockPasses(2);
		const { jobs } = await joinPages(pagesOf('1001'), () => false);
		expect(jobs).toMatchObject([{ state: 'delayed' }]);
	});

	it.each([undefined, 'ann'])(
		'leads from a job to its latest replay, in the group %s',
		async (group) => {
			await queue.enqueue([{ ...jobOf('a', {}), group }]);
			await (await queue.take()).done();
			const [{ job }] = await store.history.find(queue.id, [{ id: 1 }], true);
			const replayed = async () =>
				(await latestReplays(store.history, queue.id, [job!])).get(1)?.id;
			expect(await replayed()).toBeUndefined();
			for (const id of [2, 3]) {
				await JOB_ACTIONS.replay.apply({ store, queue: queue.id, token: `${queue.id}${id}` }, [
					job!,
				]);
				await (await queue.take()).done();
				expect(await replayed()).toBe(id);
			}
			await store.jobs.erase(queue.id, [2, 3]);
			expect(await replayed()).toBeUndefined();
			expect(await contentsOf(kit)).not.toContain(`{${queue.id}}:pe:`);
		},
	);
});
