import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { gzipSync } from 'node:zlib';

import { ROUTE_LIFETIME_MS, type Route } from '../../core/intake/routes';
import { toPortable } from '../../core/senders/request';
import { INTAKE_KEY, IntakeServer } from '../support/intakeServer';
import { cluster, onSite } from '../support/jest/sites';
import {
	deliver,
	intake,
	itemsRun,
	request,
	requestCounts,
	statusesOf,
} from '../support/n8n/intake';
import { askQueue, deadJobs, through, upTo } from '../support/n8n/pipeline';
import type { Deployed, Site } from '../support/n8n/site';
import { queueStep } from '../support/n8n/workflow';
import { Proxy } from '../support/proxy';
import { SECRET, signed, type Unsigned } from '../support/senders';
import { STORES } from '../support/servers';
import { sized } from '../support/sized';
import { contentsOf } from '../support/stores';
import { until } from '../support/until';

// Jest gives a test a copy of the environment, and the engine runs outside it.
const { env } = (cluster as any).modules.load('node:process');
beforeAll(() => (env.IDEMPOTENCY_INTAKE_KEY = INTAKE_KEY));
afterAll(() => delete env.IDEMPOTENCY_INTAKE_KEY);

const { api, runner } = cluster as any;
/** The workflows that run on a copy of n8n. */
const copies = new Set<string>();
beforeAll(() => {
	const additionalData = runner.additionalData.bind(runner);
	jest.spyOn(runner, 'additionalData').mockImplementation((id, mode) => ({
		...additionalData(id, mode),
		...(copies.has(id as string) && { instanceBaseUrl: 'https://staging.example.com/' }),
	}));
});
afterAll(() => jest.restoreAllMocks());

const QUICK = { pollInterval: '200 ms' };
const event = (id: string | number, rest = {}) =>
	JSON.stringify({ id: `evt_${id}`, type: 'invoice.paid', ...rest });
const stored = (body: string) =>
	JSON.stringify(toPortable({ headers: {}, query: {}, bytes: Buffer.from(body) }));
const idsIn = (items: any[]) => items.map(({ body }) => body.id);

/** Sends these bytes to a server, signed as the workflow's sender would. */
const send = (
	server: IntakeServer,
	flow: Deployed,
	body: string,
	changes: Partial<Unsigned> = {},
	headers = {},
) => {
	const { sender = 'stripe' } = flow.workflow.nodes[0].parameters;
	return request(server.urlOf(flow), body, {
		...signed(sender, { url: flow.url(), body, ...changes }),
		...headers,
	});
};

const answered = (status: number, ask: () => Promise<{ status: number }>) =>
	until(`the answer ${status}`, async () => (await ask()).status === status);

const routeOf = async (site: Site, flow: Deployed) =>
	(await site.direct.routes.list()).find(({ path }) => flow.url().endsWith(path))!;

async function changeRoute(site: Site, flow: Deployed, change: (route: Route) => Partial<Route>) {
	const route = await routeOf(site, flow);
	await site.direct.routes.write(route.id, { ...route, ...change(route) });
}

describe.each(STORES)('the intake server on %s', (store) => {
	type Start = (changes?: NodeJS.ProcessEnv, port?: number) => Promise<IntakeServer>;
	const test = (name: string, body: (site: Site, start: Start) => Promise<void>) =>
		it.concurrent(
			name,
			onSite(store, async (site) => {
				const servers: IntakeServer[] = [];
				const start: Start = async (changes, port = Number(site.credential.port)) => {
					const credential = { ...site.credential, port };
					servers.push(await IntakeServer.start({ store, credential }, changes));
					return servers.at(-1)!;
				};
				await body(site, start).finally(() => Promise.all(servers.map((each) => each.stop())));
			}),
		);
	const storedIn = (site: Site) =>
		contentsOf(
			{ server: { ...cluster.stores[store], store } },
			String(site.credential.schema ?? site.credential.prefix),
		);

	test("takes another sender's parts, and tells its events apart by when they came", async (site, start) => {
		const parts = { sender: 'other', header: 'X-Signature', handshake: 'ping' };
		const flow = await site.deploy(intake(parts, { ...QUICK, answerText: 'OK' }));
		const server = await start();
		expect((await request(server.urlOf(flow), undefined, {}, 'HEAD')).status).toBe(200);
		for (const body of ['', '']) expect((await send(server, flow, body)).text).toBe('OK');
		const payment = { headers: {}, query: {}, bytes: Buffer.from('id=tr_1') };
		await site.direct.inbox.add(
			await routeOf(site, flow),
			[4, 6, 64].map((minute) =>
				JSON.stringify(toPortable({ ...payment, receivedAt: minute * 60_000 })),
			),
		);
		await until('the inbox to be empty', async () => !(await site.counts(flow.queue)).inInbox);
		expect(await itemsRun(site, flow)).toHaveLength(4);
	});

	test("gives the trigger's own answers, and an event that comes by both ways runs once", async (site, start) => {
		const stripe = await site.deploy(intake({}, { eventTypes: 'invoice.*' }));
		const [slack, hubspot] = [
			await site.deploy(intake({ sender: 'slack' })),
			await site.deploy(intake({ sender: 'hubspot' })),
		];
		const other = await site.deploy(
			intake({ sender: 'other', check: 'none', eventId: '={{ $json.query.a.b }}' }),
		);
		const server = await start({ IDEMPOTENCY_INTAKE_URL: 'https://hooks.example.com/intake/' });
		const cases: Array<[Deployed, string, Partial<Unsigned>?]> = [
			[stripe, event(1)],
			[stripe, event(2, { type: 'charge.failed' })],
			[stripe, event(3), { secret: 'whsec_wrong' }],
			[stripe, event(4), { atMs: 0 }],
			[stripe, '{broken'],
			[slack, JSON.stringify({ type: 'url_verification', challenge: '<b>' })],
			[hubspot, JSON.stringify(upTo(2501).map((eventId) => ({ eventId })))],
		];
		const shown = ({ status, text, headers }: any) => [status, text, headers.get('content-type')];
		const statuses: number[] = [];
		for (const [flow, body, changes] of cases) {
			const answer = await send(server, flow, body, changes);
			expect(shown(answer)).toEqual(shown(await deliver(flow, body, {}, changes)));
			statuses.push(answer.status);
		}
		expect(statuses).toEqual([200, 200, 401, 401, 200, 200, 413]);
		expect(idsIn(await itemsRun(site, stripe))).toEqual(['evt_1']);
		await until('the counts of both', async () => {
			const counts = await requestCounts(site, stripe);
			return counts?.refused === 4 && counts.filtered === 2;
		});

		const path = new URL(hubspot.url()).pathname;
		const signature = signed('hubspot', {
			url: `https://hooks.example.com/intake${path}`,
			body: '[{"id":"own"}]',
		});
		for (const prefix of ['', '/intake'])
			expect((await request(server.url + prefix + path, '[{"id":"own"}]', signature)).status).toBe(
				200,
			);
		await request(`${server.urlOf(other)}/?a[b]=7`, gzipSync('{"id":"packed"}'), {
			'content-encoding': 'gzip',
		});
		await site.drained(hubspot.queue);
		expect((await itemsRun(site, other)).filter(({ query }) => query.a)).toMatchObject([
			{ query: { a: { b: '7' } }, body: { id: 'packed' } },
		]);
		expect((await request(`${server.url}/webhook/unknown`, '{}')).status).toBe(404);
		expect((await request(server.urlOf(stripe), '{}', {}, 'PUT')).status).toBe(404);
		const { text } = await request(`${server.url}/metrics`, undefined, {}, 'GET');
		expect(text).toMatch(/idempotency_intake_requests_total\{queue=".+",outcome="refused"\} 3/);
		expect(text + server.process.log).not.toContain(new URL(other.url()).pathname);
	});

	test('keeps what two servers take while the workflow is off, without secrets, and runs it in order', async (site, start) => {
		const flow = await site.deploy(intake({}, { group: '={{ $json.body.type }}' }));
		const servers = await Promise.all([start(), start()]);
		await flow.deactivate();
		const login = { authorization: 'Bearer a-token-of-the-sender' };
		for (const id of upTo(6))
			expect((await send(servers[id % 2], flow, event(id), {}, login)).status).toBe(200);
		const route = await routeOf(site, flow);
		await site.direct.inbox.add(route, ['{"damaged']);
		await send(servers[0], flow, event('last'));
		await send(servers[0], flow, event('unsigned'), { secret: 'whsec_wrong' });
		expect(await site.counts(flow.queue)).toMatchObject({ waiting: 8, inInbox: 8 });
		const contents = await storedIn(site);
		expect(contents).toContain('evt_last');
		expect(contents).not.toMatch(
			new RegExp(`${SECRET.slice(6, 30)}|a-token-of|v1=|evt_unsigned|${INTAKE_KEY}`),
		);

		// Under another Path, whose route is another.
		const before = servers[0].urlOf(flow);
		await flow.edit(({ nodes }) => void (nodes[0].parameters.path += '-new'));
		expect(idsIn(await itemsRun(site, flow))).toEqual(
			[...upTo(6), 'last'].map((id) => `evt_${id}`),
		);
		expect(await deadJobs(site, flow.queue)).toMatchObject([{ reason: 'invalid_event' }]);
		await answered(404, () => request(before, '{}'));
		expect((await send(servers[0], flow, event('moved'))).status).toBe(200);
	});

	test('lets no request hold up those behind it, whatever its body is', async (site, start) => {
		const options = { group: '={{ $json.body.user.toUpperCase() }}' };
		const flow = await site.deploy(intake({}, options));
		const server = await start();
		await flow.deactivate();
		const bodies = [
			event('\0', { user: 'a\0', type: '\0' }),
			event('\ud800', { user: '\ud800', type: '\ud800' }),
			event('long'.repeat(5000), { user: 'long'.repeat(5000) }),
			`{"id":"evt_deep","user":${'['.repeat(20_000)}${']'.repeat(20_000)}}`,
			'\0'.repeat(sized(1, 16) * 2 ** 20),
			event('last', { user: 'ann' }),
		];
		for (const body of bodies) expect((await send(server, flow, body)).status).toBe(200);
		await flow.activate();
		await until('the inbox to be empty', async () => !(await site.counts(flow.queue)).inInbox);
		const ids = idsIn(await itemsRun(site, flow));
		expect(ids).toContain('evt_last');
		expect(ids.length + (await deadJobs(site, flow.queue)).length).toBe(bodies.length);
	});

	test('follows a changed secret, and stops serving a route that has not been renewed for a day', async (site, start) => {
		const flow = await site.deploy(intake({}, QUICK));
		const server = await start();
		const type = 'idempotencyWebhookSecret';
		const { id, name } = flow.workflow.nodes[0].credentials![type] as any;
		const change = (secret: string) =>
			cluster.api.request('PATCH', `/credentials/${id}`, { name, type, data: { secret } });
		await change('whsec_changed');
		await answered(200, () => send(server, flow, event(1), { secret: 'whsec_changed' }));
		expect((await send(server, flow, event(2))).status).toBe(401);
		await change('');
		await flow.failure('The intake server answers 503');
		await answered(503, () => send(server, flow, event(1), { secret: 'whsec_changed' }));

		await flow.deactivate();
		await changeRoute(site, flow, ({ seenAt }) => ({ seenAt: seenAt - ROUTE_LIFETIME_MS }));
		await answered(404, () => send(server, flow, event(1)));
		await until('its secrets to go', async () => !(await routeOf(site, flow)).encrypted);
	});

	test('answers 503 while the store is down, and finishes its requests on SIGTERM', async (site, start) => {
		const flow = await site.deploy(intake());
		const proxy = await Proxy.start(cluster.stores[store].port);
		const server = await start({}, proxy.port);
		const health = () => request(`${server.url}/healthz`, undefined, {}, 'GET');
		expect((await health()).status).toBe(200);
		proxy.isDown = true;
		expect((await send(server, flow, event('down'))).status).toBe(503);
		await server.process.waitForLog('["evt_down"]');
		await answered(503, health);
		proxy.isDown = false;
		await answered(200, health);

		const body = event('under way');
		const headers = {
			...signed('stripe', { url: '', body }),
			'content-type': 'application/json',
			expect: '100-continue',
		};
		const underWay = httpRequest(server.urlOf(flow), { method: 'POST', headers });
		await once(underWay, 'continue');
		const stopped = server.stop('SIGTERM');
		await server.process.waitForLog('Stopping');
		const [response] = await once(underWay.end(body), 'response');
		expect([response.resume().statusCode, response.headers.connection]).toEqual([200, 'close']);
		await stopped;
		proxy.close();
		expect(idsIn(await itemsRun(site, flow))).toEqual(['evt_under way']);
	});

	test('has the trigger tell of a wrong secret, and of a filter that drops everything', async (site, start) => {
		const flow = await site.deploy(intake({}, { ...QUICK, eventTypes: 'invoice.payed' }));
		const server = await start();
		await answered(200, () => send(server, flow, event(1)));
		await flow.failure('dropped every event');
		await answered(401, () => send(server, flow, event(2), { secret: 'whsec_another' }));
		await flow.failure('did not match the secret');
	});

	test('stores a burst of 300, and none of 100 unsigned requests', async (site, start) => {
		const flow = await site.deploy(intake());
		const server = await start();
		await flow.deactivate();
		const [good, bad] = await Promise.all([
			Promise.all(upTo(300).map((id) => send(server, flow, event(id)))),
			Promise.all(upTo(100).map((id) => request(server.urlOf(flow), event(id)))),
		]);
		expect([statusesOf(good), statusesOf(bad)]).toEqual([[200], [401]]);
		expect(await site.counts(flow.queue)).toMatchObject({ inInbox: 300 });
		await server.stop('SIGTERM');
		expect(await requestCounts(site, flow)).toMatchObject({ refused: 100 });
	});

	test('lets neither a copy of n8n nor another one take a route or its requests', async (site) => {
		const flow = await site.deploy(intake({}, QUICK));
		await flow.deactivate();
		const route = await routeOf(site, flow);
		await site.direct.inbox.add(route, [stored(event(1))]);
		copies.add(flow.id);
		await api.restart(flow.id);
		await flow.failure('looks like a copy');
		expect(await site.direct.routes.list()).toEqual([route]);
		await flow.deactivate();
		copies.delete(flow.id);

		// From here on, the route is that of an n8n which has been down for an hour.
		await changeRoute(site, flow, ({ seenAt }) => ({
			instance: 'other',
			seenAt: seenAt - 3_600_000,
		}));
		const others = await site.direct.routes.list();
		await flow.activate();
		await flow.failure('of another n8n');
		expect(await site.direct.routes.list()).toEqual(others);
		expect(await site.counts(flow.queue)).toMatchObject({ inInbox: 1 });
		await flow.edit(({ nodes }) => void (nodes[0].parameters.options.sharing = 'takeOver'));
		expect(idsIn(await itemsRun(site, flow))).toEqual(['evt_1']);
	});

	test("leaves a workflow's requests to it when another takes its Path, and hands them to one that is imported again", async (site) => {
		const flow = await site.deploy(intake());
		await flow.deactivate();
		await site.direct.inbox.add(await routeOf(site, flow), [stored(event(1))]);
		const other = await site.deployCopy(
			flow,
			({ nodes }) => void (nodes[0].parameters.sender = 'github'),
		);
		await other.activate();
		expect((await site.direct.routes.list()).filter(({ encrypted }) => encrypted)).toMatchObject([
			{ node: other.queue },
		]);
		await other.deactivate();
		expect(await site.counts(flow.queue)).toMatchObject({ inInbox: 1 });
		const imported = await site.deployCopy(flow);
		await imported.activate();
		expect(idsIn(await itemsRun(site, flow))).toEqual(['evt_1']);
	});

	test("erases no tenant's jobs while requests wait that may be its own, and erases those with all jobs", async (site) => {
		const flow = await site.deploy(intake());
		await flow.deactivate();
		await site.direct.inbox.add(await routeOf(site, flow), [stored(event('private'))]);
		const { inboxSince } = await site.counts(flow.queue);
		await until(
			'it to have waited',
			async () => (await site.direct.claims.now()) > inboxSince! + 2000,
		);
		const erase = (filter: object) => ({
			queue: flow.queue,
			findBy: 'filter',
			onlyCount: false,
			filter,
		});
		const eraser = await site.deploy(
			through(queueStep({ operation: 'eraseJobs', ...erase({ tenant: 'ann' }) })),
		);
		expect((await eraser.run([{}])).error?.message).toContain(
			'1 request(s) from the intake server',
		);
		await askQueue(site, 'eraseJobs', erase({}));
		expect(await storedIn(site)).not.toContain('evt_private');
	});

	test('withdraws its route from a store that the credential no longer names', async (site) => {
		const flow = await site.deploy(intake({}, QUICK));
		await site.changeCredential({
			schema: `${site.credential.schema}_2`,
			prefix: `${site.credential.prefix}_2`,
		});
		await until('the route to be withdrawn', async () => !(await routeOf(site, flow)).encrypted);
	});
});

it.concurrent(
	'a server with another key answers 503, and the trigger says why',
	onSite('redis', async (site) => {
		const server = await IntakeServer.start(site, { IDEMPOTENCY_INTAKE_KEY: 'another '.repeat(5) });
		const flow = await site.deploy(intake());
		await flow.failure('is not the one that n8n has');
		await answered(503, () => send(server, flow, event(1)));
		await server.stop();
	}),
);

it.concurrent(
	'the intake server refuses what is too large or cannot be unpacked, and large bodies that stall keep no small one out',
	onSite('redis', async (site) => {
		const flow = await site.deploy(intake({ sender: 'other', check: 'none' }));
		const server = await IntakeServer.start(site);
		await flow.deactivate();
		const [url, packed, MIB] = [server.urlOf(flow), { 'content-encoding': 'gzip' }, 1024 * 1024];
		expect((await request(url, gzipSync(Buffer.alloc(17 * MIB)), packed)).status).toBe(413);
		expect((await request(url, Buffer.alloc(17 * MIB), { connection: 'keep-alive' })).status).toBe(
			413,
		);
		expect((await request(url, 'not packed', packed)).status).toBe(400);

		const almostAll = Buffer.alloc(16 * MIB - 1);
		const stalled = upTo(4).map(() =>
			httpRequest(url, { method: 'POST' }).on('error', () => undefined),
		);
		for (const each of stalled) await new Promise((sent) => each.write(almostAll, sent));
		const large = () => request(url, gzipSync(Buffer.alloc(MIB)), packed);
		await answered(503, large);
		expect((await request(url, '{}')).status).toBe(200);
		for (const each of stalled) each.destroy();
		await answered(200, large);
		await server.stop();
	}),
);
