// With nothing but our trigger, n8n's Executions list tells the whole story.

import { cluster, testOn } from '../support/jest/sites';
import { failFirst } from '../support/n8n/pipeline';
import type { Deployed, Site } from '../support/n8n/site';
import {
	call,
	callWorkflow,
	durableRun,
	queueStep,
	splitOut,
	subWorkflowTrigger,
	webhook,
	webhookTrigger,
	workflow,
} from '../support/n8n/workflow';
import {
	answersReviewByLink,
	detailsOf,
	errorTrigger,
	errorWorkflow,
	event,
	failedWith,
	hidesEmptyWakeUps,
	inReview,
	shop,
	submit,
	tellsOfEachAttempt,
	told,
} from '../support/reportScenarios';
import { STORES } from '../support/servers';
import { until } from '../support/until';

const QUICK = { attempts: 3, backoff: '10 ms', pollInterval: '100 ms' };
const failMail = (site: Site, status = 500) =>
	(site.provider.answer = ({ path }) => (path === '/mail' ? { status } : {}));
const messagesOf = async (flow: Deployed) =>
	(await flow.failures()).map(({ error }) => error!.message);

describe.each(STORES)('a failed attempt on %s', (store) => {
	const test = testOn(store);

	test(
		'says which it is, runs again on Retry or on publishing, and tells once',
		tellsOfEachAttempt,
	);

	test('counts a refusal against its three tries', async (site) => {
		failMail(site, 400);
		const flow = await shop(site, { backoff: '10 ms' });
		await flow.send(event('evt_1'));
		await failedWith(flow, 'attempt 3 of 3, job 1 is dead');
		expect(await messagesOf(flow)).toMatchObject(
			[1, 2, 3].map((attempt) => expect.stringContaining(`(attempt ${attempt} of 3,`)),
		);
	});

	test('of Durable Run starts an Error Trigger in its own workflow only at the end', async (site) => {
		failMail(site);
		const nodes = {
			Webhook: webhook(),
			Durable: durableRun({ eventId: '={{ $json.body.id }}', options: QUICK }),
			...{ Mail: call('/mail'), Error: errorTrigger(), Tell: call('/told') },
		};
		const flow = await site.deploy(workflow(nodes, ['Webhook > Durable > Mail', 'Error > Tell']));
		await flow.send({ id: 1001 });
		const last = await failedWith(flow, 'job 1 is dead');
		await site.provider.waitFor('/told');
		expect(told(site)).toMatchObject([{ idempotency: { eventId: '1001', attempt: 3 } }]);

		site.provider.answer = () => ({});
		expect((await cluster.api.retry(last)).status).toBe('success');
		await site.provider.waitFor('/mail', 4);
	});

	test('keeps the Error Workflow of a sub-workflow quiet too', async (site) => {
		failMail(site);
		const nodes = { Start: subWorkflowTrigger(), Mail: call('/mail') };
		const sub = await site.deploy(workflow(nodes, ['Start > Mail'], await errorWorkflow(site)));
		const flow = await shop(site, QUICK, {}, { Mail: callWorkflow(sub.id) });
		await flow.send(event('evt_1'));
		await site.provider.waitFor('/told');
		expect(told(site)).toMatchObject([{ idempotency: { status: 'dead' } }]);
	});

	test('is red although no node failed, if it leaves its job dead', async (site) => {
		const Mail = queueStep({ operation: 'fail', message: 'No such customer' });
		const flow = await shop(site, {}, {}, { Mail });
		await flow.send(event('evt_1'));
		await failedWith(flow, /No such customer.*job 1 is dead/);
		await site.provider.waitFor('/told');
	});

	test('starts the Error Workflow at once if its job was completed before', async (site) => {
		failMail(site);
		const flow = await shop(site, {}, {}, { Charge: queueStep({ operation: 'complete' }) });
		await flow.send(event('evt_1'));
		await site.provider.waitFor('/told');
		expect(told(site)[0].message).not.toContain('attempt');
	});
});

describe.each(STORES)('Retry on %s', (store) => {
	const test = testOn(store);

	test('runs nothing once the job is done', async (site) => {
		failFirst(site, '/mail');
		const flow = await shop(site, QUICK);
		await flow.send(event('evt_1'));
		const failed = await failedWith(flow, 'attempt 1');
		await site.drained(flow.queue);
		expect((await cluster.api.retry(failed)).hints('Hook')).toContain('is done by now');
		expect(site.provider.at('/mail')).toHaveLength(2);
	});

	test('says so if the queue is paused or the workflow is not published', async (site) => {
		failMail(site);
		const flow = await shop(site, { backoff: '1 hour' });
		await flow.send(event('evt_1'));
		const first = await failedWith(flow, 'attempt 1');
		await site.pause(flow.queue);
		expect((await cluster.api.retry(first)).error!.message).toContain('its queue is paused');
		await site.resume(flow.queue);
		const second = await failedWith(flow, 'attempt 2');
		await flow.deactivate();
		expect((await cluster.api.retry(second)).error!.message).toContain('is not published');
		expect(told(site)).toEqual([]);
	});

	test('asks before it repeats a job that starts over and may have done its work', async (site) => {
		const flow = await shop(site, { afterCrash: 'dead' }, { onRetry: 'restart' });
		const retried = await cluster.api.retry(await inReview(site, flow));
		expect(site.provider.at('/charge')).toHaveLength(1);
		expect(await submit(detailsOf(retried).answerUrl, 'Run it again')).toBe('Job 1 goes on.');
		await site.provider.waitFor('/mail');
	});
});

describe.each(STORES)('a review on %s', (store) => {
	const test = testOn(store);

	test('is answered by the link in its error, and not passed over by Retry', answersReviewByLink);

	test('gives a new link after a result that is no JSON', async (site) => {
		const flow = await shop(site);
		const { answerUrl } = detailsOf(await inReview(site, flow, 'evt_{{ 1 }}<b>'));
		const [said, link] = (await submit(answerUrl, 'It happened', 'ch_1')).split(
			' Answer again at ',
		);
		expect(said).toContain('is not a JSON object');
		expect(await submit(link, 'It did not')).toBe('Job 1 goes on.');
		await site.provider.waitFor('/mail');
		expect(site.provider.at('/charge')).toHaveLength(2);
	});

	test('takes an answer for each call in doubt', async (site) => {
		const nodes = {
			Hook: webhookTrigger(),
			Lines: splitOut({ fieldToSplitOut: 'body.lines' }),
			Book: call('/book'),
		};
		const flow = await site.deploy(workflow(nodes, ['Hook > Lines > Book']));
		site.provider.answer = ({ body }) => (body.n > 1 ? { breaks: 'before' } : {});
		await flow.send({ ...event('evt_1'), lines: [{ n: 1 }, { n: 2 }, { n: 3 }] });
		const { answerUrl } = detailsOf(await failedWith(flow, 'waits for your answer'));
		site.provider.answer = () => ({});
		expect(await submit(answerUrl, 'It happened', 'It did not')).toBe('Job 1 goes on.');
		expect(await site.drained(flow.queue)).toBe(0);
		expect(site.provider.calls.map(({ body }) => body.n).sort()).toEqual([1, 2, 3, 3]);
	});
});

describe.each(STORES)('what no execution saw on %s', (store) => {
	const test = testOn(store);

	test(
		'a trigger that nothing follows says so, and wake-ups that take no job are not listed',
		hidesEmptyWakeUps,
	);

	test('a wrong secret leaves one failed execution for many requests', async (site) => {
		const flow = await shop(site);
		const headers = { 'stripe-signature': `t=${Math.floor(Date.now() / 1000)},v1=00` };
		for (let count = 0; count < 20; count++) await flow.send(event('evt_1'), { headers });
		await site.provider.waitFor('/told');
		expect(await flow.outcomes(1)).toMatchObject([
			{ error: { message: expect.stringContaining('did not match the secret') } },
		]);
	});

	test('events that are dead on arrival are told of together and once, and Retry runs them', async (site) => {
		const flow = await shop(site, { priority: '={{ $json.body.rank }}' });
		await Promise.all([1, 2, 3].map((n) => flow.send({ ...event(`evt_${n}`), rank: 'high' })));
		const counted = async () =>
			(await flow.failures()).reduce(
				(sum, each) => sum + 1 + (detailsOf(each).otherJobIds?.length ?? 0),
				0,
			);
		await until('all to be told of', async () => (await counted()) === 3);
		const reports = await flow.failures();
		expect(reports[0].error!.message).toMatch(/could not be run: .*Priority.*job \d is dead/);
		await flow.deactivate();
		await flow.activate();

		for (const report of reports) await cluster.api.retry(report);
		await site.provider.waitFor('/mail', 3);
		expect(await counted()).toBe(3);
	});

	test('a filter that drops everything is told of, and one that lets something through is not', async (site) => {
		const flow = await shop(site, { eventTypes: 'invoice.paid' });
		await flow.send(event('evt_1'));
		await site.provider.waitFor('/mail');
		await flow.send(event('evt_2', 'invoice.created'));
		await flow.edit(({ nodes }) => void (nodes[0].parameters.options.eventTypes = 'invoice.payed'));
		await flow.send(event('evt_3'));
		await flow.send(event('evt_4'));
		await failedWith(flow, 'dropped every event');
		expect(await messagesOf(flow)).toEqual([expect.stringContaining('type "invoice.paid"')]);
	});
});
