// What Dedup Webhook Trigger asks of n8n itself, on each version of n8n.

import { gzipSync } from 'node:zlib';

import { cluster } from './jest/sites';
import { deliver, FORM, intake, itemsRun, request } from './n8n/intake';
import { deadJobs, upTo } from './n8n/pipeline';
import type { Deployed, Site } from './n8n/site';
import type { Proxy } from './proxy';
import { SECRET } from './senders';
import { until } from './until';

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
	// One for the event, and one for each kind of refusal.
	const statuses = (await flow.outcomes(3)).map(({ status }) => status);
	expect(statuses.sort()).toEqual(['error', 'error', 'success']);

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

export async function changedSecretCountsAtOnce(site: Site): Promise<void> {
	const flow = await site.deploy(intake());
	const statusWith = async (secret: string) =>
		(await deliver(flow, `{"id":"${secret}"}`, {}, { secret })).status;
	expect([await statusWith(SECRET), await statusWith('whsec_new')]).toEqual([200, 401]);
	const type = 'idempotencyWebhookSecret';
	const { id } = (flow.workflow.nodes[0].credentials as any)[type];
	const data = { secret: '={{ "whsec_" + "NEW".toLowerCase() }}' };
	await cluster.api.request('PATCH', `/credentials/${id}`, { name: type, type, data });
	expect([await statusWith('whsec_new'), await statusWith(SECRET)]).toEqual([200, 401]);
}

/** Slack never sends a command again. */
export async function commandsOutlastOutage(
	site: Site,
	proxy: Proxy,
	count: number,
	restart: (flow: Deployed) => Promise<void>,
): Promise<void> {
	const options = { pollInterval: '200 ms', group: '={{ $json.body.user_id }}' };
	const flow = await site.deploy(intake({ sender: 'slack' }, options));
	const send = (id: number) => deliver(flow, `command=%2Fdo&user_id=U1&trigger_id=${id}`, FORM);
	proxy.isDown = true;
	for (const id of upTo(count)) expect(await send(id)).toMatchObject({ status: 200, text: '' });
	expect(await flow.failure("in n8n's database for the store")).toMatchObject({
		message: expect.stringMatching(/^\d+ webhook requests? waits? .*(Postgres|Redis)/),
		description: expect.stringContaining('run by themselves'),
	});
	// The other is the trigger's own report that it cannot work.
	expect((await flow.executions()).length).toBeLessThanOrEqual(2 + Math.floor(count / 1000));

	await restart(flow);
	proxy.isDown = false;
	expect((await send(count + 1)).status).toBe(200);
	await until('all to run', () => site.provider.at('/work').length > count, 60_000 + 300 * count);
	const ids = (await itemsRun(site, flow)).map(({ body }) => Number(body.trigger_id));
	expect(ids).toEqual([...upTo(count), count + 1]);
}
