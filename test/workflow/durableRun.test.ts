import { toScope } from '../../core/scope';
import { deploySub, resolve, sorted, spoil } from '../support/callScenarios';
import { testOn } from '../support/jest/sites';
import { behindWebhook, durable } from '../support/n8n/durable';
import {
	askQueue,
	deadJobs,
	failFirst,
	idsOf,
	overlaps,
	QUEUE,
	resuming,
	rows,
	trail,
} from '../support/n8n/pipeline';
import type { Site } from '../support/n8n/site';
import {
	aggregate,
	branch,
	builtIn,
	call,
	callWorkflow,
	guard,
	loop,
	merge,
	queueStep,
	set,
	webhook,
	withParameters,
	type Node,
} from '../support/n8n/workflow';
import { STORES } from '../support/servers';
import { until } from '../support/until';

const deploy = (site: Site, chains: string | string[], nodes: Record<string, Node> = {}) =>
	site.deploy(behindWebhook([chains].flat(), nodes));

const byId = { eventId: '={{ $json.body?.id ?? $json.id }}' };
const SLOW = { backoff: '1 hour' };
const delayed = (site: Site) =>
	until(
		'a delayed job',
		async () =>
			(await site.counts(QUEUE)).delayed === 1 &&
			(await askQueue(site, 'getJob', { jobId: 1 }))[0].idempotency.attempt > 0,
	);

/** Waits for that many calls to a path, and then for the queue to be empty. */
async function finished(site: Site, path: string, count = 1): Promise<void> {
	await site.provider.waitFor(path, count);
	expect(await deadJobs(site)).toEqual([]);
}

describe.each(STORES)('Durable Run on %s', (store) => {
	const test = testOn(store);
	const PAYMENT = 'Webhook > Durable > Charge > Respond > Mail';

	test('does a run that does not fail in its one execution, and keeps it in the history', async (site) => {
		site.provider.answer = () => ({ body: { paid: true } });
		const flow = await deploy(site, PAYMENT);
		for (let left = 2; left > 0; left--)
			expect(await flow.send({ id: 1 })).toEqual({ status: 200, body: { paid: true } });
		await finished(site, '/Mail', 2);
		expect((await flow.outcomes(2)).map(({ status }) => status)).toEqual(['success', 'success']);
		expect(await askQueue(site, 'getJob', { jobId: 2 })).toMatchObject([
			{ idempotency: { status: 'done' } },
		]);
	});

	test('retries a mail with no second charge, and with what came before the node', async (site) => {
		failFirst(site, '/Mail');
		const nodes = { Drop: set('{ other: 1 }'), Id: set("{ id: $('Webhook').item.json.body.id }") };
		const flow = await deploy(
			site,
			'Webhook > Drop > Durable > Charge > Respond > Mail > Id > Log',
			nodes,
		);
		expect((await flow.send({ id: 7 })).status).toBe(200);
		await finished(site, '/Log');
		expect([trail(site), idsOf(site.provider.at('/Log'))]).toEqual(['Charge Mail Mail Log', [7]]);
		expect((await flow.outcomes(2))[1].hints('Durable')).toContain('resumes at &quot;Mail&quot;');
	});

	test('gives the details of the attempt that is running, after a resume too', async (site) => {
		failFirst(site, '/Mail', 2);
		const jsonBody = "={{ JSON.stringify({ id: $('Durable').item.json.idempotency.attempt }) }}";
		const flow = await deploy(site, 'Webhook > Durable > Charge > Mail', {
			Durable: durable({ options: { includeDetails: true } }),
			Mail: withParameters(call('/Mail'), { jsonBody }),
		});
		await flow.send({});
		await finished(site, '/Mail', 3);
		expect([trail(site), idsOf(site.provider.at('/Mail'))]).toEqual([
			'Charge Mail Mail Mail',
			[1, 2, 3],
		]);
	});

	test('says that a request is kept if it fails before its answer, and gives a resend that answer', async (site) => {
		site.provider.answer = ({ path }) =>
			site.provider.at(path).length === 1 ? { status: 500 } : { body: { paid: true } };
		const flow = await deploy(site, PAYMENT, { Durable: durable({ ...byId, options: SLOW }) });
		const kept = { status: 202, body: { status: 'accepted', jobId: 1 } };
		expect(await flow.send({ id: 1 })).toMatchObject(kept);
		expect(await flow.send({ id: 1 })).toMatchObject(kept);
		for (let failures = 2; failures > 0; failures--) {
			await delayed(site);
			await askQueue(site, 'runNow', { jobId: 1 });
			await site.provider.waitFor('/Mail');
			expect(await flow.send({ id: 1 })).toEqual({ status: 200, body: { paid: true } });
		}
		await finished(site, '/Mail', 2);
		expect(await flow.send({ id: 1 })).toEqual({ status: 200, body: { paid: true } });
		expect(trail(site)).toBe('Charge Charge Mail Mail');
	});

	test('does the same for a Webhook that answers with the last node', async (site) => {
		site.provider.answer = () =>
			site.provider.calls.length === 1 ? { status: 500 } : { body: { paid: true } };
		const Webhook = webhook({ responseMode: 'lastNode', responseData: 'firstEntryJson' });
		const flow = await deploy(site, 'Webhook > Durable > Charge', {
			Webhook,
			Durable: durable(byId),
		});
		expect(await flow.send({ id: 1 })).toMatchObject({ status: 200, body: { status: 'accepted' } });
		await finished(site, '/Charge', 2);
		expect(await flow.send({ id: 1 })).toEqual({ status: 200, body: { paid: true } });
		expect((await flow.outcomes(3)).map(({ status }) => status)).toEqual([
			'error',
			'success',
			'success',
		]);
	});

	test('keeps items together, and skips those whose event IDs it has seen', async (site) => {
		spoil(site, '/Book', 3, { status: 500 });
		const nodes = { Durable: durable(byId), All: aggregate() };
		const flow = await deploy(
			site,
			['Webhook > Rows > Durable > Book > All > Mail', 'Durable:1 > Skip'],
			nodes,
		);
		await flow.send(rows(1, 2, 3));
		await finished(site, '/Mail');
		await flow.send(rows(2, 4, 3, 5, 4));
		await finished(site, '/Skip', 3);
		expect(site.provider.at('/Mail').map(({ body }) => body.data.map(({ id }: any) => id))).toEqual(
			[
				[1, 2, 3],
				[4, 5],
			],
		);
		expect(sorted(idsOf(site.provider.at('/Skip')))).toEqual([2, 3, 4]);
	});

	test('runs each item by itself, with its own items from before', async (site) => {
		spoil(site, '/Book', 2, { status: 400 }, Infinity);
		const nodes = {
			Durable: durable({ run: 'eachItem' }),
			Drop: set('{ other: 1 }'),
			Id: set(
				"{ id: $('Rows').item.json.id, first: $('Rows').first().json.id, of: $('Webhook').item.json.body.length }",
			),
		};
		await (
			await deploy(site, 'Webhook > Rows > Drop > Durable > Id > Book > Mail', nodes)
		).send(rows(1, 2, 3));
		await site.provider.waitFor('/Mail', 2);
		expect(await deadJobs(site)).toMatchObject([{ reason: 'refused', jobId: 2 }]);
		expect(
			site.provider
				.at('/Mail')
				.map(({ body }) => body)
				.sort((a, b) => a.id - b.id),
		).toEqual([1, 3].map((id) => ({ id, first: id, of: 3 })));
	});

	for (const responseMode of ['responseNode', 'lastNode'])
		test(`tells callers by ${responseMode} that their requests are kept while an API is held`, async (site) => {
			site.provider.answer = () => ({ status: 429, headers: { 'retry-after': '3600' } });
			const chain = responseMode === 'lastNode' ? 'Webhook > Durable > Charge' : PAYMENT;
			const flow = await deploy(site, chain, { Webhook: webhook({ responseMode }) });
			for (const jobId of [1, 2]) {
				const { status, body } = await flow.send({ id: jobId });
				expect([status < 300, body]).toMatchObject([true, { status: 'accepted', jobId }]);
			}
			await until('two delayed jobs', async () => (await site.counts(QUEUE)).delayed === 2);
			expect(trail(site)).toBe('Charge');
		});

	test('takes an error output only after the retries, if it is asked to', async (site) => {
		failFirst(site, '/Ship');
		const flow = await deploy(site, ['Webhook > Durable > Ship > Mail', 'Ship:1 > Refund'], {
			Durable: durable({ options: { errorOutputs: 'afterRetries' } }),
			Ship: call('/Ship', { onError: 'continueErrorOutput' }),
		});
		await flow.send({ id: 1 });
		await finished(site, '/Mail');
		expect(trail(site)).toBe('Ship Ship Mail');
	});

	test('never lets two runs of a group overlap, and tells the second caller so', async (site) => {
		const finish = site.provider.hold(({ path }) => path === '/Work');
		const flow = await deploy(site, 'Webhook > Durable > Work > Respond', {
			Durable: durable({ options: { group: 'nightly' } }),
		});
		const first = flow.send({});
		await site.provider.waitFor('/Work');
		expect(await flow.send({})).toMatchObject({ status: 202, body: { jobId: 2 } });
		finish();
		expect((await first).status).toBe(200);
		await finished(site, '/Work', 2);
		expect(overlaps(site.provider.calls)).toEqual([]);
	});

	test("keeps a Webhook's Authorization header out of the history and of Get Job, and replays the run", async (site) => {
		const Work = withParameters(call('/Work'), { jsonBody: "={{ $('Webhook').item.json.body }}" });
		const Durable = durable({ options: { delay: '1 hour' } });
		const flow = await deploy(site, 'Webhook > Drop > Durable > Work', {
			Drop: set('{ token: $json.headers.authorization }'),
			Durable,
			Work,
		});
		await flow.run({ id: 5 }, { headers: { authorization: 'Bearer hunter2-hunter2' } });
		const getJob = async () => JSON.stringify(await askQueue(site, 'getJob', { jobId: 1 }));
		const waiting = await getJob();
		await askQueue(site, 'runNow', { jobId: 1 });
		await finished(site, '/Work');
		const [{ job }] = await site.direct.history.find(toScope(QUEUE, 'jobs').id, [{ id: 1 }], true);
		for (const shown of [waiting, await getJob(), JSON.stringify(job)]) {
			expect(shown).toContain('token');
			expect(shown).not.toContain('hunter2');
		}
		await askQueue(site, 'replayJobs', { jobId: '1' });
		await finished(site, '/Work', 2);
		expect(idsOf(site.provider.calls)).toEqual([5, 5]);
	});

	test('stops for review, and starts over from the node when asked to', async (site) => {
		site.provider.answer = ({ path }) => {
			const count = site.provider.at(path).length;
			if (path === '/Charge' && count === 1) return { status: 502 };
			return path === '/Mail' && count <= 3 ? { status: 400 } : {};
		};
		await (await deploy(site, 'Webhook > Log > Durable > Charge > Mail')).run({ id: 1 });
		expect(await deadJobs(site)).toMatchObject([{ reason: 'unknown_outcome' }]);
		await resolve(site, 'happened');
		await site.drained(QUEUE);
		await askQueue(site, 'redriveDead', { jobId: 1, startOver: true });
		await finished(site, '/Mail', 4);
		expect(trail(site)).toBe('Log Charge Mail Mail Mail Charge Mail');
	});
});

describe('Durable Run', () => {
	const test = testOn('redis');
	const errorOf = async (site: Site, chains: string | string[], nodes: Record<string, Node>) =>
		(await (await deploy(site, chains, nodes)).run(rows(1, 2))).error;

	for (const [when, options] of [
		['fails', {}],
		['must wait', { delay: '10 ms' }],
	] as const)
		test(`takes a branch beside it along with a run that ${when}`, async (site) => {
			failFirst(site, '/Work');
			const nodes = {
				Durable: durable({ options }),
				Beside: call('/Beside', { position: [0, 900] }),
				Merge: merge(),
			};
			await (
				await deploy(
					site,
					['Webhook > Durable > Work > Merge > End', 'Webhook > Beside > 1:Merge'],
					nodes,
				)
			).send({});
			await finished(site, '/End', 2);
			expect(trail(site)).toBe('Work Work Beside End End');
		});

	test('runs a branch beside it when only one of its items is new, with "Once for Each Item"', async (site) => {
		const nodes = {
			Durable: durable({ ...byId, run: 'eachItem' }),
			Beside: call('/Beside', { position: [0, 900] }),
		};
		const flow = await deploy(site, ['Webhook > Rows > Durable > Work', 'Webhook > Beside'], nodes);
		await flow.send(rows(1));
		await site.provider.waitFor('/Beside');
		await flow.run(rows(1, 2));
		await finished(site, '/Work', 2);
		expect(site.provider.at('/Beside')).toHaveLength(2);
	});

	test('runs what either of two triggers sends', async (site) => {
		failFirst(site, '/Work');
		const flow = await deploy(site, ['Webhook > Durable > Work', 'Other > Durable'], {
			Other: webhook(),
		});
		await flow.send({}, { to: 'Other' });
		await finished(site, '/Work', 2);
		await flow.send({}, { to: 'Webhook' });
		await finished(site, '/Work', 3);
	});

	test('only passes items on after another, in a later round of a loop, and in a sub-workflow of a job', async (site) => {
		spoil(site, '/Book', 2, { status: 500 });
		const Second = durable({ options: { queue: '' } });
		const sub = await deploySub(site, 'Third > Book', { Third: Second });
		const nodes = { Loop: loop({ batchSize: 1 }), Second, Sub: callWorkflow(sub.id) };
		await (
			await deploy(
				site,
				['Webhook > Rows > Loop:1 > Durable > Second > Sub > Loop', 'Loop > End'],
				nodes,
			)
		).send(rows(1, 2, 3));
		await finished(site, '/End', 3);
		expect(idsOf(site.provider.at('/Book'))).toEqual([1, 2, 2, 3]);
	});

	test('only passes items on after our own trigger', async (site) => {
		failFirst(site, '/Work');
		const flow = await site.deploy(
			resuming(['Jobs > First > Durable > Work'], { Durable: durable({ options: { queue: '' } }) }),
		);
		await flow.send(rows(1));
		await finished(site, '/Work', 2);
		expect(trail(site)).toBe('First Work Work');
	});

	test('has a Guard after it keep its claim, and Complete end its job', async (site) => {
		failFirst(site, '/Ship');
		const nodes = {
			Guard: guard({ key: '={{ $json.id }}' }),
			All: aggregate(),
			Done: queueStep({ operation: 'complete' }),
		};
		await (
			await deploy(site, 'Webhook > Rows > Durable > Guard > Charge > All > Ship > Done', nodes)
		).send(rows(1, 2));
		await finished(site, '/Ship', 2);
		expect(trail(site)).toBe('Charge Charge Ship Ship');
	});

	test('never goes back to a node before it', async (site) => {
		const nodes = { If: branch('true'), Stop: builtIn('stopAndError', 1)({ errorMessage: 'No' }) };
		await (await deploy(site, 'Webhook > Look > If > Durable > Stop', nodes)).run({});
		await until('the job to be dead', async () => (await site.counts(QUEUE)).dead === 1);
		await askQueue(site, 'redriveDead', { jobId: 1 });
		expect([await site.drained(QUEUE), trail(site)]).toEqual([1, 'Look']);
	});

	test('is refused with the remedy where it could not keep its promise', async (site) => {
		const nodes = {
			Durable: durable({ ...byId, options: { queue: '' } }),
			Loop: loop({ batchSize: 1 }),
			Guard: guard({ key: '={{ $json.id }}' }),
		};
		const sub = await deploySub(site, 'Durable > Work', { Durable: nodes.Durable });
		const grouped = durable({ options: { queue: '', group: '={{ $json.id }}' } });
		const remedies = [
			await errorOf(site, ['Webhook > Rows > Loop:1 > Durable > Work > Loop'], nodes),
			await errorOf(site, 'Webhook > Rows > Guard > Durable > Work', nodes),
			await errorOf(site, 'Webhook > Rows > Sub', { Sub: callWorkflow(sub.id) }),
			await errorOf(site, 'Webhook > Rows > Durable > Work', { Durable: grouped }),
			await errorOf(site, 'Webhook > Rows > Durable:1 > Work', nodes),
		].map((error) => error?.description);
		expect(remedies).toEqual(
			[
				'before the loop',
				'before that node',
				'Move it to that workflow',
				'Once for Each Item',
				'Connect your work',
			].map((text) => expect.stringContaining(text)),
		);
		expect(site.provider.calls).toEqual([]);
	});

	test('passes items straight through in the editor', async (site) => {
		const flow = await deploy(site, 'Webhook > Durable > Work', { Durable: durable(byId) });
		for (let left = 2; left > 0; left--)
			expect((await flow.runInEditor({ id: 1 })).items('Work')).toHaveLength(1);
		expect(await askQueue(site, 'getJob', { jobId: 1 })).toMatchObject([
			{ idempotency: { status: 'unknown' } },
		]);
	});

	test('names an Event ID that gives nothing, already in the editor', async (site) => {
		const flow = await deploy(site, 'Webhook > Durable > Work', { Durable: durable(byId) });
		for (const { error } of [await flow.runInEditor({ no: 1 }), await flow.run({ no: 1 })])
			expect(error?.message).toMatch(/^In "Event ID", {{ .* }} is empty or missing/);
		expect(site.provider.calls).toEqual([]);
	});

	test('goes on with a waiting run after nodes are renamed and it is drawn again', async (site) => {
		const Durable = durable({ options: { queue: '', delay: '1 s' } });
		const Work = withParameters(call('/Work'), { jsonBody: "={{ $('Webhook').item.json.body }}" });
		const flow = await deploy(site, 'Webhook > Drop > Durable > Work', {
			Durable,
			Drop: set('{}'),
			Work,
		});
		await flow.run({ id: 5 });
		await flow.deactivate();
		await flow.edit((source) => {
			const edited = JSON.parse(
				JSON.stringify(source)
					.replaceAll("'Webhook'", "'Start'")
					.replaceAll('"Webhook"', '"Start"'),
			);
			edited.nodes.find(({ name }: Node) => name === 'Durable').id = 'new';
			return edited;
		});
		expect(idsOf(await site.provider.waitFor('/Work'))).toEqual([5]);
	});
});
