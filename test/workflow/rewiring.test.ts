// n8n 2 does not restart a trigger when a workflow is published again with only its wires changed.

import { Pool } from 'pg';

import { cluster, onSite } from '../support/jest/sites';
import { intake, itemsRun } from '../support/n8n/intake';
import { pipeline, QUEUE, resuming, rows, version1Pipeline } from '../support/n8n/pipeline';
import type { Deployed } from '../support/n8n/site';
import { alertTrigger, call, workflow, type Workflow } from '../support/n8n/workflow';
import { seedClaims } from '../support/seeds';
import { STORES } from '../support/servers';
import { until } from '../support/until';

const POLLING = { pollInterval: '200 ms' };

const rewire = (flow: Deployed, connections: Workflow['connections']) =>
	flow.edit((source) => void (source.connections = connections));

const warningOf = (flow: Deployed, trigger: string) => flow.failure(`No node follows "${trigger}"`);

describe.each(STORES)('a trigger on %s', (store) => {
	it.concurrent(
		'that is published alone keeps its events until a node follows it',
		onSite(store, async (site) => {
			const flow = await site.deploy({ ...intake({}, POLLING), connections: {} });
			expect((await flow.send({ id: 'evt_1' })).status).toBe(200);
			await warningOf(flow, 'Events');
			expect(await site.counts(flow.queue)).toMatchObject({ waiting: 1 });
			expect((await site.direct.consumers.queues()).size).toBe(0);

			await rewire(flow, intake().connections);
			await until('the trigger to report', async () => (await site.direct.consumers.queues()).size);
			await site.provider.waitFor('/work');
			await flow.send({ id: 'evt_2' });
			expect((await itemsRun(site, flow)).map(({ body }) => body.id)).toEqual(['evt_1', 'evt_2']);
		}),
	);

	it.concurrent(
		'whose wire is removed keeps its events until it is back',
		onSite(store, async (site) => {
			const flow = await site.deploy(intake({}, POLLING));
			await rewire(flow, {});
			await flow.send({ id: 'evt_1' });
			await warningOf(flow, 'Events');
			expect(await site.counts(flow.queue)).toMatchObject({ waiting: 1 });

			await rewire(flow, intake().connections);
			expect(await itemsRun(site, flow)).toMatchObject([{ body: { id: 'evt_1' } }]);
		}),
	);

	it.concurrent.each([
		[1, version1Pipeline({ trigger: POLLING })],
		[2, resuming(['Jobs > Work'], { Work: call('/work') })],
	])(
		'of a queue, in version %i, keeps its jobs while the nodes after it are deactivated',
		(_version, source) =>
			onSite(store, async (site) => {
				const flow = await site.deploy(source);
				const setDisabled = (disabled: boolean) =>
					flow.edit(
						({ nodes }) =>
							void Object.assign(
								nodes.find(({ name }) => name === 'Work')!,
								{ disabled },
							),
					);
				await setDisabled(true);
				await flow.send(rows('a'));
				await warningOf(flow, 'Jobs');
				expect(await site.counts(QUEUE)).toMatchObject({ waiting: 1 });

				await setDisabled(false);
				expect([await site.drained(QUEUE), site.provider.calls.length]).toEqual([0, 1]);
			})(),
	);

	it.concurrent(
		'for alerts keeps them until a node follows it',
		onSite(store, async (site) => {
			const nodes = {
				Alerts: alertTrigger({ options: POLLING }),
				Tell: call('/tell'),
			};
			await seedClaims(site.direct, 'orders', 'interrupted', ['a']);
			const flow = await site.deploy(workflow(nodes, []));
			await warningOf(flow, 'Alerts');

			await rewire(flow, workflow(nodes, ['Alerts > Tell']).connections);
			expect(await site.provider.waitFor('/tell')).toMatchObject([
				{ body: { idempotency: { status: 'interrupted', key: 'a' } } },
			]);
		}),
	);

	it.concurrent(
		'that only stores events leaves them to the trigger of another workflow',
		onSite(store, async (site) => {
			await site.deploy(pipeline());
			const flow = await site.deploy({
				...intake({}, { ...POLLING, queue: QUEUE }),
				connections: {},
			});
			await flow.send({ id: 'evt_1' });
			expect([await site.drained(QUEUE), site.provider.calls.length]).toEqual([0, 1]);
			expect(await flow.executions()).toEqual([]);
		}),
	);
});

it(
	'a webhook trigger that is published alone runs the rows of its outbox once a node follows it',
	onSite('postgres', async (site) => {
		const flow = await site.deploy({
			...intake({}, { ...POLLING, queue: QUEUE }),
			connections: {},
		});
		await rewire(flow, intake().connections);
		const database = new Pool(cluster.stores.postgres.credential);
		await database
			.query(
				`INSERT INTO ${site.credential.schema}.idempotency_outbox (queue, event_id, payload)
				VALUES ($1, 'evt_1', '{"body": {"id": "evt_1"}}')`,
				[QUEUE],
			)
			.finally(() => database.end());
		expect([await site.drained(QUEUE, 20_000), site.provider.calls.length]).toEqual([0, 1]);
	}),
);
