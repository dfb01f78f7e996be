// n8n's "Retry execution", which resumes at the failed node.

import { cluster, onSite } from '../support/jest/sites';
import { failFirst, pipeline, QUEUE, rows } from '../support/n8n/pipeline';
import { call, guard, queueStep, webhook, workflow, type Node } from '../support/n8n/workflow';
import { STORES } from '../support/servers';

const key = '={{ $json.body.id }}';
const guarded = (Guard: Node, settings = {}) =>
	workflow(
		{ Webhook: webhook(), Guard, Work: call('/work') },
		['Webhook > Guard > Work'],
		settings,
	);

describe.each(STORES)('"Retry execution" on %s', (store) => {
	it.concurrent.each(['v1', 'v0'])(
		'stops once a resend has done the work, in the execution order %s',
		(executionOrder) =>
			onSite(store, async (site) => {
				failFirst(site, '/work');
				const flow = await site.deploy(
					guarded(guard({ key, afterUnfinished: 'runAgain' }), { executionOrder }),
				);
				const failed = await flow.run({ id: 1 });
				expect((await flow.run({ id: 1 })).status).toBe('success');
				const retried = await cluster.api.retry(failed);
				expect(retried.error?.message).toContain('no longer holds the key "1"');
				expect((await cluster.api.retry(retried)).status).toBe('error');
				expect(site.provider.calls).toHaveLength(2);
			})(),
	);

	it.concurrent(
		'takes the key back from a resend that failed too, and a later resend is a duplicate',
		onSite(store, async (site) => {
			failFirst(site, '/work', 2);
			const flow = await site.deploy(guarded(guard({ key, afterUnfinished: 'runAgain' })));
			const failed = await flow.run({ id: 1 });
			await flow.run({ id: 1 });
			const retried = await cluster.api.retry(failed);
			expect([retried.status, retried.runsOf('Guard').length]).toEqual(['success', 1]);
			expect((await flow.run({ id: 1 })).details('Guard', 1)).toMatchObject([
				{ reason: 'done', executionId: retried.id },
			]);
			expect(site.provider.calls.map(({ body }) => body.body.id)).toEqual([1, 1, 1]);
		}),
	);

	it.concurrent(
		'takes its lock again, or stops while another execution has it',
		onSite(store, async (site) => {
			failFirst(site, '/work');
			const flow = await site.deploy(guarded(guard({ operation: 'lock', key: 'one' })));
			const failed = await flow.run({});
			const finish = site.provider.hold();
			const holder = await flow.start({});
			await site.provider.waitFor('/work', 2);
			expect((await cluster.api.retry(failed)).error?.message).toContain('no longer holds');
			finish();
			await cluster.api.outcome(holder);
			expect((await cluster.api.retry(failed)).status).toBe('success');
			expect(site.provider.calls).toHaveLength(3);
		}),
	);

	it.concurrent(
		'of a job leaves the work to the queue, so that it succeeds once',
		onSite(store, async (site) => {
			const flow = await site.deploy(pipeline());
			const finish = site.provider.hold();
			await flow.send(rows(1));
			const [{ headers }] = await site.provider.waitFor('/work');
			await site.pause(QUEUE);
			finish({ status: 500 });
			const { error } = await cluster.api.retry(
				await cluster.api.outcome(headers.execution as string),
			);
			expect(error?.message).toContain('its queue is paused');
			await site.resume(QUEUE);
			expect(await site.drained(QUEUE)).toBe(0);
			expect(site.provider.calls).toHaveLength(2);
		}),
	);

	it.concurrent(
		'of a job that was completed before the failure goes ahead',
		onSite(store, async (site) => {
			failFirst(site, '/work');
			const nodes = { Complete: queueStep({ operation: 'complete' }) };
			const flow = await site.deploy(pipeline({ nodes, chains: ['Jobs > Complete > Work'] }));
			await flow.send(rows(1));
			const [{ headers }] = await site.provider.waitFor('/work');
			const failed = await cluster.api.outcome(headers.execution as string);
			expect((await cluster.api.retry(failed)).status).toBe('success');
			expect(site.provider.calls).toHaveLength(2);
		}),
	);
});
