import { digestOf } from '../../core/ids';
import type { NewJob } from '../../core/jobs/newJob';
import type { Store } from '../../stores';
import { queueIn } from '../support/queues';
import { STORES } from '../support/servers';
import { names, useServer } from '../support/stores';
import { until } from '../support/until';

let made = 0;
const newInbox = (queue = digestOf(`queue ${++made}`)) => ({
	queue,
	id: digestOf(`route ${++made}`),
});
type Address = ReturnType<typeof newInbox>;

/** With no event ID, so that only the move keeps it from being stored twice. */
const jobOf = (key: string): NewJob => ({
	labels: { key },
	payload: '{}',
	bytes: 2,
	priority: 0,
	delayMs: 0,
});
const RULES = { rule: 'append', blocksGroup: false } as const;

const contentsIn = async ({ inbox }: Store, address: Address) =>
	(await inbox.read(address)).map(({ content }) => content);

async function moveSome({ inbox }: Store, address: Address, most = Infinity) {
	const page = (await inbox.read(address)).slice(0, most);
	const jobs = page.map(({ content }) => jobOf(content));
	if (page.length > 0)
		await inbox.move(
			address,
			page.map(({ id }) => id),
			{ ...RULES, jobs },
		);
	return page.length;
}

const keysIn = async (store: Store, { queue }: Address) =>
	(await queueIn(store, queue).take({ batchSize: 1000 })).jobs.map(({ labels }) => labels.key);

describe.each(STORES)('the inbox in %s', (name) => {
	const kit = useServer(name);

	it("gives each route's requests back as they went in, in order, a bounded page at a time", async () => {
		const [store, address] = [kit.open(), newInbox()];
		const [other, large] = [newInbox(address.queue), newInbox()];
		const odd = JSON.stringify({ body: '\0 é \ud800 \' " \\ \n' });
		await store.inbox.add(address, [odd, ...names(250)]);
		await store.inbox.add(other, ['other']);
		expect(await contentsIn(store, address)).toEqual([odd, ...names(199)]);
		expect(await contentsIn(store, other)).toEqual(['other']);
		await store.inbox.add(
			large,
			['a', 'b', 'c'].map((letter) => letter.repeat(3_000_000)),
		);
		expect((await contentsIn(store, large)).map((content) => content[0])).toEqual(['a', 'b']);
	});

	it('makes one job of each request, in order, however many move them at once', async () => {
		const [store, address] = [kit.open(), newInbox()];
		await store.inbox.add(address, names(120));
		await Promise.all(
			[3, 7, 20, 20].map(async (most) => {
				for (const mover = kit.open(); await moveSome(mover, address, most););
			}),
		);
		expect(await keysIn(store, address)).toEqual(names(120));
	});

	it('stores and moves a request once although the replies are lost', async () => {
		const [proxy, address] = [await kit.proxy(), newInbox()];
		const store = kit.open({ port: proxy.port });
		// So that Redis has the scripts, and the reply that is lost is one of a write.
		await store.inbox.add(address, ['first']);
		await moveSome(store, address);
		await store.connection.close();
		await store.connection.ready();
		proxy.repliesToLose = 1;
		await store.inbox.add(address, ['second']);
		const page = await store.inbox.read(address);
		expect(page).toMatchObject([{ content: 'second' }]);
		await store.connection.close();
		await store.connection.ready();
		proxy.repliesToLose = 1;
		expect(
			await store.inbox.move(address, [page[0].id], { ...RULES, jobs: [jobOf('second')] }),
		).toBe(true);
		expect(await keysIn(store, address)).toEqual(['first', 'second']);
	});

	it('counts its requests as waiting, and makes the queue busy until they are gone', async () => {
		const [store, address] = [kit.open(), newInbox()];
		const { queue } = address;
		await store.inbox.add(address, names(2));
		const [first, second] = await store.inbox.read(address);
		expect(await store.jobs.count(queue)).toMatchObject({
			waiting: 2,
			inInbox: 2,
			waitingSince: first.receivedAt,
		});
		expect(await store.busyQueues.among([queue])).toEqual([queue]);
		// As when all their events are filtered out.
		expect(await store.inbox.move(address, [first.id, second.id], { ...RULES, jobs: [] })).toBe(
			true,
		);
		expect(await store.jobs.count(queue)).toEqual(await store.jobs.count(digestOf('unused')));
		expect(await store.busyQueues.among([queue])).toEqual([]);
	});

	it('erases what had come by a time, and a trigger that has read it makes no job of it', async () => {
		const [store, address] = [kit.open(), newInbox()];
		await store.inbox.add(address, names(1500));
		await store.inbox.add(newInbox(address.queue), ['other']);
		const [page, asOf] = [await store.inbox.read(address), await store.claims.now()];
		await until('the clock to move', async () => (await store.claims.now()) > asOf);
		await store.inbox.add(address, ['later']);
		await store.inbox.erase(address.queue, asOf);
		expect(await store.inbox.move(address, [page[0].id], { ...RULES, jobs: [jobOf('k0')] })).toBe(
			false,
		);
		expect(await store.jobs.count(address.queue)).toMatchObject({ waiting: 1 });
		expect(await contentsIn(store, address)).toEqual(['later']);
	});
});

describe('the inbox in a Redis that is full', () => {
	const kit = useServer('redis');

	it('takes no more, and its requests still become jobs', async () => {
		const [store, address] = [kit.open(), newInbox()];
		await store.inbox.add(address, ['first']);
		await kit.redis('CONFIG', 'SET', 'maxmemory', '1');
		await expect(store.inbox.add(address, ['second'])).rejects.toThrow(/memory/);
		await moveSome(store, address);
		expect(await keysIn(store, address)).toEqual(['first']);
	});
});
