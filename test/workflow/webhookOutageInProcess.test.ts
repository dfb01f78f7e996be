import { behindProxy, cluster } from '../support/jest/sites';
import { deliver, intake, itemsRun, statusesOf } from '../support/n8n/intake';
import { upTo } from '../support/n8n/pipeline';
import type { Deployed, Site } from '../support/n8n/site';
import { STORES } from '../support/servers';
import { sized } from '../support/sized';
import { until } from '../support/until';
import { commandsOutlastOutage } from '../support/webhookScenarios';

const { api, runner } = cluster as any;
const POLLING = { pollInterval: '200 ms' };

const rowsOf = ({ id }: Deployed): Promise<any[]> => runner.processedData.rowsOf(id);

async function idsRun(site: Site, flow: Deployed): Promise<string[]> {
	await until('no request to be kept', async () => (await rowsOf(flow)).length === 0);
	return (await itemsRun(site, flow)).map(({ body }) => body.id);
}

describe.each(STORES)('a webhook whose store, %s, is down', (store) => {
	it.concurrent(
		'keeps each request through a restart, says so, and then runs each once and in order',
		behindProxy(store, (site, proxy) =>
			commandsOutlastOutage(site, proxy, sized(110, 1000), ({ id }) => api.restart(id)),
		),
	);

	it.concurrent(
		'runs an event once that the store took without saying so',
		behindProxy(store, async (site, proxy) => {
			const flow = await site.deploy(intake({}, POLLING));
			await flow.send({ id: 'evt_1' });
			expect(await idsRun(site, flow)).toEqual(['evt_1']);
			await site.pause(flow.queue);
			proxy.delayMs = 2500;
			expect((await flow.send({ id: 'evt_2' })).status).toBe(200);
			expect(await rowsOf(flow)).toHaveLength(1);
			proxy.delayMs = 0;
			await site.resume(flow.queue);
			expect(await idsRun(site, flow)).toEqual(['evt_1', 'evt_2']);
		}),
	);
});

describe('a webhook whose store is down', () => {
	it.concurrent(
		'saves nothing readable of a request, and the job still gets its token',
		behindProxy('redis', async (site, proxy) => {
			const flow = await site.deploy(intake({}, POLLING));
			proxy.isDown = true;
			const url = `${flow.url()}?token=inbound-token-123`;
			await flow.send({ id: 'evt_1', email: 'ann@example.com' }, { url });
			await flow.failure('1 webhook request waits');
			const saved = JSON.stringify([await rowsOf(flow), await flow.executions()]);
			expect(saved).not.toMatch(/inbound-token|ann@example|v1=/);
			proxy.isDown = false;
			await idsRun(site, flow);
			expect(await itemsRun(site, flow)).toMatchObject([{ query: { token: 'inbound-token-123' } }]);
		}),
	);

	it.concurrent.each<[string, (node: any) => unknown]>([
		['has been given another Path', (node) => (node.parameters.path += '-new')],
		['has been drawn again', (node) => (node.id = 'another-id')],
	])('runs what it kept although the node %s', (_change, change) =>
		behindProxy('redis', async (site, proxy) => {
			const flow = await site.deploy(intake({}, POLLING));
			proxy.isDown = true;
			await flow.send({ id: 'evt_1' });
			await flow.deactivate();
			await flow.failure('1 webhook request waits');
			proxy.isDown = false;
			await flow.edit(({ nodes }) => void change(nodes[0]));
			await site.provider.waitFor('/work');
			expect(await rowsOf(flow)).toEqual([]);
		})(),
	);

	it.concurrent(
		'answers 503 once it has kept as much as it may',
		behindProxy('redis', async (site, proxy) => {
			const flow = await site.deploy(intake({}, POLLING));
			const other = await site.deploy(intake({}, POLLING));
			proxy.isDown = true;
			await Promise.all([flow, other].map((each) => each.send({ id: 'evt_1' })));
			const [row] = await rowsOf(flow);
			row.context = row.context.replace(/\d+$/, String(512 * 2 ** 20));
			// A new address, for which this process has no total yet, as another process would have none.
			const node = runner.workflows.get(flow.id).nodes[0];
			node.parameters.path = flow.workflow.nodes[0].parameters.path += '-new';
			expect((await flow.send({ id: 'evt_2' })).status).toBe(503);
			await flow.failure('"evt_2" was not stored');
			expect(cluster.logs).toContain('no more are kept');
			expect((await other.send({ id: 'evt_2' })).status).toBe(200);
		}),
	);

	it.concurrent(
		"answers 503 if n8n's database fails too, and a retry of the failed execution stores the event",
		behindProxy('postgres', async (site, proxy) => {
			const flow = await site.deploy(intake({ sender: 'github' }));
			const send = () =>
				flow.send({ ref: 'refs/heads/é' }, { headers: { 'x-github-delivery': 'first' } });
			runner.processedData.downFor.add(flow.id);
			proxy.isDown = true;
			expect((await send()).status).toBe(503);
			const [failed] = await flow.outcomes(1);
			expect(failed.error).toMatchObject({
				message: expect.stringMatching(/^The webhook event "first" was not stored/),
				description: expect.stringContaining('retry the execution'),
			});
			expect(JSON.stringify(failed.data)).not.toContain('sha256=');

			proxy.isDown = false;
			expect((await cluster.api.retry(failed)).status).toBe('success');
			expect((await send()).status).toBe(200);
			expect(await itemsRun(site, flow)).toMatchObject([{ body: { ref: 'refs/heads/é' } }]);
		}),
	);

	it.concurrent(
		'then fails only so many executions a minute, and logs the ID of every event',
		behindProxy('redis', async (site, proxy) => {
			const flow = await site.deploy(intake());
			const ids = upTo(14).map((number) => `evt_unstored_${number}`);
			runner.processedData.downFor.add(flow.id);
			proxy.isDown = true;
			const answers = await Promise.all(ids.map((id) => deliver(flow, JSON.stringify({ id }))));
			expect(statusesOf(answers)).toEqual([503]);
			expect(await flow.settled(10)).toHaveLength(10);
			await until('the log', () => ids.every((id) => cluster.logs.includes(`"${id}"`)));
		}),
	);
});
