import { Client } from 'pg';

import { cluster, onSite } from '../support/jest/sites';
import { resendUntil } from '../support/n8n/pipeline';
import type { Site } from '../support/n8n/site';
import { call, released, set, workflow, type Node } from '../support/n8n/workflow';
import { until } from '../support/until';

let database: Client;
beforeEach(async () => {
	await (database = new Client(cluster.stores.postgres.credential)).connect();
	await database.query(
		'DROP TABLE IF EXISTS payments; CREATE TABLE payments (event text, amount integer)',
	);
});
afterEach(() => database.end());

const written = async () =>
	(await database.query('SELECT event FROM payments ORDER BY 1')).rows.map(({ event }) => event);

/** The example, with a call before its write and a statement after, at which a test can hold it. */
async function deploy(site: Site, queryBatching = 'single') {
	const named = Object.fromEntries(
		released('exactly-once-write', { Guard: { options: { lease: '4 s' } } }).nodes.map((node) => [
			node.name,
			node,
		]),
	) as Record<string, Node>;
	const { parameters } = named.Write;
	parameters.query = `${parameters.query.replace('idempotency.', `${site.credential.schema}.`)} SELECT pg_advisory_xact_lock_shared(1);`;
	parameters.options.queryBatching = queryBatching;
	named.Write.credentials = {
		postgres: await cluster.api.addCredential('postgres', cluster.stores.postgres.credential),
	};
	const nodes = { ...named, Prepare: call('/prepare'), Item: set("$('Guard').item.json") };
	return await site.deploy(
		workflow(nodes, ['Webhook > Guard > Prepare > Item > Write > Answer', 'Guard:1 > Answer']),
	);
}

describe('a write with idempotency_complete_claim, into a table with no unique constraint', () => {
	it(
		'happens once when the worker is killed before it, during its statement, or before its COMMIT',
		onSite('postgres', async (site) => {
			const [statement, transaction] = [await deploy(site), await deploy(site, 'transaction')];
			const deliveries = Object.entries({
				before: statement,
				during: statement,
				uncommitted: transaction,
			});
			const sendAll = () => deliveries.map(([id, flow]) => flow.send({ id, amount: 5 }));
			const proceed = site.provider.hold(({ body }) => body.body.id === 'before');
			await database.query('SELECT pg_advisory_lock(1)');
			// n8n answers for a stalled execution only half a minute later.
			void Promise.allSettled(sendAll());
			await site.provider.waitFor('/prepare', 3);
			await until(
				'two writes to be under way',
				async () =>
					(await database.query("SELECT FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"))
						.rowCount === 2,
			);

			await cluster.killWorkers();
			proceed();
			await database.query('SELECT pg_advisory_unlock(1)');
			await cluster.restoreWorkers();
			expect(await written()).toEqual(['during']);

			for (const answers of [await Promise.all(sendAll()), await Promise.all(sendAll())]) {
				expect(answers.map(({ status }) => status)).toEqual([200, 200, 200]);
			}
			expect(await written()).toEqual(['before', 'during', 'uncommitted']);
		}),
	);

	it(
		'happens once when a frozen worker thaws after another has taken over',
		onSite('postgres', async (site) => {
			await cluster.restoreWorkers();
			const flow = await deploy(site);
			const event = { id: 'frozen', amount: 5 };
			const send = () => flow.send(event);
			const proceed = site.provider.hold();
			void send().catch(() => undefined);
			const execution = (await site.provider.waitFor('/prepare'))[0].headers.execution as string;
			const frozen = await cluster.workerOf(execution);
			frozen.signal('SIGSTOP');
			proceed();
			try {
				await resendUntil(flow, event, async () => (await written()).length > 0);
			} finally {
				frozen.signal('SIGCONT');
			}
			await until('the thawed write to be refused', () =>
				cluster.stores.postgres.log().includes('no longer holds its claim'),
			);
			expect((await send()).status).toBe(200);
			expect(await written()).toEqual(['frozen']);
		}),
	);
});
