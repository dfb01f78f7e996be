import { claimKeys, ticketsOf } from '../../core/claims/claimKeys';
import { ClaimTracker } from '../../core/claims/claimTracker';
import type { ClaimPolicy } from '../../core/claims/heldClaims';
import type { Ending } from '../../core/ending';
import { digestOf, randomToken } from '../../core/ids';
import { LeaseRenewer } from '../../core/leaseRenewer';
import { toScope } from '../../core/scope';
import { RemoteClaimStore } from '../../stores/claimStore';
import { STORES } from '../support/servers';
import { claimOf, HOLDER, names, useServer } from '../support/stores';
import { until } from '../support/until';

describe.each(STORES)('an execution in %s', (name) => {
	const kit = useServer(name);
	const SUCCESS = { kind: 'success', partial: false } as const;
	let policy: ClaimPolicy;
	let operations: string[];
	let store: RemoteClaimStore;
	const warnings: string[] = [];

	beforeEach(() => {
		const scope = toScope(randomToken(), 'claims');
		policy = {
			scope,
			doneBy: 'success',
			ephemeral: false,
			leaseMs: 30_000,
			longestWaitMs: 1,
			graceMs: 1,
		};
		operations = [];
		const { connection } = kit.open();
		store = new RemoteClaimStore({
			run: (name, ...rest) => (operations.push(name), connection.run(name, ...rest)),
		});
	});

	async function begin(keys: string[], { waitMs = 0, through = store } = {}) {
		const renewer = new LeaseRenewer((message) => warnings.push(message));
		const tracker = new ClaimTracker(through, HOLDER, renewer);
		const request = claimOf(keys, { lease: tracker.lease, leaseMs: policy.leaseMs });
		tracker.keepAlive(policy);
		const records = await claimKeys(through, policy.scope.id, request, { waitMs });
		const holds = ticketsOf(request).filter(({ digest }) => !records.has(digest));
		tracker.add({ terms: policy, holds: holds.map((ticket) => ({ ...ticket, key: '' })) });
		const end = (ending: Ending) => tracker.end(ending).finally(() => renewer.stop());
		return { tracker: { end }, records: [...records.values()] };
	}
	const stateOf = async (key: string) =>
		(await kit.claims().inspect(policy.scope.id, [digestOf(key)])).records.get(digestOf(key));

	it.each([
		[1, 1],
		[10_000, 4],
	])('claims %i item(s) in %i round trip(s), and settles them in as many', async (count, trips) => {
		const proxy = await kit.proxy();
		const through = kit.claims({ port: proxy.port });
		await through.inspect(policy.scope.id, []);
		// Renewals go by the clock, and are not what is counted here.
		through.renew = async () => await Promise.resolve();
		proxy.roundTrips = 0;
		const { tracker } = await begin(names(count), { through });
		expect(proxy.roundTrips).toBe(trips);
		await tracker.end(SUCCESS);
		expect(proxy.roundTrips).toBe(2 * trips);
		expect(await stateOf(`k${count - 1}`)).toMatchObject({ state: 'done' });
	});

	it('calls a key in progress only after its holder has renewed', async () => {
		const holder = claimOf(['a']);
		await store.claim(policy.scope.id, holder);
		let answered = false;
		const copy = begin(['a']).finally(() => (answered = true));
		await until('it to ask again', () => operations.filter((name) => name === 'claim').length > 4);
		expect(answered).toBe(false);
		await store.renew(policy.scope.id, { lease: holder.lease, leaseMs: 60_000 });
		const { tracker, records } = await copy;
		expect(records).toMatchObject([{ state: 'running', duplicates: 1 }]);
		await tracker.end(SUCCESS);
	});

	it('waits out the lease of a holder that died, and never calls its key a duplicate', async () => {
		await store.claim(policy.scope.id, claimOf(['a'], { leaseMs: 400 }));
		const { tracker, records } = await begin(['a']);
		expect(records).toMatchObject([{ state: 'interrupted' }]);
		await tracker.end(SUCCESS);
	});

	it('holds nothing while it waits for an outcome, so two batches cannot wait for each other', async () => {
		const first = await begin(['a']);
		const second = begin(['b', 'a'], { waitMs: 600_000 });
		await until('it to wait', () => operations.includes('inspect'));
		expect(await stateOf('b')).toBeUndefined();
		await first.tracker.end(SUCCESS);
		expect((await second).records).toMatchObject([{ state: 'done' }]);
		expect(await stateOf('b')).toMatchObject({ state: 'running' });
		await (await second).tracker.end(SUCCESS);
	});

	describe.each([
		['a sign of life', 0, 'claim'],
		['an outcome', 600_000, 'inspect'],
	] as const)('that waits for %s', (_, waitMs, operation) => {
		it('asks for one of many held keys, and for all once that one is settled', async () => {
			const holders = [claimOf(names(50)), claimOf(['y', 'z'])];
			for (const holder of holders) await store.claim(policy.scope.id, holder);
			const asked = jest.spyOn(store, operation);
			const sizes = () =>
				asked.mock.calls.map(([, what]) => (Array.isArray(what) ? what : what.keys).length);
			const complete = (holder: (typeof holders)[0]) =>
				store.complete(policy.scope.id, { tickets: ticketsOf(holder), holder: HOLDER });

			const copy = begin([...names(50), 'y', 'z'], { waitMs });
			await until('it to ask again', () => sizes().length > 4);
			expect(sizes().slice(1, 5)).toEqual([1, 1, 1, 1]);

			asked.mockClear();
			await complete(holders[1]);
			const fromAll = () => sizes().slice(sizes().findIndex((size) => size > 1));
			await until('it to ask for all, and again', () => fromAll().length > 2);
			expect(fromAll().slice(1, 3)).toEqual([1, 1]);

			await complete(holders[0]);
			const { tracker, records } = await copy;
			expect(records.map(({ state }) => state)).toEqual(Array(52).fill('done'));
			await tracker.end(SUCCESS);
		});
	});

	it('renews until it ends, and leaves no timer', async () => {
		const [started, cleared] = [
			jest.spyOn(global, 'setInterval'),
			jest.spyOn(global, 'clearInterval'),
		];
		// No other test has this lease, so none has started its timer.
		policy.leaseMs = 204;
		const { tracker } = await begin(['a']);
		await until('renewals', () => operations.filter((name) => name === 'renew').length > 5);
		await tracker.end(SUCCESS);
		expect(started).toHaveBeenCalledTimes(1);
		await until('the timer to end', () =>
			cleared.mock.calls.flat().includes(started.mock.results[0].value),
		);
		jest.restoreAllMocks();
	});

	it('caps how long a Wait holds a key', async () => {
		const { tracker } = await begin(['a']);
		await tracker.end({ kind: 'waiting', instance: 'n8n' });
		await until('the cap', async () => (await stateOf('a'))?.state === 'interrupted');
		expect((await stateOf('a'))?.interruption?.reason).toBe('wait_expired');
	});

	it('settles through a restart of the store', async () => {
		const { tracker } = await begin(['a']);
		await kit.server.crash();
		const ending = tracker.end(SUCCESS);
		await until(
			'a whole round of retries',
			() => operations.filter((name) => name === 'complete').length > 1,
		);
		await kit.server.start();
		await ending;
		expect(await stateOf('a')).toMatchObject({ state: 'done' });
	});

	it('warns instead of throwing when it cannot settle', async () => {
		const proxy = await kit.proxy();
		policy.leaseMs = 1000;
		const { tracker } = await begin(['a'], { through: kit.claims({ port: proxy.port }) });
		proxy.close();
		await tracker.end(SUCCESS);
		expect(warnings.at(-1)).toMatch(/Could not (settle 1 claim|renew)/);
		expect(await stateOf('a')).toMatchObject({ state: 'interrupted' });
	});
});
