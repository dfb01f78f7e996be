import { ticketsOf } from '../../core/claims/claimKeys';
import {
	recover,
	unfinishedPages,
	type Listed,
	type ListQuery,
} from '../../core/claims/unfinished';
import { digestOf, randomToken } from '../../core/ids';
import { toScope } from '../../core/scope';
import type { Store } from '../../stores';
import { queueIn } from '../support/queues';
import { seedClaims } from '../support/seeds';
import { STORES } from '../support/servers';
import { claimOf, HOLDER, names, newNamespace, useServer } from '../support/stores';

describe.each(STORES)('unfinished claims in %s', (name) => {
	const kit = useServer(name);
	const scope = toScope('s', 'claims').id;
	let store: Store;
	beforeEach(() => void (store = kit.open(newNamespace())));

	const clockPasses = (ms: number) => queueIn(store).clockPasses(ms);
	const keysOf = (listed: Listed[]) => listed.map(({ key }) => key);
	async function list(list: ListQuery['list'], query: Partial<ListQuery> = {}) {
		const listed: Listed[] = [];
		for await (const page of unfinishedPages(store.claims, scope, { list, ...query }))
			listed.push(...page);
		return listed;
	}
	const recovery = (changes = {}) => ({
		token: randomToken(),
		lease: randomToken(),
		leaseMs: 600_000,
		holder: HOLDER,
		olderThanMs: 0,
		limit: 1000,
		...changes,
	});

	it('are listed by state, oldest first, with the key as it was typed', async () => {
		for (const key of ['first', 'é \0 "second"']) {
			await seedClaims(store, 's', 'interrupted', [key]);
			await clockPasses(1);
		}
		await seedClaims(store, 's', 'running', ['busy']);
		await seedClaims(store, 's', 'done', ['over']);
		await seedClaims(store, 'other', 'interrupted', ['elsewhere']);
		expect(keysOf(await list('interrupted'))).toEqual(['first', 'é \0 "second"']);
		expect(await list('running', { withInput: true })).toMatchObject([
			{ key: 'busy', record: { input: '{"id":"busy"}' } },
		]);
		expect((await list('running'))[0].record).not.toHaveProperty('input');
	});

	it('are paged without a gap or a repeat, though all have one age', async () => {
		await seedClaims(store, 's', 'interrupted', names(450));
		const first = await list('interrupted', { limit: 201 });
		const { at, digest } = first[200];
		const rest = await list('interrupted', { after: { at, digest } });
		expect([first.length, rest.length]).toEqual([201, 249]);
		expect(keysOf([...first, ...rest]).sort()).toEqual(names(450).sort());
	});

	it('are counted and dated, and can be left out for being young', async () => {
		await seedClaims(store, 's', 'interrupted', names(3));
		await seedClaims(store, 's', 'running', ['busy']);
		const [{ at }] = await list('interrupted');
		expect(await store.claims.count(scope, 0)).toMatchObject({
			interrupted: { count: 3, oldestAt: at },
			running: { count: 1 },
		});
		expect(await store.claims.count(scope, 600_000)).toEqual({
			interrupted: { count: 0 },
			running: { count: 0 },
		});
		expect(await list('interrupted', { olderThanMs: 600_000 })).toEqual([]);
	});

	it('include every lapse with no further delivery, and no claim whose lease is renewed', async () => {
		const lease = randomToken();
		await store.claims.renew(scope, { lease, leaseMs: 600_000 });
		await seedClaims(store, 's', 'running', names(600, 'alive'), { leaseMs: 1, lease });
		await seedClaims(store, 's', 'running', names(1100), { leaseMs: 1 });
		await clockPasses(2);
		const lapsed = await list('interrupted');
		expect(keysOf(lapsed).sort()).toEqual(names(1100).sort());
		expect(lapsed[0].record.interruption).toMatchObject({ reason: 'crashed', holder: HOLDER });
		expect(await store.claims.count(scope, 0)).toMatchObject({ running: { count: 600 } });
	});

	it('leave the lists when they are completed, released or withdrawn', async () => {
		const request = claimOf(['a', 'b', 'c']);
		const [a, b, c] = ticketsOf(request);
		await store.claims.claim(scope, request);
		await store.claims.interrupt(scope, [a, b], 'failed');
		await store.claims.complete(scope, { tickets: [a], holder: HOLDER });
		await store.claims.release(scope, [b]);
		await store.claims.withdraw(scope, [c]);
		expect([await list('interrupted'), await list('running'), await list('turns')]).toEqual([
			[],
			[],
			[],
		]);
	});

	it('are remembered, once marked done, as long as their Guard asked', async () => {
		await seedClaims(store, 's', 'interrupted', ['a'], { keepMs: 900_000 });
		await store.claims.complete(scope, {
			tickets: [{ digest: digestOf('a'), token: randomToken() }],
			holder: HOLDER,
		});
		const [{ finishedAt, expiresAt }] = (
			await store.claims.inspect(scope, [digestOf('a')])
		).records.values();
		expect(expiresAt! - finishedAt!).toBe(900_000);
	});

	describe('when recovered', () => {
		it('go to one caller each, with their input, as a new attempt', async () => {
			await seedClaims(store, 's', 'interrupted', names(300));
			const shares = await Promise.all(
				names(8).map(() => recover(store.claims, scope, recovery({ limit: 50 }))),
			);
			expect(keysOf(shares.flat()).sort()).toEqual(names(300).sort());
			expect(Math.max(...shares.map(({ length }) => length))).toBe(50);
			const [{ key, digest, record }] = shares.flat();
			expect(record.input).toBe(JSON.stringify({ id: key }));
			expect((await store.claims.inspect(scope, [digest])).records.get(digest)).toMatchObject({
				state: 'running',
				attempt: 2,
			});
		});

		it('are left alone while they are fresh', async () => {
			await seedClaims(store, 's', 'interrupted', ['a']);
			expect(await recover(store.claims, scope, recovery({ olderThanMs: 600_000 }))).toEqual([]);
		});

		it('go last if they are handed back, so that none can starve the rest', async () => {
			await seedClaims(store, 's', 'interrupted', ['a', 'b']);
			await clockPasses(1);
			const first = recovery({ limit: 1 });
			const [taken] = await recover(store.claims, scope, first);
			await store.claims.withdraw(scope, [{ digest: taken.digest, token: first.token }]);
			const again = keysOf(await recover(store.claims, scope, recovery()));
			expect(again).toEqual([taken.key === 'a' ? 'b' : 'a', taken.key]);
		});

		it('are interrupted again if their rescuer dies', async () => {
			await seedClaims(store, 's', 'interrupted', ['a']);
			await recover(store.claims, scope, recovery({ leaseMs: 1 }));
			await clockPasses(2);
			expect(await recover(store.claims, scope, recovery())).toMatchObject([
				{ key: 'a', record: { input: '{"id":"a"}', attempt: 2 } },
			]);
		});
	});

	it('have their scopes in a catalog, under the latest label', async () => {
		const own = toScope('workflow/node', 'claims');
		await store.scopes.add(own, 'Shop / Guard');
		await store.scopes.add(own, 'Shop / Claim Order');
		await store.queues.add(toScope('mail', 'jobs'));
		expect(await store.scopes.list()).toEqual([
			{ ...own, label: 'Shop / Claim Order', formerLabels: ['Shop / Guard'] },
		]);
	});
});
