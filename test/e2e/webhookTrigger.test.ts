import { behindProxy, cluster, onSite } from '../support/jest/sites';
import { deliver, intake, itemsRun, statusesOf } from '../support/n8n/intake';
import { upTo } from '../support/n8n/pipeline';
import { sized } from '../support/sized';
import {
	failedExecutionHoldsRequest,
	requestsArriveAsSent,
	testEventRunsInEditor,
} from '../support/webhookScenarios';

describe('Dedup Webhook Trigger', () => {
	beforeAll(() => cluster.ensureWorker());

	it.concurrent(
		'W3, W11: gets requests as they were sent',
		onSite('postgres', requestsArriveAsSent),
	);

	it.concurrent('W14: runs a test event', onSite('redis', testEventRunsInEditor));

	it.concurrent(
		'W7: keeps a request that it cannot store',
		behindProxy('redis', failedExecutionHoldsRequest),
	);
});

describe('a webhook process', () => {
	it(
		'W2: accepts events while every worker is down, and each runs once when one returns',
		onSite('postgres', async (site) => {
			const flow = await site.deploy(intake());
			await cluster.killWorkers();
			const { process, url } = await cluster.startWebhookProcess();
			const there = { url: flow.url().replace(cluster.api.url, url) };
			const ids = upTo(sized(20, 100)).map((id) => `evt_${id}`);
			const answers = await Promise.all(
				ids.flatMap((id) => [there, {}].map((to) => deliver(flow, JSON.stringify({ id }), {}, to))),
			);
			await process.stop('SIGKILL');
			expect(statusesOf(answers)).toEqual([200]);
			expect(await site.counts(flow.queue)).toMatchObject({ waiting: ids.length });

			await cluster.ensureWorker();
			expect((await itemsRun(site, flow)).map(({ body }) => body.id).sort()).toEqual(ids.sort());
		}),
	);
});
