// A job that resumes comes out as one that never failed.

import { decode } from 'html-entities';

import { toScope } from '../../core/scope';
import { testOn } from '../support/jest/sites';
import {
	deadJobs,
	failFirst,
	QUEUE,
	resuming,
	rows,
	startingOver,
	trail,
	upTo,
	version1Pipeline,
} from '../support/n8n/pipeline';
import type { Site } from '../support/n8n/site';
import {
	aggregate,
	branch,
	call,
	code,
	loop,
	merge,
	noOp,
	queueStep,
	set,
	splitOut,
	wait,
	type Workflow,
} from '../support/n8n/workflow';
import { fileOutlivesExecution, waitIsNotRepeated } from '../support/resumeScenarios';
import { STORES } from '../support/servers';
import { sized } from '../support/sized';

/** Runs one job with no failure, then one for each of its calls in which that call fails once. */
async function expectSameAfterEachFailure(site: Site, source: Workflow, expectedTrail: string) {
	const flow = await site.deploy(source);
	const { calls } = site.provider;
	async function runFailingAt(position: number) {
		calls.length = 0;
		site.provider.answer = ({ path, body }) =>
			calls.length === position ? { status: 500 } : { body: { n: body.n, by: path } };
		await flow.send([{ id: position, body: upTo(5).map((n) => ({ n })) }]);
		expect(await site.drained(QUEUE)).toBe(0);
		return calls.map(({ path, body }) => ({ path, ...body, id: undefined }));
	}
	const clean = await runFailingAt(0);
	expect(trail(site)).toBe(expectedTrail);
	for (const position of upTo(clean.length)) {
		const withRepeat = [...clean.slice(0, position), ...clean.slice(position - 1)];
		expect(await runFailingAt(position)).toEqual(withRepeat);
	}
	return clean;
}

const Rows = splitOut();
const Loop = loop({ batchSize: 1 });
const once = (path: string) => call(path, { executeOnce: true });

describe.each(STORES)('a job that resumes on %s', (store) => {
	const test = testOn(store);

	test('runs only the node that failed again, with the same input, and says so', async (site) => {
		site.provider.answer = ({ path }) => ({
			status: path === '/C' && site.provider.at('/C').length < 3 ? 500 : 200,
			body: { call: site.provider.calls.length },
		});
		const flow = await site.deploy(resuming(['Jobs > A > B > C']));
		await flow.send(rows(1));
		expect(await site.drained(QUEUE)).toBe(0);
		expect(trail(site)).toBe('A B C C C');
		expect(site.provider.at('/C').map(({ body }) => body)).toEqual(Array(3).fill({ call: 2 }));
		expect(await site.direct.jobs.readCheckpoint(toScope(QUEUE, 'jobs').id, 1)).toEqual([]);

		const last = await site.cluster.api.outcome(site.provider.calls[4].headers.execution as string);
		expect(decode(last.hints('Jobs'))).toBe(
			'This attempt resumes at "C". Restored from the checkpoint, and not run again: "A", "B".',
		);
		const restored =
			'Restored from the checkpoint: this ran in an earlier attempt, and not in this execution.';
		expect(['A', 'B', 'C'].map((name) => last.hints(name))).toEqual([restored, restored, '']);
		expect(last.data.resultData.metadata).toEqual({ resumedAt: 'C', eventId: '1', jobId: '1' });
	});

	test('repeats only the round of a loop that failed', async (site) => {
		const chains = ['Jobs > Rows > Loop:1 > A > B > Loop', 'Loop > All > End'];
		const source = resuming(chains, { Rows, Loop, All: aggregate() });
		const calls = await expectSameAfterEachFailure(site, source, `${'A B '.repeat(5)}End`);
		expect(calls.at(-1).data).toEqual(upTo(5).map((n) => ({ n, by: '/B' })));
	});

	test('has its file after the first execution is gone', fileOutlivesExecution);

	test('repeats neither a sub-workflow nor a Wait for a webhook', waitIsNotRepeated);

	test('does not sit out a Wait again, and has checkpoints after it', async (site) => {
		// n8n suspends an execution only for more than a minute, or until a webhook is called.
		const limit = { limitWaitTime: true, resumeAmount: 1, resumeUnit: 'seconds', options: {} };
		const Wait = wait(sized<object>({ resume: 'webhook', ...limit }, { amount: 70 }));
		failFirst(site, '/C');
		await (
			await site.deploy(resuming(['Jobs > A > Wait > B > C', 'A > D'], { Wait }))
		).send(rows(1));
		expect(await site.drained(QUEUE, 170_000)).toBe(0);
		expect(trail(site)).toBe('A B C C D');
		expect(site.provider.at('/B')[0].body).toEqual({ ok: true });
	});

	for (const [settings, chain, expected] of [
		[{ onError: 'continueRegularOutput' }, 'A > B > C', 'A B C C'],
		[{ onError: 'continueErrorOutput' }, 'A:1 > Undo > C', 'A Undo C C'],
		[{ retryOnFail: true, waitBetweenTries: 1 }, 'A > B > C', 'A A B C C'],
	] as const)
		test(`does not repeat a node that got past its error by ${JSON.stringify(settings)}`, async (site) => {
			site.provider.answer = ({ path }) => ({
				status: ['/A', '/C'].includes(path) && site.provider.at(path).length === 1 ? 500 : 200,
			});
			await (
				await site.deploy(resuming([`Jobs > ${chain}`], { A: call('/A', settings) }))
			).send(rows(1));
			expect(await site.drained(QUEUE)).toBe(0);
			expect(trail(site)).toBe(expected);
			const [failed, repeated] = site.provider.at('/C');
			expect(repeated.body).toEqual(failed.body);
		});

	test('offers one key for all attempts of a job, and another for the next job', async (site) => {
		failFirst(site, '/A');
		const flow = await site.deploy(resuming(['Jobs > A'], {}, { includeDetails: true }));
		for (const id of [1, 2]) await flow.send(rows(id)).then(() => site.drained(QUEUE));
		const [first, again, other] = site.provider.calls.map(({ body }) => body.idempotency);
		expect(again).toMatchObject({ attempt: 2, providerKey: first.providerKey });
		expect(other.providerKey).not.toBe(first.providerKey);
	});

	test('runs from the top under Start Over, as in version 1', async (site) => {
		for (const [id, build] of [startingOver, version1Pipeline].entries()) {
			site.provider.calls.length = 0;
			failFirst(site, '/B');
			const nodes = { A: call('/A'), B: call('/B') };
			const flow = await site.deploy(
				build({ nodes, chains: ['Jobs > A > B'], trigger: { sharing: 'takeOver' } }),
			);
			await flow.send(rows(id));
			expect(await site.drained(QUEUE)).toBe(0);
			expect(trail(site)).toBe('A B A B');
			await site.cluster.api.deactivate(flow.id);
		}
	});
});

describe('a job that resumes, where the store plays no part', () => {
	const test = testOn('redis');

	for (const executionOrder of ['v1', 'v0'])
		test(`merges two branches, in the execution order ${executionOrder}`, async (site) => {
			const source = resuming(['Jobs > Rows > If > A > Merge > All > End', 'If:1 > B > 1:Merge'], {
				Rows,
				If: branch('$json.n < 3'),
				A: once('/A'),
				B: once('/B'),
				Merge: merge(),
				All: aggregate(),
			});
			source.settings.executionOrder = executionOrder;
			const calls = await expectSameAfterEachFailure(site, source, 'A B End');
			expect(calls.at(-1).data).toEqual([
				{ n: 1, by: '/A' },
				{ n: 3, by: '/B' },
			]);
		});

	test('runs a Merge that only one branch reaches, after the other branches', async (site) => {
		const source = resuming(['Jobs > If > A > Merge > End', 'If:1 > B > 1:Merge', 'A > C'], {
			If: branch('true'),
			Merge: merge(),
		});
		await expectSameAfterEachFailure(site, source, 'A C End');
	});

	test('gives expressions the earlier nodes, their pairing and the run index', async (site) => {
		const Read = set(
			"{ n: $('A').item.json.n, row: $('Rows').item.json.n, all: $('Rows').all().length, job: $('Jobs').item.json.body.length, round: $runIndex, last: $('Loop').context.noItemsLeft, from: $prevNode.name }",
		);
		const chains = ['Jobs > Rows > Loop:1 > A > B > Read > C > Loop'];
		const source = resuming(chains, { Rows, Loop, Read });
		const calls = await expectSameAfterEachFailure(site, source, 'A B C '.repeat(5).trim());
		expect(calls[8]).toMatchObject({ n: 3, row: 3, all: 5, job: 5, round: 2, from: 'B' });
	});

	test('reaches a Complete node, and goes on past a node with no output', async (site) => {
		const source = resuming(['Jobs > A > Empty > Never', 'A > B > Done'], {
			Empty: code({ jsCode: 'return []' }),
			Done: queueStep({ operation: 'complete' }),
		});
		await expectSameAfterEachFailure(site, source, 'A B');
	});

	test('is written in bytes that grow with the rounds of a loop, and not with their square', async (site) => {
		const chains = ['Jobs > Rows > Loop:1 > Step > Loop', 'Loop > All > End'];
		const nodes = { Rows, Loop, Step: noOp(), All: aggregate() };
		site.provider.answer = () => ({ status: 500 });
		const flow = await site.deploy(resuming(chains, nodes, { attempts: 1 }));
		const rounds = sized([25, 250], [100, 1000]);
		await flow.send(rounds.map((id) => ({ id, body: upTo(id).map((n) => ({ n })) })));
		const [few, many] = await Promise.all(
			(await deadJobs(site)).map(async ({ jobId }) =>
				(await site.direct.jobs.readCheckpoint(toScope(QUEUE, 'jobs').id, jobId)).join(''),
			),
		);
		expect(many.length / few.length).toBeGreaterThan(9);
		expect(many.length / few.length).toBeLessThan(11);
	});
});
