// What n8n's own Executions list tells of a job. These run on n8n's engine in this process, and on n8n 1 and 2.

import type { Execution } from './n8n/api';
import type { Deployed, Site } from './n8n/site';
import { builtIn, call, webhookTrigger, workflow, type Node } from './n8n/workflow';
import { until } from './until';

export const errorTrigger = builtIn('errorTrigger', 1);

export const event = (id: string, type = 'invoice.paid') => ({ id, type });

/** Publishes an Error Workflow that posts what it is told to /told, and gives the setting that names it. */
export async function errorWorkflow(site: Site) {
	const source = workflow({ Error: errorTrigger(), Tell: call('/told') }, ['Error > Tell']);
	const { id } = await site.deploy(source, { active: site.cluster.api.publishesSubWorkflows });
	return { errorWorkflow: id };
}

export const told = (site: Site) =>
	site.provider.at('/told').map(({ body }) => body.execution.error);

/** A webhook trigger, "Hook", then calls to /charge and /mail, with an Error Workflow. */
export async function shop(
	site: Site,
	options = {},
	parameters = {},
	nodes: Record<string, Node> = {},
) {
	const Hook = webhookTrigger(parameters, { pollInterval: '100 ms', ...options });
	const all = { Hook, Charge: call('/charge'), Mail: call('/mail'), ...nodes };
	return await site.deploy(workflow(all, ['Hook > Charge > Mail'], await errorWorkflow(site)));
}

/** Waits for an execution whose error's message has that text. */
export async function failedWith(flow: Deployed, text: string | RegExp): Promise<Execution> {
	return await until(`an execution that says ${text}`, async () =>
		(await flow.failures()).find(({ error }) => error?.message.match(text)),
	);
}

export const detailsOf = ({ error }: Execution) => (error as any).idempotency;

/** Sends n8n's form as its page does, and gives what the page then says. */
export async function submit(url: string, ...fields: string[]): Promise<string> {
	const body = new FormData();
	fields.forEach((value, index) => body.set(`field-${index}`, value));
	const response = await fetch(url, { method: 'POST', body, headers: { connection: 'close' } });
	return ((await response.json()) as any).formSubmittedText;
}

export async function tellsOfEachAttempt(site: Site) {
	const flow = await shop(site, { attempts: 3, backoff: '1 hour' });
	site.provider.answer = ({ path }) => (path === '/mail' ? { status: 500 } : {});
	await flow.send(event('evt_1'));
	const first = await failedWith(flow, /\(attempt 1 of 3, next at \d\d:\d\d.* \S+\)$/);
	expect(first.error!.description).toContain('Job 1 (event &quot;evt_1&quot;) is tried again');
	expect(first.runsOf('Mail')[0].error.message).toBe(first.error!.message);
	expect(first.data.resultData.metadata).toEqual({
		eventId: 'evt_1',
		eventType: 'invoice.paid',
		jobId: '1',
	});

	const retried = await site.cluster.api.retry(first);
	expect([retried.status, retried.hints('Hook')]).toEqual([
		'success',
		expect.stringContaining('runs now'),
	]);
	await failedWith(flow, 'attempt 2 of 3, next at');
	// n8n 2 does not restart the trigger for this edit.
	await flow.edit(({ nodes }) => void (nodes[2].parameters.options = { timeout: 60_000 }));
	const last = await failedWith(flow, 'attempt 3 of 3, job 1 is dead');
	expect(last.error!.description).toContain('retry this execution to redrive');
	await site.provider.waitFor('/told');

	site.provider.answer = () => ({});
	await site.cluster.api.retry(last);
	expect(await site.drained(flow.queue)).toBe(0);
	expect(['/charge', '/mail'].map((path) => site.provider.at(path).length)).toEqual([1, 4]);
	expect(told(site)).toMatchObject([
		{
			message: last.error!.message,
			idempotency: { status: 'dead', jobId: 1, eventId: 'evt_1', eventType: 'invoice.paid' },
		},
	]);
}

export async function hidesEmptyWakeUps(site: Site) {
	const flow = await shop(site);
	await flow.edit(({ nodes }) => nodes.slice(1).forEach((node) => (node.disabled = true)));
	await flow.send(event('evt_1'));
	const report = await failedWith(flow, 'No node follows "Hook"');

	await flow.edit(({ nodes }) => nodes.forEach((node) => (node.disabled = false)));
	for (let count = 2; count <= 10; count++) await flow.send(event(`evt_${count}`));
	await site.drained(flow.queue);
	const others = await until('a list without wake-ups', async () => {
		const listed = await flow.outcomes(11);
		return listed.length === 11 && listed.filter(({ id }) => id !== report.id);
	});
	expect(new Set(others.map(({ data }) => data.resultData.metadata.eventId)).size).toBe(10);
}

/** Has the first charge get no answer, and gives the execution that asks about it. */
export async function inReview(site: Site, flow: Deployed, id = 'evt_1') {
	site.provider.answer = ({ path }) =>
		path === '/charge' && site.provider.at(path).length === 1 ? { breaks: 'before' } : {};
	await flow.send(event(id));
	return await failedWith(flow, 'job 1 waits for your answer');
}

export async function answersReviewByLink(site: Site) {
	const flow = await shop(site);
	const asked = await inReview(site, flow);
	const { answerUrl } = detailsOf(asked);
	expect(asked.error!.description).toContain(`<a href="${answerUrl}"`);

	const retried = await site.cluster.api.retry(asked);
	expect(retried.error!.message).toContain('Retry could repeat work');
	expect((await site.counts(flow.queue)).dead).toBe(1);

	expect(await submit(answerUrl, 'It happened', '{"id":"ch_1"}')).toBe('Job 1 goes on.');
	expect(await site.drained(flow.queue)).toBe(0);
	expect(site.provider.at('/mail').map(({ body }) => body)).toEqual([{ id: 'ch_1' }]);
	expect(await submit(detailsOf(retried).answerUrl, 'It did not')).toContain('no longer asks');
	expect(site.provider.at('/charge')).toHaveLength(1);
	await site.provider.waitFor('/told');
	expect(told(site)).toMatchObject([{ idempotency: { reason: 'unknown_outcome', answerUrl } }]);
}
