// What a checkpoint keeps of items, and what happens when they are large.

import { MAX_CHECKPOINT_BYTES } from '../../core/limits';
import { toScope } from '../../core/scope';
import { resolve, startOrder } from '../support/callScenarios';
import { cluster, testOn } from '../support/jest/sites';
import { behindWebhook, durable } from '../support/n8n/durable';
import {
	askQueue,
	deadJobs,
	failFirst,
	QUEUE,
	resuming,
	rows,
	trail,
	upTo,
} from '../support/n8n/pipeline';
import type { Site } from '../support/n8n/site';
import {
	aggregate,
	branch,
	builtIn,
	call,
	code,
	enqueue,
	noOp,
	splitOut,
	webhook,
	withParameters,
	workflow,
} from '../support/n8n/workflow';
import { STORES } from '../support/servers';
import { until } from '../support/until';

const MB = 1_000_000;
const small = (path: string) =>
	withParameters(call(path, { executeOnce: true }), { jsonBody: '{}' });
const storedBytes = async (site: Site) =>
	(await site.direct.jobs.readCheckpoint(toScope(QUEUE, 'jobs').id, 1)).join('').length;

/** A Postgres node that reads a date and bytes, and an If that sees whether they still are that. */
async function typedRow() {
	const postgres = await cluster.api.addCredential('postgres', cluster.stores.postgres.credential);
	// Not a timestamp: once version 2.1 of the node has run, the whole process gets those as text.
	const query = "SELECT date '2030-01-02' AS at, 'abc'::bytea AS bytes";
	return {
		Read: builtIn('postgres', 2)(
			{ operation: 'executeQuery', query, options: {} },
			{ credentials: { postgres } },
		),
		If: branch(
			"typeof $('Read').item.json.at === 'object' && $('Read').item.json.at.getTime() > 0 && $('Read').item.json.bytes.length === 3",
		),
	};
}

describe.each(STORES)('a checkpoint on %s', (store) => {
	const test = testOn(store, it);

	test("gives back the Postgres node's dates and bytes as such", async (site) => {
		const nodes = await typedRow();
		failFirst(site, '/Log');
		await startOrder(site, ['Jobs > Read > Log > If > Typed', 'If:1 > Text'], 1, nodes);
		expect(await site.drained(QUEUE)).toBe(0);
		expect(trail(site)).toBe('Log Log Typed');
	});

	test('gives them to a job of Durable Run that begins in an execution of its own', async (site) => {
		const nodes = { ...(await typedRow()), Durable: durable({ options: { delay: '10 ms' } }) };
		const chains = ['Webhook > Read > Durable > If > Typed', 'If:1 > Text'];
		await (await site.deploy(behindWebhook(chains, nodes))).send({});
		await until('a call', () => site.provider.calls.length > 0);
		expect(trail(site)).toBe('Typed');
	});

	test('holds a 10 MB answer once, through Split Out, If and No Operation', async (site) => {
		const body = { body: upTo(200).map((id) => ({ id, text: String(id).padEnd(MB / 20, 'x') })) };
		site.provider.answer = ({ path }) => (path === '/List' ? { body } : { status: 500 });
		const nodes = { Rows: splitOut(), If: branch('true'), Pass: noOp(), End: small('/End') };
		await startOrder(site, ['Jobs > List > Rows > If > Pass > End'], 1, nodes, { attempts: 1 });
		expect(await deadJobs(site)).toMatchObject([{ reason: 'failed', resumesAt: 'End' }]);
		expect(Math.round((await storedBytes(site)) / MB)).toBe(10);
	});

	test('holds a 6 MB event once, through four Edit Fields', async (site) => {
		const adding = (name: string) =>
			builtIn(
				'set',
				3.4,
			)({
				assignments: { assignments: [{ id: name, name, value: 1, type: 'number' }] },
				...{ includeOtherFields: true, options: {} },
			});
		const nodes = {
			A: adding('a'),
			B: adding('b'),
			C: adding('c'),
			D: adding('d'),
			End: small('/End'),
			Answer: noOp(),
		};
		failFirst(site, '/End');
		const source = resuming(['Jobs > A > B > C > D > End'], nodes, { attempts: 1 });
		source.nodes.find(({ name }) => name === 'Webhook')!.parameters.responseMode = 'onReceived';
		await (await site.deploy(source)).send([{ id: 1, text: 'x'.repeat(6 * MB) }]);
		await site.provider.waitFor('/End');
		expect(await deadJobs(site)).toMatchObject([{ reason: 'failed', resumesAt: 'End' }]);
		expect(Math.round((await storedBytes(site)) / MB)).toBe(6);
	});

	test('that is full kills no job, and still keeps a write from being repeated', async (site) => {
		const Big = code({
			jsCode: `return [{ json: { text: 'x'.repeat(${MAX_CHECKPOINT_BYTES}) } }]`,
		});
		const nodes = { Big, Ship: small('/Ship'), Mail: small('/Mail') };
		failFirst(site, '/Mail');
		await startOrder(site, ['Jobs > Charge > Big > Ship > Mail'], 1, nodes);
		expect(await deadJobs(site)).toMatchObject([
			{ callsInDoubt: [{ node: 'Ship', seen: expect.stringContaining('too large to keep') }] },
		]);
		await resolve(site, 'happened');
		expect(await site.drained(QUEUE)).toBe(0);
		expect(trail(site)).toBe('Charge Ship Mail Mail');
	});
});

describe.each(STORES)(
	'a file that the binary mode "combined" puts into the JSON, on %s',
	(store) => {
		const test = testOn(store, it);
		const settings = { executionOrder: 'v1', binaryMode: 'combined' };
		const Fetch = withParameters(
			call('/Fetch', {}, { response: { response: { responseFormat: 'file' } } }),
			{ jsonBody: '={{ JSON.stringify({ n: $json.id ?? $json.body.id }) }}' },
		);
		const upload = (inputDataFieldName: string) =>
			withParameters(call('/Upload'), { contentType: 'binaryData', inputDataFieldName });
		const uploaded = (site: Site) => site.provider.at('/Upload').map(({ body }) => body.n);
		const prune = (...ids: string[]) => cluster.api.request('POST', '/executions/delete', { ids });

		test('goes into the job, and into a Whole Item key by its content', async (site) => {
			site.provider.answer = ({ body }) => ({ body });
			const Enqueue = enqueue({
				queue: QUEUE,
				keySource: 'item',
				excludedFields: 'headers, body',
			});
			const producer = await site.deploy(
				workflow({ Webhook: webhook(), Fetch, Enqueue }, ['Webhook > Fetch > Enqueue'], settings),
			);
			for (const id of [1, 1, 2]) await prune((await producer.run({ id })).id);
			expect(await site.counts(QUEUE)).toMatchObject({ waiting: 2 });

			await site.deploy({
				...resuming(['Jobs > Upload'], { Upload: upload('_files.data') }, { attempts: 1 }),
				settings,
			});
			expect(await site.drained(QUEUE)).toBe(0);
			expect(uploaded(site).sort()).toEqual([1, 2]);
		});

		test('comes back from the checkpoint, and its finished call is not made again', async (site) => {
			site.provider.answer = ({ path, body }) =>
				path === '/Fetch'
					? { body }
					: { status: body.n === 2 && uploaded(site).length <= 2 ? 500 : 200 };
			const nodes = {
				...{ Rows: splitOut(), Fetch, All: aggregate(), Upload: upload('_files.data') },
				Files: splitOut({ fieldToSplitOut: 'data' }),
			};
			const source = resuming(['Jobs > Rows > Fetch > All > Files > Upload'], nodes, {
				attempts: 1,
			});
			await (await site.deploy({ ...source, settings })).send([{ id: 'order', body: rows(1, 2) }]);
			const [{ executionIds }] = await deadJobs(site);
			await prune((await cluster.api.outcome(executionIds[0])).id);
			await askQueue(site, 'redriveDead', { jobId: 1 });
			expect(await site.drained(QUEUE)).toBe(0);
			expect(uploaded(site).sort()).toEqual([1, 2, 2]);
		});
	},
);
