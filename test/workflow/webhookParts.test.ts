// What tells events apart, and the parts from which the user builds a sender that is not on the list.

import { createHmac } from 'node:crypto';

import { onSite } from '../support/jest/sites';
import { deliver, FORM, intake, itemsRun, request, statusesOf } from '../support/n8n/intake';
import { askQueue, deadJobs } from '../support/n8n/pipeline';
import { SECRET, signed } from '../support/senders';
import { STORES } from '../support/servers';
import { until } from '../support/until';

const ID = '={{ $json.body.id }}';
const other = (parameters = {}, options = {}) =>
	intake({ sender: 'other', header: 'X-Signature', ...parameters }, options);

describe.each(STORES)('on %s', (store) => {
	it.concurrent(
		'equal content is a duplicate only for a while, and then has a provider key of its own',
		onSite(store, async (site) => {
			const flow = await site.deploy(
				other({ identifyBy: 'content', duplicateWithin: '1 second' }, { includeDetails: true }),
			);
			const send = () => deliver(flow, 'id=tr_1', FORM);
			await until('an equal request to run', async () => {
				await send();
				return (await itemsRun(site, flow)).length > 1;
			});
			const [first, second] = await itemsRun(site, flow);
			expect(second.idempotency.providerKey).not.toBe(first.idempotency.providerKey);
		}),
	);

	it.concurrent(
		'with no Event ID, a retry is a duplicate, and an empty request never is',
		onSite(store, async (site) => {
			const flow = await site.deploy(other());
			await Promise.all(
				['{"a":1}', '{"a":1}', '{"a":1}', '', '', '{}', '{}'].map((body) => deliver(flow, body)),
			);
			expect(await itemsRun(site, flow)).toHaveLength(5);
		}),
	);

	it.concurrent.each([
		[{ listField: '', eventId: ID }, (list) => list],
		[
			{ listField: ' {{ $json.body.data.events }}', eventId: ID },
			(events) => ({ id: 1, data: { events } }),
		],
		[{ listField: 'events', identifyBy: 'content' }, (events) => ({ events, shop: 1 })],
	])('each event of overlapping lists runs once: %j', (parameters, wrap) =>
		onSite(store, async (site) => {
			const flow = await site.deploy(other({ holds: 'list', ...parameters }));
			for (const ids of ['ab', 'bc', '', 'ad'])
				expect((await flow.send(wrap([...ids].map((id) => ({ id }))))).status).toBe(200);
			const items = await itemsRun(site, flow);
			expect(items.map(({ body }) => body.id).sort()).toEqual([...'abcd']);
			expect(await site.counts(flow.queue)).toMatchObject({ dead: 0 });
			if (parameters.listField.includes('data'))
				expect(items[0].envelope).toEqual({ id: 1, data: {} });
		})(),
	);

	it.concurrent(
		'what stands around a list tells its events apart, and is kept if the list is empty',
		onSite(store, async (site) => {
			const flow = await site.deploy(other({ holds: 'list', listField: 'orders' }));
			for (const action of ['created', 'deleted', 'created'])
				await flow.send({ action, orders: [{ id: 1 }] });
			await flow.send({ orders: [], refunds: [] });
			await flow.send({ orders: [], refunds: [{ id: 2 }] });
			const items = await itemsRun(site, flow);
			expect(
				items.map(({ envelope, body }) => envelope?.action ?? body.refunds[0].id).sort(),
			).toEqual([2, 'created', 'deleted']);
		}),
	);

	it.concurrent(
		'a captured request is a duplicate under another ID, and runs again once its own is forgotten',
		onSite(store, async (site) => {
			const flow = await site.deploy(intake({ sender: 'github' }));
			const runsAfter = async (id: string, body: object, query = '') => {
				await flow.send(body, { url: flow.url() + query, headers: { 'x-github-delivery': id } });
				return (await itemsRun(site, flow)).length;
			};
			const opened = { action: 'opened', issue: { id: 7 } };
			expect([
				await runsAfter('a', opened),
				await runsAfter('b', opened),
				await runsAfter('c', opened, '?x=1'),
			]).toEqual([1, 1, 1]);
			await askQueue(site, 'forgetEvent', { queue: flow.queue, findBy: 'event', key: 'a' });
			expect([
				await runsAfter('b', opened),
				await runsAfter('a', opened),
				await runsAfter('a', opened),
			]).toEqual([1, 2, 2]);
			// Two runs of a GitHub workflow by hand have the same body.
			expect([
				await runsAfter('d', { ref: 'main' }),
				await runsAfter('e', { ref: 'main' }),
			]).toEqual([3, 4]);
		}),
	);

	it.concurrent(
		'the Test URL has a secret of its own, which the Production URL refuses',
		onSite(store, async (site) => {
			const testSecret = 'whsec_onlyForTheTestEndpoint';
			const flow = await site.deploy(intake(), {
				active: false,
				secret: { secret: SECRET, testSecret },
			});
			const send = async (url: string, id: string, secret: string) => {
				const body = JSON.stringify({ id });
				return (await request(url, body, signed('stripe', { url, body, secret }))).status;
			};
			expect(await send(await flow.listen(), 'evt_test', testSecret)).toBe(200);
			await flow.outcomes(1);
			await flow.activate();
			expect([
				await send(flow.url(), 'evt_stray', testSecret),
				await send(flow.url(), 'evt_real', SECRET),
			]).toEqual([401, 200]);
			expect((await itemsRun(site, flow)).map(({ body }) => body.id)).toEqual([
				'evt_test',
				'evt_real',
			]);
		}),
	);
});

describe('another sender', () => {
	const mac = (text: string) => createHmac('sha256', SECRET).update(text).digest('hex');
	const inTwoHeaders = (time, signature) => ({ 'x-time': time, 'x-signature': signature });

	it.concurrent.each([
		[{ signedText: '{time}.{body}', timeHeader: 'X-Time' }, '.', inTwoHeaders],
		[{ signedText: ' {{ Timestamp }}{{ body }}', timeHeader: 'x-time: ' }, '', inTwoHeaders],
		[{ signedText: '{time}\\n{body}', timeHeader: 'X-Time' }, '\n', inTwoHeaders],
		[
			{ signedText: '{time}.{body}', timeIn: 'signature', prefix: 'v1=' },
			'.',
			(time, signature) => ({ 'x-signature': `t=${time}, v1=00, v1=${signature}` }),
		],
	])('signs a time with the body: %j', (parameters, joiner, headersOf) =>
		onSite('redis', async (site) => {
			const flow = await site.deploy(other({ ...parameters, eventId: ID }));
			const body = '{"id":1}';
			const send = async (time, signedTime = time) =>
				(await request(flow.url(), body, headersOf(time, mac(signedTime + joiner + body)))).status;
			const [now, seconds] = [new Date(), Math.floor(Date.now() / 1000)];
			expect([
				await send(seconds),
				await send(now.getTime()),
				await send(now.toISOString()),
			]).toEqual([200, 200, 200]);
			expect([await send(seconds - 3600), await send(seconds, seconds - 3600)]).toEqual([401, 401]);
			expect(await itemsRun(site, flow)).toHaveLength(1);
		})(),
	);

	it.concurrent(
		'that signs a time which the form leaves out is told so by a test event',
		onSite('redis', async (site) => {
			const flow = await site.deploy(other(), { active: false });
			await request(await flow.listen(), '{}', { 'x-timestamp': '1', 'x-signature': mac('1.{}') });
			expect((await flow.outcomes(1))[0].error?.description).toContain('try {time}.{body} as');
		}),
	);

	it.concurrent.each(['{time.body}', 'timestamp.body'])(
		'with the Signed Text %j is refused on publishing',
		(signedText) =>
			onSite('redis', async (site) => {
				await expect(site.deploy(other({ signedText, timeHeader: 'X-Time' }))).rejects.toThrow(
					'"Signed Text" has',
				);
			})(),
	);

	it.concurrent.each([
		[
			{ handshake: 'query', queryToSendBack: 'validationToken' },
			['?validationToken=a+b', ''],
			'a b',
		],
		[
			{ handshake: 'query', queryToSendBack: 'validationToken' },
			['?validationToken=7', undefined, {}, 'GET'],
			'7',
		],
		[
			{ handshake: 'body', bodyToSendBack: 'challenge', sendBackAs: 'json' },
			['', '{"challenge":"c","type":"t"}'],
			'{"challenge":"c"}',
		],
		[
			{ handshake: 'header', headerToSendBack: 'X-Hook-Secret' },
			['', '', { 'x-hook-secret': 'h' }],
			'h',
		],
		[
			{ handshake: 'body', bodyToSendBack: 'challenge' },
			['', '{"challenge":"c","subscription":{"id":"s"}}'],
			'c',
		],
		[{ handshake: 'ping' }, ['', undefined, {}, 'HEAD'], ''],
	])(
		'has its handshake answered, and an event that looks like it run: %j',
		(parameters, [query, ...rest]: any[], expected) =>
			onSite('redis', async (site) => {
				const flow = await site.deploy(other({ ...parameters, eventId: ID }));
				const { status, text, headers } = await request(flow.url() + query, ...rest);
				expect([status, headers.get('x-hook-secret') ?? text]).toEqual([200, expected]);
				const url = `${flow.url()}?validationToken=a`;
				await flow.send(
					{ id: 1, challenge: 'run 5 km' },
					{ url, headers: { 'x-hook-secret': 'h' } },
				);
				expect(await itemsRun(site, flow)).toMatchObject([{ body: { id: 1 } }]);
				expect(await site.counts(flow.queue)).toMatchObject({ dead: 0 });
			})(),
	);

	it.concurrent.each([
		[{ answerText: '' }, 200, '', null],
		[{ answerStatus: 204 }, 204, '', null],
		[{ answerText: '[accepted]' }, 200, '[accepted]', 'text/plain'],
		[{ answerText: '{"ok":1}', answerStatus: '202' }, 202, '{"ok":1}', 'application/json'],
	])('is answered as it wants: %j', (options, ...expected) =>
		onSite('redis', async (site) => {
			const flow = await site.deploy(other({ identifyBy: 'nothing' }, options));
			await deliver(flow, '{"a":1}');
			const { status, text, headers } = await deliver(flow, '{"a":1}');
			expect([status, text, headers.get('content-type')?.split(';')[0] ?? null]).toEqual(expected);
			expect(await itemsRun(site, flow)).toHaveLength(2);
		})(),
	);

	it.concurrent(
		'may send its JSON as text, and a body with no fields is a dead job that says why',
		onSite('redis', async (site) => {
			const flow = await site.deploy(other({ eventId: ID }));
			const send = (body: string, type: string) => deliver(flow, body, { 'content-type': type });
			const answers = [
				await send('{"id":1}', 'text/plain'),
				await send('id: 2', 'text/plain'),
				await send('{"id":3}', 'application/octet-stream'),
			];
			expect(statusesOf(answers)).toEqual([200]);
			expect(await itemsRun(site, flow)).toMatchObject([{ body: { id: 1 } }]);
			expect(await deadJobs(site, flow.queue)).toMatchObject([
				{ message: expect.stringContaining('is text and not JSON') },
				{ message: expect.stringContaining('"application/octet-stream"') },
			]);
		}),
	);
});
