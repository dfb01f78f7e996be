import { cluster, onSite } from '../support/jest/sites';
import { deliver, intake, request, requestCounts, statusesOf } from '../support/n8n/intake';
import { upTo } from '../support/n8n/pipeline';
import { Site, type Deployed } from '../support/n8n/site';
import { until } from '../support/until';

const { runner } = cluster as any;

/** The credentials that requests to a workflow have had n8n read. */
const readsOf = ({ id }: Deployed): any[] =>
	runner.credentialReads.filter((read: any) => read.workflowId === id && read.mode === 'webhook');

describe("a webhook's credentials", () => {
	it.concurrent(
		'are read in the sandbox that n8n has built for the request',
		onSite('redis', async (site) => {
			const flow = await site.deploy(intake());
			await flow.send({ id: 'evt_1' });
			expect(readsOf(flow).map(({ buildsSandbox }) => buildsSandbox)).toEqual([false, false]);
		}),
	);

	it.concurrent(
		'are not read for each request that has no signature',
		onSite('redis', async (site) => {
			const flow = await site.deploy(intake());
			const answers = [];
			for (const id of upTo(20)) answers.push(await request(flow.url(), `{"id":${id}}`));
			expect(statusesOf(answers)).toEqual([401]);
			const types = readsOf(flow).map(({ type }) => type);
			expect(types).not.toContain('idempotencyWebhookSecret');
			expect(types.length).toBeLessThan(5);
			await until('the count', async () => (await requestCounts(site, flow))?.refused === 20);
		}),
	);

	it.concurrent(
		'name another store, and the very next event goes there',
		onSite('redis', async (site) => {
			const flow = await site.deploy(intake({}, { delay: '1 day' }));
			const other = await Site.open(cluster, 'redis');
			await deliver(flow, '{"id":"evt_1"}');
			await site.changeCredential({ prefix: other.credential.prefix });
			await deliver(flow, '{"id":"evt_2"}');
			const counts = [await site.counts(flow.queue), await other.counts(flow.queue)];
			await other.close();
			expect(counts).toMatchObject([{ delayed: 1 }, { delayed: 1 }]);
		}),
	);
});
