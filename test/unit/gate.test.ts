import { Destinations } from '../../core/destinations/destinations';
import { Gate, type Pass } from '../../core/destinations/gate';

const destination = { id: 'one', address: 'api.example.com' };
const url = new URL('https://api.example.com/rows');
const LIMIT = { address: 'api.example.com', calls: 10, windowMs: 1000 };
const asked = (pauseMs: number) => ({ cause: 'asked', seen: 'was answered 429', pauseMs }) as const;

/** Keeps each entry that it is given. */
function inMemory() {
	const writes: any[] = [];
	return {
		writes,
		list: () => Promise.resolve(writes.slice(-1)),
		change(_id: string, change: (entry: any) => any) {
			writes.push(change(writes.at(-1)));
			return Promise.resolve(writes.at(-1));
		},
	};
}

function setUp() {
	const [states, counts, store] = [
		inMemory(),
		inMemory(),
		{ aheadMs: 0, isBack: Promise.resolve() },
	];
	const storeTime = () => performance.now() + store.aheadMs;
	const destinations = new Destinations({ states, counts }, () => store.isBack.then(storeTime));
	const { clock } = destinations;
	clock.note(storeTime());
	const admit = async (limits = [LIMIT]) => {
		const terms = { job: '1', hasTenant: false, limits, now: clock.now, retryForMs: 0 };
		return (await new Gate(destinations, terms).admit(destination, url, true)) as Pass;
	};
	/** As if the worker had been busy for that long. */
	const skip = (ms: number) => clock.note(clock.now() + ms);
	return { states, counts, store, storeTime, destinations, admit, skip };
}

describe('a request under a call limit', () => {
	it.each([
		['leaves in its turn if it is only a little late', 10, 1000, 1],
		['takes another turn if it has missed its own', 200, 1000, 2],
		['leaves late if another turn could be an hour away', 2000, 3_600_000, 1],
	])('%s', async (_promise, lateMs, windowMs, turns) => {
		const { destinations, counts } = setUp();
		let time = 1000;
		jest.spyOn(destinations.clock, 'now').mockImplementation(() => time);
		const terms = {
			job: '1',
			hasTenant: false,
			limits: [{ ...LIMIT, windowMs }],
			now: () => time,
			retryForMs: 0,
		};
		const pass = (await new Gate(destinations, terms).admit(destination, url, true)) as Pass;
		time += lateMs;
		await pass.leave();
		expect(counts.writes).toHaveLength(turns);
	});

	it('waits for a pause that the API has asked for since it missed its turn', async () => {
		const { destinations, admit, skip } = setUp();
		const [late, other] = [await admit(), await admit([])];
		skip(200);
		await other.report(asked(150));
		await late.leave();
		expect(destinations.clock.now()).toBeGreaterThanOrEqual(
			destinations.stateOf('one')!.hold!.until,
		);
	});
});

describe('a pause that an API has named', () => {
	it("is written once, and counts from the store's time if this process's clock is behind", async () => {
		const { states, store, storeTime, admit } = setUp();
		const pass = await admit([]);
		store.aheadMs = 60_000;
		const answeredAt = Math.floor(storeTime());
		await pass.report(asked(1000));
		expect(states.writes).toHaveLength(1);
		expect(states.writes[0].hold.until).toBeGreaterThanOrEqual(answeredAt + 999);
	});

	it("holds this process's calls before it is written", async () => {
		const { states, store, destinations, admit } = setUp();
		let answer!: () => void;
		store.isBack = new Promise((resolve) => (answer = resolve));
		const reported = (await admit([])).report(asked(1000));
		await destinations.read();
		expect([states.writes, destinations.stateOf('one')?.hold?.cause]).toEqual([[], 'asked']);
		answer();
		await reported;
	});
});
