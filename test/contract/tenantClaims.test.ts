import { ticketsOf } from '../../core/claims/claimKeys';
import type { ClaimRequest } from '../../core/claims/store';
import { digestOf, randomToken } from '../../core/ids';
import { STORES } from '../support/servers';
import { claimOf, contentsOf, HOLDER, useServer } from '../support/stores';
import { until } from '../support/until';

const [KEY, A, B] = ['key', 'a', 'b'].map((text) => digestOf(text));

describe.each(STORES)("erasing a tenant's claims in %s", (name) => {
	const kit = useServer(name);

	function open() {
		const [claims, scope] = [kit.claims(), randomToken()];
		return {
			claims,
			scope,
			claimFor: async (tenant: string, changes: Partial<ClaimRequest> = {}) => {
				const request = claimOf(['key'], changes);
				await claims.claim(scope, request);
				await claims.assign(scope, ticketsOf(request), tenant);
				return ticketsOf(request);
			},
			recordOf: async (digest = KEY) => (await claims.inspect(scope, [digest])).records.get(digest),
		};
	}

	it("leaves a key alone that another tenant's job has taken over", async () => {
		const { claims, scope, claimFor, recordOf } = open();
		await claims.interrupt(scope, await claimFor(A), 'failed');
		const [ticket] = await claimFor(B, { takeOver: ['failed'] });
		await claims.complete(scope, { tickets: [{ ...ticket, result: '1' }], holder: HOLDER });
		await claims.erase(scope, A, true);
		expect(await recordOf()).toMatchObject({ state: 'done', result: '1' });
		await claims.erase(scope, B, true);
		expect(await recordOf()).toBeUndefined();
	});

	it('reaches a result that has made way for other content', async () => {
		const { claims, scope, claimFor, recordOf } = open();
		const [[ticket], movesTo] = [await claimFor(A), digestOf('earlier')];
		await claims.complete(scope, { tickets: [{ ...ticket, result: '1' }], holder: HOLDER });
		await claims.supersede(scope, [{ ...ticket, movesTo }], 600_000);
		await claims.erase(scope, A, false);
		const { state, result } = (await recordOf(movesTo))!;
		expect([state, result]).toEqual(['done', undefined]);
	});

	it('deletes a claim that has vanished with its lease, and does not make it done', async () => {
		const { claims, scope, claimFor, recordOf } = open();
		const input = JSON.stringify(randomToken());
		const keys = [{ digest: KEY, text: 'key', input }];
		const tickets = await claimFor(A, { keys, ephemeral: true });
		await claims.confirm(scope, { tickets, lease: randomToken(), leaseMs: 1, suspended: false });
		await until('the lease has lapsed', async () => !(await recordOf()));
		await claims.erase(scope, A, false);
		expect(await recordOf()).toBeUndefined();
		expect(await contentsOf(kit)).not.toContain(JSON.parse(input));
	});
});
