// The examples under their senders' ordinary mix of events.

import { toScope } from '../../core/scope';
import { onSite } from '../support/jest/sites';
import { push, rows, say, upTo } from '../support/n8n/pipeline';
import { example } from '../support/n8n/workflow';
import { STORES } from '../support/servers';

const statuses = (answers: Array<{ status: number }>) => [
	...new Set(answers.map(({ status }) => status)),
];

describe.each(STORES)('the examples on %s', (store) => {
	it.concurrent(
		'charge-ship-mail repeats only a mail that failed, however often the event comes',
		onSite(store, async (site) => {
			const Jobs = { options: { backoff: '10 ms' } };
			const flow = await site.deploy(example('charge-ship-mail', { Jobs }));
			site.provider.answer = ({ path }) =>
				site.provider.calls.length === 3 ? { status: 503 } : { body: { id: path } };
			const answers = await Promise.all(upTo(3).map(() => flow.send({ id: 'evt_1' })));
			expect(statuses(answers)).toEqual([200]);
			expect(await site.drained('orders')).toBe(0);
			const { calls } = site.provider;
			const mail = { event: 'evt_1', charge: '/charges', shipment: '/shipments' };
			expect(calls.map(({ body }) => body)).toEqual([
				{ event: 'evt_1' },
				{ event: 'evt_1', charge: '/charges' },
				mail,
				mail,
			]);
			const keys = calls.map(({ headers }) => headers['idempotency-key']);
			expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 1, 2, 2]);
		}),
	);

	it.concurrent(
		'F30: chat-buffer answers every Telegram update, and replies only to texts',
		onSite(store, async (site) => {
			const flow = await site.deploy(
				example('chat-buffer', { Enqueue: { quietPeriod: '100 ms' } }),
			);
			const chat = { id: 7 };
			const updates = [
				{ edited_message: { chat, text: 'hi!' } },
				{ my_chat_member: { chat, new_chat_member: { status: 'kicked' } } },
				{ callback_query: { id: '1', data: 'yes' } },
				{ message: { chat, sticker: { file_id: 'f' } } },
			];
			const answers = await Promise.all(
				updates.map((update, update_id) => flow.send({ update_id, ...update })),
			);
			expect(statuses([...answers, await say(flow, 9, 'hi')])).toEqual([200]);
			expect(await site.drained('chat')).toBe(0);
			expect(site.provider.calls.map(({ body }) => body.texts)).toEqual([['hi']]);
		}),
	);

	it.concurrent(
		'F30: deploy-latest answers every GitHub event, and deploys only pushes',
		onSite(store, async (site) => {
			const flow = await site.deploy(example('deploy-latest'));
			const repository = { full_name: 'shop/site' };
			const events = Object.entries({
				ping: { zen: 'Keep it simple.', hook_id: 1, repository },
				push: { ref: 'refs/heads/old', after: '0'.repeat(40), deleted: true, repository },
				delete: { ref: 'old', ref_type: 'branch', repository },
				pull_request: { action: 'synchronize', after: 'abc', repository },
			});
			const answers = await Promise.all(
				events.map(([name, body]) =>
					flow.send(body, { headers: { 'x-github-event': name, 'x-github-delivery': name } }),
				),
			);
			expect(statuses([...answers, await push(flow, 1)])).toEqual([200]);
			expect(await site.drained('deployments')).toBe(0);
			expect(site.provider.calls.map(({ body }) => body.commit)).toEqual([1]);
		}),
	);

	it.concurrent.each(['guarded-webhook', 'stored-then-charged', 'recovery'])(
		'F30: %s answers every Stripe event, and acts once for each',
		(name) =>
			onSite(store, async (site) => {
				const flow = await site.deploy(example(name));
				const event = (id: string, type: string) => ({
					id,
					object: 'event',
					type,
					data: { object: { id: 'in_1' } },
				});
				const answers = [];
				for (const body of [
					event('evt_1', 'invoice.paid'),
					event('evt_2', 'customer.updated'),
					event('evt_1', 'invoice.paid'),
				])
					answers.push(await flow.send(body));
				expect(statuses(answers)).toEqual([200]);
				await site.drained('stripe');
				await flow.settled(3);
				expect(site.provider.calls.map(({ body }) => body.event).sort()).toEqual([
					'evt_1',
					'evt_2',
				]);
			})(),
	);

	it.concurrent.each([50, 20])(
		'F30: batch-import in batches of %i leaves one failing row interrupted, and finishes once',
		(batchSize) =>
			onSite(store, async (site) => {
				const flow = await site.deploy(
					example('batch-import', {
						Loop: { batchSize },
						Guard: { options: { scopeName: 'rows' } },
					}),
				);
				site.provider.answer = ({ body }) => ({ status: body.id === 7 ? 500 : 200 });
				const first = await flow.run(rows(...upTo(50)));
				expect(await site.direct.claims.count(toScope('rows', 'claims').id, 0)).toMatchObject({
					interrupted: { count: 1 },
					running: { count: 0 },
				});
				const second = await flow.run(rows(...upTo(55)));
				expect([0, 1, 2].map((output) => second.items('Guard', output).length)).toEqual([5, 49, 1]);
				expect(
					[first, second].map((each) => [
						each.runsOf('Finished').length,
						each.items('Finished').length,
					]),
				).toEqual([
					[1, 50],
					[1, 55],
				]);
			})(),
	);
});
