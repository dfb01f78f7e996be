import { gzipSync } from 'node:zlib';

import { toScope } from '../../core/scope';
import { cluster, onSite } from '../support/jest/sites';
import { basic, deployDashboard } from '../support/n8n/dashboard';
import {
	deliver,
	FORM,
	intake,
	itemsRun,
	request,
	requestCounts,
	statusesOf,
} from '../support/n8n/intake';
import { askQueue, deadJobs, failFirst, overlaps, trail, upTo } from '../support/n8n/pipeline';
import {
	alertTrigger,
	call,
	ours,
	queueStep,
	respond,
	webhookTrigger,
	workflow,
} from '../support/n8n/workflow';
import { SECRET, signed } from '../support/senders';
import { STORES } from '../support/servers';
import { sized } from '../support/sized';
import { until } from '../support/until';

const event = (id: string | number, rest = {}) => ({
	id: `evt_${id}`,
	type: 'invoice.paid',
	...rest,
});
const idsIn = (items: any[]) => items.map(({ body }) => body.id).sort();

describe.each(STORES)('Dedup Webhook Trigger on %s', (store) => {
	it.concurrent(
		'answers 50 copies at once alike, and starts one execution',
		onSite(store, async (site) => {
			const flow = await site.deploy(intake());
			const answers = await Promise.all(upTo(50).map(() => flow.send(event(1))));
			expect(answers).toEqual(upTo(50).map(() => ({ status: 200, body: { received: true } })));
			expect(await itemsRun(site, flow)).toMatchObject([{ body: event(1) }]);
			expect(await flow.executions()).toHaveLength(1);
		}),
	);

	it.concurrent(
		'resumes at the node that failed, with no wiring',
		onSite(store, async (site) => {
			const nodes = {
				Events: webhookTrigger({}, { backoff: '10 ms' }),
				Charge: call('/Charge'),
				Mail: call('/Mail'),
			};
			const flow = await site.deploy(workflow(nodes, ['Events > Charge > Mail']));
			failFirst(site, '/Mail');
			await flow.send(event(1));
			expect(await site.drained(flow.queue)).toBe(0);
			expect(trail(site)).toBe('Charge Mail Mail');
		}),
	);

	it.concurrent(
		'counts bad signatures, and raises one alert for them',
		onSite(store, async (site) => {
			const flow = await site.deploy(intake());
			const Alerts = alertTrigger({ options: { pollInterval: '100 ms' } });
			await site.deploy(workflow({ Alerts, Tell: call('/tell') }, ['Alerts > Tell']));
			const count = sized(200, 1000);
			for (const id of upTo(count))
				expect(
					(await deliver(flow, JSON.stringify(event(id)), {}, { secret: 'wrong' })).status,
				).toBe(401);
			await until(
				'all to be counted',
				async () => (await requestCounts(site, flow))?.refused === count,
			);
			// The alert for a dead job shows that the trigger has looked again since.
			await deliver(flow, '{');
			expect((await site.provider.waitFor('/tell', 2)).map(({ body }) => body.idempotency)).toEqual(
				expect.arrayContaining([
					expect.objectContaining({ status: 'dead', reason: 'invalid_event' }),
					expect.objectContaining({
						status: 'refused',
						summary: expect.stringMatching(
							/"Test \/ Events" has refused .* did not match the secret/,
						),
					}),
				]),
			);
			expect(await askQueue(site, 'getCounts', { queue: ' test / events ' })).toMatchObject([
				{ idempotency: { waiting: 0, dead: 1, refused: count } },
			]);
			const page = await request(await deployDashboard(site), undefined, basic(), 'GET');
			expect(page.text).toContain('did not match the secret');
		}),
	);

	it.concurrent(
		'keeps an event that cannot run as a dead job, with the reason, and once',
		onSite(store, async (site) => {
			const options = {
				mode: 'latest',
				group: '={{ $json.body.customer.toUpperCase() }}',
				eventTypes: 'invoice.*',
			};
			const flow = await site.deploy(intake({}, options));
			const bodies = [event(1, { customer: 'ann' }), event(2), event(2), { id: 'evt_3' }].map(
				(each) => JSON.stringify(each),
			);
			for (const body of [...bodies, '{"id": "evt_4"'])
				expect((await deliver(flow, body)).status).toBe(200);
			expect(idsIn(await itemsRun(site, flow))).toEqual(['evt_1']);
			expect(await deadJobs(site, flow.queue)).toMatchObject([
				{
					key: 'evt_2',
					reason: 'invalid_event',
					message: expect.stringMatching(/^"Group" could not be read/),
				},
				{ key: 'evt_3', message: expect.stringContaining('no type') },
				{ message: 'The body is not valid JSON' },
			]);

			await askQueue(site, 'redriveDead', { queue: flow.queue, jobs: 'all' });
			expect((await itemsRun(site, flow)).map(({ body }) => body)).toContain('{"id": "evt_4"');
		}),
	);

	it.concurrent(
		'answers and counts an event whose type is filtered out, and stores nothing',
		onSite(store, async (site) => {
			const flow = await site.deploy(
				intake({}, { eventTypes: 'charge.*', pollInterval: '100 ms' }),
			);
			expect(statusesOf([await flow.send(event(1)), await flow.send(event(2))])).toEqual([200]);
			await until(
				'both to be counted',
				async () => (await requestCounts(site, flow))?.filtered === 2,
			);
			expect(await itemsRun(site, flow)).toEqual([]);
		}),
	);

	it.concurrent(
		'runs a test event in the editor each time, and leaves production alone',
		onSite(store, async (site) => {
			const flow = await site.deploy(intake({}, { delay: '1 day' }), { active: false });
			for (const times of [1, 2]) {
				expect((await flow.send(event(1), { url: await flow.listen() })).status).toBe(200);
				const execution = (await flow.outcomes(times)).at(-1)!;
				expect(execution.items('Events')).toMatchObject([{ json: { body: event(1) } }]);
				expect(site.provider.calls).toHaveLength(times);
			}
			await flow.activate();
			await flow.send(event(1));
			expect(await site.counts(flow.queue)).toMatchObject({ delayed: 1 });
		}),
	);

	it.concurrent(
		'keeps its backlog through renaming, and a copy of the workflow gets none of it',
		onSite(store, async (site) => {
			const flow = await site.deploy(intake());
			await site.pause(flow.queue);
			for (const id of upTo(3)) await flow.send(event(id));
			await cluster.api.request('PATCH', `/workflows/${flow.id}`, { name: 'Renamed' });
			await flow.edit(({ nodes, connections }) => {
				[nodes[0].name, connections.Payments] = ['Payments', connections.Events];
				delete connections.Events;
			});
			const copy = await site.deploy(intake(), { active: false });
			await copy.edit(({ nodes }) => void (nodes[0].id = flow.workflow.nodes[0].id));
			await site.resume(flow.queue);
			expect(idsIn(await itemsRun(site, flow))).toEqual(['evt_1', 'evt_2', 'evt_3']);
			expect(await copy.executions()).toEqual([]);
			expect((await site.search('searchQueues', 'renamed')).map(({ name }) => name)).toEqual([
				'Renamed / Payments',
			]);
		}),
	);

	it.concurrent(
		'runs a group in order, by an event ID and a priority from each event',
		onSite(store, async (site) => {
			const flow = await site.deploy(
				intake(
					{},
					{
						eventId: '={{ $json.body.order }}',
						group: '={{ $json.body.customer }}',
						priority: '={{ $json.body.order * 2 }}',
						includeDetails: true,
					},
				),
			);
			await site.pause(flow.queue);
			for (const [id, order] of [1, 2, 2, 3].entries())
				await flow.send(event(id, { order, customer: 'ann' }));
			await site.resume(flow.queue);
			expect((await itemsRun(site, flow)).map(({ idempotency }) => idempotency)).toMatchObject(
				upTo(3).map((order) => ({ key: String(order), group: 'ann', priority: 2 * order })),
			);
			expect(overlaps(site.provider.calls)).toEqual([]);
		}),
	);

	it.concurrent(
		'merges a burst, less its duplicates',
		onSite(store, async (site) => {
			const options = {
				mode: 'debounce',
				group: '={{ $json.body.chat }}',
				quietPeriod: '1 hour',
				maximumCount: 3,
			};
			const flow = await site.deploy(intake({}, options));
			for (const id of [1, 2, 1, 3]) await flow.send(event(id, { chat: 7 }));
			const items = await itemsRun(site, flow);
			expect(items.map(({ payloads }) => idsIn(payloads))).toEqual([['evt_1', 'evt_2', 'evt_3']]);
		}),
	);
});

describe('the body of an event', () => {
	async function itemFor(bytes: string | Buffer, headers = {}) {
		let found: any;
		await onSite('redis', async (site) => {
			const flow = await site.deploy(intake());
			expect((await deliver(flow, bytes, headers)).status).toBe(200);
			await site.drained(flow.queue);
			[found] = (await flow.outcomes(1))[0].items('Events');
		})();
		return found;
	}

	it('is verified as it was sent, packed or not', async () => {
		await onSite('postgres', async (site) => {
			const flow = await site.deploy(intake());
			const text = (id: number) => `{ "id" :\t"evt_${id}",\r\n"name":"\\u00e9 🎉\\u0000" }\n`;
			await deliver(flow, text(1));
			await request(flow.url(), gzipSync(text(2)), {
				...signed('stripe', { url: '', body: text(2) }),
				'content-encoding': 'gzip',
			});
			expect((await itemsRun(site, flow)).map(({ body }) => body.name)).toEqual([
				'é 🎉\0',
				'é 🎉\0',
			]);
		})();
	});

	it.each([
		[
			'a long integer',
			'{"id":820982911946154508,"a":7,"b":1.10}',
			{},
			{ id: '820982911946154508', a: 7, b: 1.1 },
		],
		['a form', 'a=%C3%A9+1&b=2&b=3', FORM, { a: 'é 1', b: ['2', '3'] }],
		['text', '{"a": 1}', { 'content-type': 'text/plain' }, '{"a": 1}'],
		['nothing', '', {}, {}],
		[
			'fields that differ only in letter case',
			'{"Id":1,"ID":2,"Type":3,"TYPE":4}',
			{},
			{ Id: 1, ID: 2, Type: 3, TYPE: 4 },
		],
	])('%s', async (_name, bytes, headers, expected) => {
		expect((await itemFor(bytes, headers)).json.body).toEqual(expected);
	});

	it('is a file if it is not text', async () => {
		const { binary } = await itemFor(Buffer.of(0, 255), { 'content-type': 'image/png' });
		expect(binary).toMatchObject({ data: { mimeType: 'image/png' } });
	});

	it('has the fields and files of a multipart form', async () => {
		const form = new FormData();
		form.set('name', 'é');
		form.set('scan', new Blob(['scan'], { type: 'image/png' }), 'scan.png');
		const encoded = new Response(form);
		expect(
			await itemFor(Buffer.from(await encoded.arrayBuffer()), Object.fromEntries(encoded.headers)),
		).toMatchObject({
			json: { body: { name: 'é' } },
			binary: { scan: { fileName: 'scan.png' } },
		});
	});

	it(
		'is refused with 413 past the size limit, and counted',
		onSite('redis', async (site) => {
			const flow = await site.deploy(intake({ sender: 'hubspot' }));
			const packed = gzipSync(Buffer.alloc(17 * 2 ** 20, ' '));
			const answers = [
				await deliver(flow, packed, { 'content-encoding': 'gzip' }),
				await flow.send(upTo(2501).map((eventId) => ({ eventId }))),
			];
			expect(statusesOf(answers)).toEqual([413]);
			await until(
				'both to be counted',
				async () => (await requestCounts(site, flow))?.refused === 2,
			);
			expect(await itemsRun(site, flow)).toEqual([]);
			await flow.failure('A verified request was refused');
		}),
	);

	it(
		'comes without the headers that hold secrets',
		onSite('postgres', async (site) => {
			const flow = await site.deploy(intake({ sender: 'other', check: 'token', header: 'X-Pass' }));
			await site.pause(flow.queue);
			const headers = {
				'x-pass': SECRET,
				authorization: 'Bearer hidden',
				cookie: 'a=hidden',
				'x-copy': `is ${SECRET}`,
				'x-shop': 'kept',
			};
			expect(
				(await request(`${flow.url()}?key=${encodeURIComponent(SECRET)}`, '{}', headers)).status,
			).toBe(200);
			const [{ job }] = await site.direct.jobs.find(
				toScope(flow.queue, 'jobs').id,
				[{ id: 1 }],
				true,
			);
			expect(job!.payloads[0]).toContain('"x-shop":"kept"');
			expect(JSON.stringify(job)).not.toMatch(/hidden|whsec_/);
		}),
	);
});

describe('a hurried set-up', () => {
	it.concurrent.each([
		[{}, { mode: 'latest' }, 'Group (for this Mode)'],
		[{}, { eventId: 'body.id' }, 'An expression in Event ID'],
		[{}, { priority: 5000 }, '"Priority" is "5000"'],
		[{}, { batchSize: '5' }, 'Start Over'],
		[{ sender: 'other', header: 'X-Key: hunter2' }, {}, 'Only a name in Header'],
	])('%j %j is refused on publishing', (parameters, options, message) =>
		onSite('redis', async (site) => {
			await expect(site.deploy(intake(parameters, options))).rejects.toThrow(message);
		})(),
	);

	it.concurrent.each([
		[' ', 'is empty'],
		['sk_test_placeholder', 'is an API key'],
	])('with the secret %j is refused on publishing', (secret, message) =>
		onSite('redis', async (site) => {
			await expect(site.deploy(intake(), { secret: { secret } })).rejects.toThrow(message);
		})(),
	);

	it.concurrent(
		'whose secret is spoilt after publishing answers 503, and fails one execution',
		onSite('redis', async (site) => {
			const flow = await site.deploy(intake({ sender: 'standardWebhooks' }));
			const type = 'idempotencyWebhookSecret';
			const { id } = (flow.workflow.nodes[0].credentials as any)[type];
			// Its key would be empty, and anybody could sign with that.
			const data = { secret: SECRET, previousSecret: 'whsec_••••' };
			await cluster.api.request('PATCH', `/credentials/${id}`, { name: type, type, data });
			expect(statusesOf([await flow.send(event(1)), await flow.send(event(2))])).toEqual([503]);
			expect((await flow.outcomes(1)).map(({ error }) => error?.message)).toEqual([
				expect.stringContaining('has the wrong form'),
			]);
		}),
	);

	it.concurrent(
		'with Respond to Webhook passes over it',
		onSite('redis', async (site) => {
			const nodes = { Events: webhookTrigger(), Answer: respond(), Work: call('/work') };
			const flow = await site.deploy(workflow(nodes, ['Events > Answer > Work']));
			await flow.send(event(1));
			expect(await itemsRun(site, flow)).toHaveLength(1);
		}),
	);

	it.concurrent(
		'by a program that gives Options of its own, and a named queue, works with Fail',
		onSite('redis', async (site) => {
			const Events = ours('dedupWebhookTrigger')({ options: { queue: 'Orders' } });
			const Fail = queueStep({ operation: 'fail' });
			const flow = await site.deploy(workflow({ Events, Fail }, ['Events > Fail']));
			expect((await flow.send(event(1))).status).toBe(200);
			expect(await deadJobs(site, 'orders')).toMatchObject([{ key: 'evt_1', reason: 'rejected' }]);
		}),
	);

	it.concurrent.each([
		['the wrong secret', {}, { secret: 'wrong' }, 401, /did not match the secret.*whsec_/],
		['the wrong sender', { sender: 'slack' }, {}, 401, /no signature.*signed as Stripe/],
		['a type that is filtered out', {}, {}, 200, /not among the "Event Types"/],
	])('with %s is told so by a test event', (_name, parameters, changes, status, message) =>
		onSite('redis', async (site) => {
			const flow = await site.deploy(intake(parameters, { eventTypes: 'charge.*' }), {
				active: false,
			});
			const [url, body] = [await flow.listen(), JSON.stringify(event(1))];
			expect((await request(url, body, signed('stripe', { url, body, ...changes }))).status).toBe(
				status,
			);
			const [{ error }] = await flow.outcomes(1);
			expect(`${error!.message} ${error!.description}`).toMatch(message);
		})(),
	);
});
