// Plants markers where secrets and people's data come in, and looks for them in all that we store, show, log and send.

import { decode } from 'html-entities';

import { toScope } from '../../core/scope';
import { cluster, onSite } from '../support/jest/sites';
import { basic, deployDashboard } from '../support/n8n/dashboard';
import { ask, QUEUE } from '../support/n8n/pipeline';
import type { Site } from '../support/n8n/site';
import {
	alertTrigger,
	builtIn,
	call,
	callWorkflow,
	enqueue,
	guard,
	queueStep,
	queueTrigger,
	set,
	subWorkflowTrigger,
	version1,
	wait,
	webhook,
	webhookTrigger,
	withHeader,
	withParameters,
	workflow,
	type Node,
} from '../support/n8n/workflow';
import { seedJobs } from '../support/seeds';
import { STORES } from '../support/servers';
import { contentsOf, sqlAt } from '../support/stores';
import { until } from '../support/until';

const QUICK = { attempts: 1, pollInterval: '200 ms' };

const markersIn = (text: string) => [...new Set(text.match(/marker-\w+/gi))].sort();

const stored = ({ store, credential }: Site) =>
	contentsOf(
		{ server: { store, ...cluster.stores[store] } },
		String(credential[store === 'postgres' ? 'schema' : 'prefix']),
	);

const askQueue = (site: Site, operation: string, parameters = {}) =>
	ask(site, queueStep({ operation, queue: QUEUE, ...parameters }));

const deployAlerts = (site: Site, settings = {}) =>
	site.deploy(
		workflow(
			{
				Alerts: alertTrigger({ options: { pollInterval: '200 ms' } }),
				Tell: call('/alerts', settings),
			},
			['Alerts > Tell'],
		),
	);

/** The dashboard's metrics and every page that its links lead to, the lists of jobs and claims, the alerts and the log. */
async function shown(site: Site): Promise<string> {
	const url = await deployDashboard(site);
	const [links, texts] = [new Set(['', '/metrics']), [] as unknown[]];
	for (const link of links) {
		const page = await (await fetch(url + link, { headers: basic() })).text();
		for (const [, href] of page.matchAll(/href="(\?[^"]*)"/g)) links.add(decode(href));
		texts.push(page);
	}
	const items = await Promise.all([
		...['listJobs', 'listDead', 'getCounts'].map((operation) => askQueue(site, operation)),
		askQueue(site, 'getJob', { jobId: '1' }),
		ask(site, guard({ operation: 'list' })),
	]);
	// n8n itself logs the errors of its HTTP client, which begin with their status.
	const logs = cluster.logs.replace(/^\d{3} - .*/gm, '');
	return JSON.stringify([texts, items, site.provider.at('/alerts'), logs]);
}

async function withCredential(node: Node, type: string, data: object, parameters: object) {
	const credentials = { [type]: await cluster.api.addCredential(type, data) };
	return { ...withParameters(node, parameters), credentials };
}

const withKey = (node: Node, value: string) =>
	withCredential(
		node,
		'httpHeaderAuth',
		{ name: 'shop', value },
		{ authentication: 'genericCredentialType', genericAuthType: 'httpHeaderAuth' },
	);

describe.each(STORES)('secrets on %s', (store) => {
	it.concurrent(
		"gives a request's tokens to its job and to Recover, and to nobody else",
		onSite(store, async (site) => {
			const headers = {
				shop: 'marker-headerAuth',
				'x-auth': 'marker-xAuth',
				'x-functions-key': 'marker-functions',
				cookie: 'session=marker-cookie',
				'x-event-key': 'order:created',
			};
			const tokens = [...markersIn(JSON.stringify(headers)), 'marker-query'];
			const options = { scopeName: 'orders' };
			const flow = await site.deploy(
				workflow(
					{
						Webhook: await withCredential(
							webhook(),
							'httpHeaderAuth',
							{ name: 'Shop', value: headers.shop },
							{ authentication: 'headerAuth' },
						),
						Copy: set('({ ...$json, link: "https://shop.example/" + $json.query.token })'),
						Enqueue: enqueue({ queue: QUEUE, key: '={{ $json.body.id }}' }),
						Jobs: queueTrigger({ queue: QUEUE, options: QUICK }),
						Guard: guard({ key: '={{ $json.body.id }}', options }),
						Work: call('/work'),
						Complete: guard({ operation: 'complete', result: "={{ $('Jobs').item.json }}" }),
					},
					['Webhook > Copy > Enqueue', 'Jobs > Guard > Work > Complete'],
				),
			);
			const send = (id: string) =>
				flow.send({ id }, { headers, url: `${flow.url()}?token=marker-query` });
			await send('good');
			await site.provider.waitFor('/work');
			await site.drained(QUEUE);
			const [{ body }] = site.provider.calls;
			expect(body).toMatchObject({ headers, link: 'https://shop.example/marker-query' });
			expect(markersIn(await stored(site))).toEqual([]);

			site.provider.answer = ({ path, body }) =>
				path === '/work' ? { status: 500, body: { message: `Bad: ${JSON.stringify(body)}` } } : {};
			await deployAlerts(site);
			await send('bad');
			await site.provider.waitFor('/alerts', 2);
			const all = await shown(site);
			expect(markersIn(all)).toEqual([]);
			expect(all).toContain('order:created');
			const recovered = await ask(
				site,
				guard({ operation: 'recover', scope: 'orders', interruptedFor: '0' }),
			);
			expect(markersIn(JSON.stringify(recovered))).toEqual(tokens.sort());

			site.provider.answer = () => ({});
			await askQueue(site, 'replayJobs', { jobId: '1' });
			await site.drained(QUEUE);
			await askQueue(site, 'cancelJob', { jobId: '2' });
			await ask(site, guard({ operation: 'markDone', key: 'bad', scope: 'orders' }));
			expect(markersIn(await stored(site))).toEqual([]);
		}),
	);

	it.concurrent(
		"keeps a webhook trigger's tokens out of the history of collected events",
		onSite(store, async (site) => {
			const options = {
				queue: QUEUE,
				mode: 'debounce',
				group: '={{ $json.body.chat }}',
				maximumCount: 2,
			};
			const Hook = webhookTrigger({ sender: 'other', check: 'none' }, options);
			const flow = await site.deploy(workflow({ Hook, Work: call('/work') }, ['Hook > Work']));
			for (const id of ['a', 'b']) {
				const headers = { 'x-auth': `marker-header${id}` };
				await flow.send(
					{ id, chat: 7 },
					{ headers, url: `${flow.url()}?api_key=marker-query${id}` },
				);
			}
			const [{ body }] = await site.provider.waitFor('/work');
			await site.drained(QUEUE);
			expect(markersIn(JSON.stringify(body))).toHaveLength(4);
			expect(markersIn(await stored(site))).toEqual([]);
		}),
	);

	it.concurrent(
		'takes the keys that an API quotes out of every error',
		onSite(store, async (site) => {
			site.provider.answer = ({ path, headers: { shop, authorization } }) => {
				if (['/alerts', '/ask'].includes(path)) return {};
				if (path === '/login') return { body: { pass: ['marker', 'gotByLoggingIn'] } };
				const message = `${'.'.repeat(470)} no such key ${String(shop ?? authorization?.split(' ')[1])} at ${path}`;
				return { status: path === '/unclear' ? 502 : 403, body: { errors: [{ detail: message }] } };
			};
			const Keyed = await withKey(call('/keyed'), 'marker-credential');
			const inner = await site.deploy(
				workflow({ Start: subWorkflowTrigger(), Keyed }, ['Start > Keyed']),
			);
			const quoted = '={{ JSON.stringify($json.error) }}';
			const Lenient = { ...Keyed, onError: 'continueRegularOutput' };
			const startsOver = queueTrigger({ onRetry: 'restart' });
			const flows: Array<Record<string, Node>> = [
				{ Jobs: queueTrigger(), Keyed },
				{ Jobs: startsOver, Keyed },
				{ Jobs: queueTrigger(), Unclear: await withKey(call('/unclear'), 'marker-inReview') },
				{
					Jobs: startsOver,
					Typed: withHeader(
						call('/typed?key=marker-typedIntoTheAddress'),
						'Authorization',
						'Bearer marker-typed',
					),
				},
				{
					Jobs: queueTrigger(),
					Login: call('/login'),
					Use: withHeader(call('/use'), 'Authorization', '=Bearer {{ $json.pass.join("-") }}'),
				},
				{
					Jobs: queueTrigger(),
					Lenient,
					Stop: builtIn('stopAndError', 1)({ errorMessage: quoted }),
				},
				{ Jobs: startsOver, Lenient, Fail: queueStep({ operation: 'fail', message: quoted }) },
				{ Jobs: queueTrigger(), Inner: callWorkflow(inner.id) },
				{ Jobs: version1(queueTrigger()), Inner: callWorkflow(inner.id) },
				{
					Jobs: startsOver,
					Link: set('{ url: $execution.resumeUrl }'),
					Ask: call('/ask'),
					Wait: wait({ resume: 'webhook', options: {} }),
					Keyed,
				},
			];
			await deployAlerts(site);
			for (const [at, { Jobs, ...nodes }] of flows.entries()) {
				const queue = QUEUE + (at || '');
				const chain = ['Jobs', ...Object.keys(nodes)].join(' > ');
				const trigger = withParameters(Jobs, { queue, options: QUICK });
				await site.deploy(workflow({ Jobs: trigger, ...nodes }, [chain]));
				await seedJobs(site.direct, queue, ['a']);
			}
			const [asked] = await site.provider.waitFor('/ask');
			await cluster.api.outcome(asked.headers.execution as string);
			await until('the approval', async () => (await fetch(asked.body.url)).ok);
			const alerts = await site.provider.waitFor('/alerts', flows.length);
			expect(markersIn((await shown(site)) + (await stored(site)))).toEqual([]);
			const messages = alerts.map(({ body }) => body.idempotency.message as string);
			expect(messages.filter((each) => each.includes('no such key [redacted] at /'))).toHaveLength(
				8,
			);
			expect(messages.filter((each) => each.includes('only in the execution'))).toHaveLength(1);
		}),
	);
});

describe.each(STORES)('erasing a tenant on %s', (store) => {
	it.concurrent(
		'leaves nothing of it and sends nothing of it, and spares the others',
		onSite(store, async (site) => {
			const tenant = '={{ $json.body.client }}';
			const Hook = webhookTrigger(
				{ sender: 'other', check: 'none', eventId: '={{ $json.body.id }}' },
				{ ...QUICK, queue: QUEUE, tenant },
			);
			const nodes = {
				Hook,
				Guard: guard({ key: '={{ $json.body.id }}', options: { scopeName: 'orders' } }),
				Work: call('/work'),
				Complete: guard({ operation: 'complete', result: "={{ $('Hook').item.json.body }}" }),
			};
			const flow = await site.deploy(workflow(nodes, ['Hook > Guard > Work > Complete']));
			site.provider.answer = ({ path, body }) =>
				path === '/work' && body.body.fails
					? { status: 500, body: { message: body.body.name } }
					: {};
			const client = 'marker-tenant';
			await flow.send({ client, id: 'marker-doneId', name: 'marker-result' });
			await flow.send({ client, id: 'marker-deadId', name: 'marker-input', fails: true });
			await flow.send({ client, name: 'marker-withoutId' });
			await flow.send({ client: 'other', id: 'kept', name: 'spared', fails: true });
			expect(await site.drained(QUEUE)).toBe(3);
			await askQueue(site, 'pause', { tenant: client });
			await flow.send({ client, id: 'marker-waitingId' });

			// While no node follows the trigger, its alerts are kept.
			const alerts = await deployAlerts(site, { disabled: true });
			const alertQueue = toScope(`${alerts.id}/${alerts.workflow.nodes[0].id}`, 'alerts').id;
			const undelivered = async () => {
				const { waiting, running } = await site.direct.jobs.count(alertQueue);
				return waiting + running;
			};
			await until('the alerts', async () => (await undelivered()) === 3);
			await cluster.api.deactivate(flow.id);
			if (store === 'postgres')
				await sqlAt(
					cluster.stores.postgres,
					`INSERT INTO ${site.credential.schema}.idempotency_outbox (queue, event_id, tenant)
					VALUES ($1, 'marker-rowId', ' MARKER-Tenant'), ($1, 'row', 'other')`,
					[QUEUE],
				);

			const filter = { tenant: 'Marker-Tenant' };
			const erased = await askQueue(site, 'eraseJobs', {
				findBy: 'filter',
				filter,
				onlyCount: false,
			});
			expect(erased).toMatchObject([{ idempotency: { count: 4 } }]);
			const left = await stored(site);
			expect(markersIn(left)).toEqual([]);
			expect(left).toContain('spared');
			expect(await site.counts(QUEUE)).toMatchObject({
				dead: 1,
				waiting: store === 'postgres' ? 1 : 0,
			});

			await alerts.edit(({ nodes }) => void (nodes[1].disabled = false));
			await until('their delivery', async () => (await undelivered()) === 0);
			expect(site.provider.at('/alerts').map(({ body }) => body.idempotency.key)).toEqual([
				'kept',
				'kept',
			]);
			expect(markersIn(await shown(site))).toEqual([]);
		}),
	);
});
