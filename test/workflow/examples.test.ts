// The examples under their senders' ordinary mix of events.

import { Pool } from 'pg';

import { toScope } from '../../core/scope';
import {
	oneClientIsHeldAlone,
	outboxConfirmsSavedOrders,
	reminderComesOnce,
	startedByWebhooks,
	syncCopiesOnlyChanges,
} from '../support/exampleScenarios';
import { cluster, onSite } from '../support/jest/sites';
import { statusesOf } from '../support/n8n/intake';
import { deadJobs, idsOf, push, rows, say, upTo } from '../support/n8n/pipeline';
import { example, released } from '../support/n8n/workflow';
import { SECRET } from '../support/senders';
import { STORES } from '../support/servers';

it.concurrent(
	'outbox confirms each order that was saved, once',
	onSite('postgres', outboxConfirmsSavedOrders),
);

describe.each(STORES)('the examples on %s', (store) => {
	it.concurrent(
		'sync-changes copies what has changed or failed, and nothing older',
		onSite(store, syncCopiesOnlyChanges),
	);

	it.concurrent(
		'many-clients holds back only the client that got a 429',
		onSite(store, oneClientIsHeldAlone),
	);

	it.concurrent(
		'reminders sends one, at the last time, and none for a visit that is cancelled after a bad date',
		onSite(store, reminderComesOnce),
	);

	it.concurrent(
		'reminders without its check of the time gives up on a bad date, and gets to the cancellation',
		onSite(store, async (site) => {
			const source = example('reminders', { Events: { options: { backoff: '10 ms' } } });
			source.connections['Cancelled?'].main[1][0].node = 'Schedule';
			const flow = await site.deploy(source);
			const changes = [{ startsAt: '2090-01-01T09:00' }, { startsAt: 'soon' }, { cancelled: true }];
			for (const [id, change] of changes.entries())
				await flow.send({ id, appointment: 'a', ...change });
			expect(await deadJobs(site, flow.queue)).toMatchObject([{ reason: 'refused', attempt: 3 }]);
			expect((await site.counts('reminders')).delayed).toBe(0);
		}),
	);

	it.concurrent(
		'chat-buffer answers every Telegram update, and replies only to texts',
		onSite(store, async (site) => {
			const flow = await site.deploy(
				example('chat-buffer', { Events: { options: { quietPeriod: '100 ms' } } }),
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
			expect(statusesOf([...answers, await say(flow, 9, 'hi')])).toEqual([200]);
			expect(await site.drained(flow.queue)).toBe(0);
			expect(site.provider.calls.map(({ body }) => body.texts)).toEqual([['hi']]);
		}),
	);

	it.concurrent(
		'deploy-latest answers every GitHub event, and deploys only pushes, and none after a newer',
		onSite(store, async (site) => {
			const flow = await site.deploy(example('deploy-latest'));
			const repository = { full_name: 'shop/site', pushed_at: 1 };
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
			expect(statusesOf([...answers, await push(flow, 2), await push(flow, 1)])).toEqual([200]);
			expect(await site.drained(flow.queue)).toBe(0);
			expect(site.provider.calls.map(({ body }) => body.commit)).toEqual([2]);
		}),
	);

	it.concurrent.each([
		['stored-then-charged', ['evt_1', 'evt_2', 'evt_3'].map((event) => ({ event }))],
		['guarded-webhook', [{ invoice: 'in_1' }]],
	])('%s answers every Stripe event, and charges once', (name, charges) =>
		onSite(store, async (site) => {
			const flow = await site.deploy(example(name, { Events: { options: { concurrency: 1 } } }));
			const events = ['invoice.paid', 'customer.updated', 'invoice.payment_succeeded'].map(
				(type, index) => ({ id: `evt_${index + 1}`, type, data: { object: { id: 'in_1' } } }),
			);
			for (const event of [...events, events[0]]) expect((await flow.send(event)).status).toBe(200);
			expect(await site.drained(flow.queue)).toBe(0);
			expect(site.provider.calls.map(({ body }) => body)).toEqual(charges);
		})(),
	);

	it.concurrent.each([
		['guarded-webhook', 'makes it again with the same key', 2, 0],
		['stored-then-charged', 'stops for review', 1, 1],
	])('after a charge without a clear answer, %s %s', (name, _outcome, calls, dead) =>
		onSite(store, async (site) => {
			const flow = await site.deploy(example(name, { Events: { options: { backoff: '10 ms' } } }));
			site.provider.answer = () => ({ status: site.provider.calls.length === 1 ? 504 : 200 });
			await flow.send({ id: 'evt_1', type: 'invoice.paid', data: { object: { id: 'in_1' } } });
			expect(await site.drained(flow.queue)).toBe(dead);
			const keys = site.provider.calls.map(({ headers }) => headers['idempotency-key']);
			expect(keys).toEqual(Array(calls).fill(keys[0]));
		})(),
	);

	it.concurrent(
		'many-clients tries any other error again',
		onSite(store, async (site) => {
			const flow = await site.deploy(
				example('many-clients', { Events: { options: { backoff: '10 ms' } } }),
			);
			site.provider.answer = () => ({ status: [404, 503][site.provider.calls.length - 1] ?? 200 });
			await flow.send({ client: 'a', id: 1 });
			expect([await site.drained(flow.queue), site.provider.calls.length]).toEqual([0, 3]);
		}),
	);

	it.concurrent(
		'rate-limited-cleanup deletes each record once, after a 429 too, makes a dead job of a refusal, and refuses a list with a record that has no ID',
		onSite(store, async (site) => {
			const source = example('rate-limited-cleanup');
			const httpHeaderAuth = await cluster.api.addCredential('httpHeaderAuth', {
				name: 'authorization',
				value: SECRET,
			});
			source.nodes.find(({ name }) => name === 'Webhook')!.credentials = { httpHeaderAuth };
			const flow = await site.deploy(source);
			site.provider.answer = ({ body }) =>
				site.provider.calls.length === 1
					? { status: 429, headers: { 'retry-after': '1' } }
					: { status: body.id === 2 ? 404 : 200 };
			const statuses: number[] = [];
			for (const list of [rows(1), rows(1, 2), rows(2, 3), [...rows(4), { name: 'no ID' }]])
				statuses.push((await flow.send(list, { headers: { authorization: SECRET } })).status);
			expect([statuses, await site.drained('cleanup')]).toEqual([[200, 200, 200, 500], 1]);
			expect(idsOf(site.provider.calls).sort()).toEqual([1, 1, 2, 3]);
		}),
	);

	it.concurrent(
		'rate-limited-cleanup as it was released, in two rows, deletes each record once',
		onSite(store, async (site) => {
			const flow = await site.deploy(released('cleanup-in-two-rows'));
			site.provider.answer = ({ body }) => ({ status: body.id === 2 ? 404 : 200 });
			const headers = { authorization: `Bearer ${SECRET}` };
			for (const list of [rows(1, 2), rows(2, 3)]) await flow.send(list, { headers });
			expect([await site.drained(flow.queue), await site.drained('cleanup')]).toEqual([0, 1]);
			expect(idsOf(site.provider.calls).sort()).toEqual([1, 2, 3]);
		}),
	);

	it.concurrent(
		'recovery charges each invoice once, and makes a charge that failed again with its key',
		onSite(store, async (site) => {
			const source = example('recovery', { Recover: { interruptedFor: '0' } });
			const flow = await site.deploy(startedByWebhooks(source));
			site.provider.answer = ({ path }) => {
				if (path === '/due-invoices') return { body: rows('in_1') };
				return site.provider.calls.length === 2 ? { status: 500 } : { body: { charged: false } };
			};
			for (const to of ['Every Night', 'Every Minute', 'Every Night']) await flow.run({}, { to });
			const [first, ...others] = site.provider
				.at('/charges')
				.map(({ body, headers }) => [body, headers['idempotency-key']]);
			expect(first[0]).toEqual({ invoice: 'in_1' });
			expect(others).toEqual([first]);
		}),
	);

	it.concurrent.each([50, 20])(
		'batch-import in batches of %i reports a failing row and one with no ID, and finishes once',
		(batchSize) =>
			onSite(store, async (site) => {
				const flow = await site.deploy(
					startedByWebhooks(
						example('batch-import', {
							Loop: { batchSize },
							Guard: { options: { scopeName: 'rows' } },
						}),
					),
				);
				const importUpTo = (count: number) => {
					site.provider.answer = ({ body }) =>
						body
							? { status: body.id === 7 ? 500 : 200 }
							: { body: [...rows(...upTo(count)), { name: 'no ID' }] };
					return flow.run({});
				};
				const first = await importUpTo(50);
				expect(await site.direct.claims.count(toScope('rows', 'claims').id, 0)).toMatchObject({
					interrupted: { count: 1 },
					running: { count: 0 },
				});
				const second = await importUpTo(55);
				expect([0, 1, 2].map((output) => second.items('Guard', output).length)).toEqual([5, 49, 1]);
				expect(
					[first, second].map((each) => [
						each.runsOf('Finished').length,
						each.items('Finished').length,
					]),
				).toEqual([
					[1, 51],
					[1, 56],
				]);
				expect(site.provider.at('/failures').map(({ body }) => body.row.name ?? body.row)).toEqual([
					7,
					'no ID',
					'no ID',
				]);
			})(),
	);
});

it(
	'exactly-once-write writes one row for an event, however often it comes',
	onSite('postgres', async (site) => {
		const { schema } = site.credential;
		const database = new Pool(cluster.stores.postgres.credential);
		await site.direct.connection.ready();
		await database.query(`CREATE TABLE ${schema}.payments (event text, amount integer)`);
		const source = example('exactly-once-write');
		const write = source.nodes.find(({ name }) => name === 'Write')!;
		write.parameters.query = write.parameters.query.replace(
			/idempotency\.|(?=payments)/g,
			`${schema}.`,
		);
		write.credentials = {
			postgres: await cluster.api.addCredential('postgres', cluster.stores.postgres.credential),
		};
		const flow = await site.deploy(source);
		await Promise.all(upTo(3).map(() => flow.send({ id: 'pay_1', amount: 7 })));
		expect(await site.drained(flow.queue)).toBe(0);
		const { rows: written } = await database.query(`TABLE ${schema}.payments`);
		await database.end();
		expect(written).toEqual([{ event: 'pay_1', amount: 7 }]);
	}),
);
