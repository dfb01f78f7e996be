import { onSite } from '../support/jest/sites';
import { deliver } from '../support/n8n/intake';
import { QUEUE } from '../support/n8n/pipeline';
import { call, enqueue, webhookTrigger, withParameters, workflow } from '../support/n8n/workflow';
import { STORES } from '../support/servers';

describe.each(STORES)('text within the size limit, on %s', (store) => {
	it(
		'runs as an event and can be enqueued, though its JSON is over the limit',
		onSite(store, async (site) => {
			const nodes = {
				Events: webhookTrigger(),
				Work: withParameters(call('/work'), { jsonBody: '={ "length": {{ $json.body.length }} }' }),
				Enqueue: enqueue({ queue: QUEUE, key: '={{ $json.body.length }}' }),
			};
			const flow = await site.deploy(workflow(nodes, ['Events > Work', 'Events > Enqueue']));
			const csv = Buffer.alloc(9 * 2 ** 20, '"","",""""\n');
			expect((await deliver(flow, csv, { 'content-type': 'text/csv' })).status).toBe(200);
			await site.provider.waitFor('/work');
			expect(await site.drained(flow.queue)).toBe(0);
			expect(site.provider.at('/work').map(({ body }) => body.length)).toEqual([csv.length]);
			expect(await site.counts(QUEUE)).toMatchObject({ waiting: 1 });
		}),
	);
});
