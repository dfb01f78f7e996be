// What Dedup Webhook Trigger asks of n8n itself, on each version of n8n.

import { gzipSync } from 'node:zlib';

import { cluster } from './jest/sites';
import { deliver, FORM, intake, itemsRun, request } from './n8n/intake';
import { deadJobs } from './n8n/pipeline';
import type { Site } from './n8n/site';
import type { Proxy } from './proxy';

export async function requestsArriveAsSent(site: Site): Promise<void> {
	const options = { group: '={{ $json.body.To.slice(1) }}', includeDetails: true };
	const flow = await site.deploy(intake({ sender: 'twilio' }, options));
	// Twilio signs the address too.
	const url = `${flow.url()}?a=b%20c`;
	for (const body of ['To=%2B1555', 'To=%2B1555'])
		expect((await deliver(flow, body, FORM, { url })).status).toBe(200);
	expect((await request(flow.url(), undefined, {}, 'GET')).status).toBe(401);
	const packed = gzipSync(Buffer.alloc(17 * 2 ** 20, ' '));
	expect((await request(flow.url(), packed, { 'content-encoding': 'gzip' })).status).toBe(413);
	expect(await itemsRun(site, flow)).toMatchObject([
		{ query: { a: 'b c' }, idempotency: { group: '1555' } },
	]);
	expect(await flow.executions()).toHaveLength(1);

	const stripe = await site.deploy(intake());
	expect((await deliver(stripe, '{"id":')).status).toBe(200);
	expect(await deadJobs(site, stripe.queue)).toMatchObject([{ reason: 'invalid_event' }]);
}

export async function testEventRunsInEditor(site: Site): Promise<void> {
	const flow = await site.deploy(intake({ sender: 'hubspot' }), { active: false });
	const body = [{ eventId: 1 }];
	expect((await flow.send(body, { url: await flow.listen() })).status).toBe(200);
	const [execution] = await flow.outcomes(1);
	expect(execution.items('Events')).toMatchObject([{ json: { body } }]);
	expect(site.provider.calls).toHaveLength(1);
	expect(await site.direct.queues.list()).toEqual([]);
}

export async function failedExecutionHoldsRequest(site: Site, proxy: Proxy): Promise<void> {
	const flow = await site.deploy(intake({}, { pollInterval: '500 ms' }));
	proxy.isDown = true;
	expect((await flow.send({ id: 'evt_1' })).status).toBe(503);
	const [failed] = await flow.outcomes(1);
	expect(failed.error?.message).toMatch(/"evt_1" was not stored/);
	proxy.isDown = false;
	expect((await cluster.api.retry(failed)).status).toBe('success');
	expect(await itemsRun(site, flow)).toMatchObject([{ body: { id: 'evt_1' } }]);
}
