import { toScope } from '../../../core/scope';
import { signed, type Unsigned } from '../senders';
import type { Deployed, Site } from './site';
import { call, webhookTrigger, workflow } from './workflow';

export const FORM = { 'content-type': 'application/x-www-form-urlencoded' };

/** The shortest workflow: the trigger, and a call to /work. */
export const intake = (parameters = {}, options = {}) =>
	workflow({ Events: webhookTrigger(parameters, options), Work: call('/work') }, ['Events > Work']);

export async function request(url: string, body?: string | Buffer, headers = {}, method = 'POST') {
	const response = await fetch(url, {
		method,
		headers: { 'content-type': 'application/json', connection: 'close', ...headers },
		body: body as string,
	});
	return { status: response.status, text: await response.text(), headers: response.headers };
}

/** Sends these bytes, signed as the workflow's sender would. */
export function deliver(
	flow: Deployed,
	body: string | Buffer,
	headers = {},
	changes: Partial<Unsigned> = {},
) {
	const unsigned = { url: flow.url(), body, ...changes };
	const { sender = 'stripe' } = flow.workflow.nodes[0].parameters;
	return request(unsigned.url, body, { ...signed(sender, unsigned), ...headers });
}

/** The items that the workflow has run, once its queue holds only dead jobs. */
export async function itemsRun(site: Site, flow: Deployed): Promise<any[]> {
	await site.drained(flow.queue);
	return site.provider.at('/work').map(({ body }) => body);
}

export const requestCounts = (site: Site, flow: Deployed) =>
	site.direct.webhooks.countRequests(toScope(flow.queue, 'jobs').id);

export const statusesOf = (answers: Array<{ status: number }>) => [
	...new Set(answers.map(({ status }) => status)),
];
