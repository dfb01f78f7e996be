import { Client } from 'pg';

import { ticketsOf } from '../../core/claims/claimKeys';
import { digestOf, randomToken } from '../../core/ids';
import { STORES } from '../support/servers';
import { claimOf, names, useServer } from '../support/stores';

const holderOf = (executionId: string) => ({ executionId, workflowId: 'w' });

describe.each(STORES)('executions that claim one key each at the same moment, in %s', (name) => {
	const kit = useServer(name);

	it('share a few round trips, and each keeps its own token, lease, holder and input', async () => {
		const proxy = await kit.proxy();
		const [store, scope] = [kit.claims({ port: proxy.port }), randomToken()];
		await store.claim(scope, claimOf(['taken']));
		const requests = [...names(40), 'taken', 'k1'].map((key, at) => {
			const request = claimOf([key], { holder: holderOf(String(at)) });
			return { ...request, keys: [{ ...request.keys[0], input: at % 2 ? `${at}` : undefined }] };
		});
		const before = proxy.roundTrips;
		const replies = await Promise.all(requests.map((request) => store.claim(scope, request)));
		expect(proxy.roundTrips - before).toBeLessThan(20);
		expect(replies.flatMap(({ records }) => [...records.keys()]).sort()).toEqual(
			['taken', 'k1'].map((key) => digestOf(key)).sort(),
		);

		const winners = requests.filter((_, at) => replies[at].records.size === 0);
		const recordsOf = async () => {
			const { records } = await store.inspect(
				scope,
				winners.map(({ keys }) => keys[0].digest),
			);
			return winners.map(({ keys }) => records.get(keys[0].digest));
		};
		expect(
			(await recordsOf()).map((each) => [each!.token, each!.lease, each!.holder, each!.input]),
		).toEqual(
			winners.map(({ token, lease, holder, keys }) => [token, lease, holder, keys[0].input]),
		);
		const complete = (request: (typeof requests)[0]) =>
			store.complete(scope, { tickets: ticketsOf(request), holder: request.holder });
		await complete(winners[5]);
		const beaten = await Promise.all(
			winners.map((each, at) => complete(at === 5 ? { ...each, token: randomToken() } : each)),
		);
		expect(beaten.flatMap((each) => [...each])).toEqual([winners[5].keys[0].digest]);
		expect(await recordsOf()).toMatchObject(
			winners.map(({ token, holder }) => ({ state: 'done', token, holder })),
		);
	});

	it('get the same answers when the shared reply is lost', async () => {
		const proxy = await kit.proxy();
		const [store, scope] = [kit.claims({ port: proxy.port }), randomToken()];
		await Promise.all(names(4).map(() => store.now()));
		proxy.repliesToLose = 2;
		const replies = await Promise.all(names(20).map((key) => store.claim(scope, claimOf([key]))));
		expect(replies.map(({ records }) => records.size)).toEqual(Array(20).fill(0));
	});
});

describe('executions that share a request to Postgres', () => {
	const kit = useServer('postgres');

	it('do not fail for one of them whose key another transaction has locked', async () => {
		const [store, scope] = [kit.claims(), randomToken()];
		await store.claim(scope, claimOf(['k3']));
		const other = new Client(kit.server.credential);
		await other.connect();
		await other.query('BEGIN; SELECT FROM idempotency.idempotency_claims FOR UPDATE');
		const claims = names(6).map((key) => store.claim(scope, claimOf([key])));
		await Promise.all(claims.filter((_, at) => at !== 3)).finally(() => other.end());
		expect((await claims[3]).records.size).toBe(1);
	});
});
