import { cluster, onSite } from '../support/jest/sites';
import { ask, failFirst, idsOf, rows, trail } from '../support/n8n/pipeline';
import type { Site } from '../support/n8n/site';
import {
	branch,
	call,
	callWorkflow,
	guard,
	loop,
	merge,
	set,
	splitOut,
	subWorkflowTrigger,
	wait,
	webhook,
	workflow,
	type Node,
} from '../support/n8n/workflow';
import { seedClaims } from '../support/seeds';
import { STORES } from '../support/servers';
import { until } from '../support/until';

const byId = guard({ key: '={{ $json.id }}', options: { scopeName: 'orders' } });

const byBodyId = guard({ key: '={{ $json.body.id }}', options: { scopeName: 'orders' } });

/** A guarded call that has failed once for the event 1. */
async function afterFailure(site: Site, chains: string[] = [], nodes: Record<string, Node> = {}) {
	const flow = await site.deploy(
		workflow({ Webhook: webhook(), Guard: byBodyId, Work: call('/work'), ...nodes }, [
			'Webhook > Guard > Work',
			...chains,
		]),
	);
	failFirst(site, '/work');
	return { flow, failed: await flow.run({ id: 1, amount: 5 }) };
}

describe.each(STORES)('an interrupted key on %s', (store) => {
	it.concurrent(
		'is done once the work succeeds that Interrupted is wired to',
		onSite(store, async (site) => {
			const { flow } = await afterFailure(site, ['Guard:2 > Work']);
			expect((await flow.run({ id: 1 })).items('Guard', 2)).toHaveLength(1);
			for (const resend of [await flow.run({ id: 1 }), await flow.run({ id: 1 })])
				expect(resend.details('Guard', 1)).toMatchObject([{ reason: 'done' }]);
			expect(site.provider.calls).toHaveLength(2);
		}),
	);

	it.concurrent(
		'is refused if a branch may lead it to the work and nothing completes it',
		onSite(store, async (site) => {
			const { flow } = await afterFailure(site, ['Guard:2 > Check > Work'], {
				Check: branch('true'),
			});
			expect((await flow.run({ id: 1 })).error?.description).toContain('with no Complete after it');
			expect((await flow.run({ id: 2 })).status).toBe('success');
			expect(site.provider.calls).toHaveLength(2);
		}),
	);

	it.concurrent(
		"is refused if it joins New's branch further on, and nothing completes it",
		onSite(store, async (site) => {
			const { flow } = await afterFailure(site, ['Work > Then', 'Guard:2 > Then'], {
				Then: call('/then'),
			});
			expect((await flow.run({ id: 1 })).error?.description).toContain('would run it again');
			expect(site.provider.at('/then')).toEqual([]);
		}),
	);

	it.concurrent(
		'fails the execution at its end if it gets there after work of its own',
		onSite(store, async (site) => {
			const { flow } = await afterFailure(site, ['Work > Then', 'Guard:2 > Tell > Then'], {
				Tell: call('/tell'),
				Then: call('/then'),
			});
			const resend = await flow.run({ id: 1 });
			expect(resend.error?.message).toContain('"Then" can run again for it at every delivery');
			expect((await cluster.api.retry(resend)).error?.message).toBe(resend.error?.message);
			expect(trail(site)).toBe('work tell then');
		}),
	);

	it.concurrent(
		'lets the later batches of a loop, a Merge and a Wait run before it fails the execution',
		onSite(store, async (site) => {
			await seedClaims(site.direct, 'orders', 'interrupted', ['2']);
			await seedClaims(site.direct, 'orders', 'done', ['1']);
			const nodes = {
				...{ Webhook: webhook(), Split: splitOut(), Loop: loop({ batchSize: 2 }), Guard: byId },
				...{ Work: call('/work'), Merge: merge(), Then: call('/then') },
				Wait: wait({ resume: 'webhook', options: {} }),
				Link: set('{ url: $execution.resumeUrl }'),
			};
			const flow = await site.deploy(
				workflow(nodes, [
					'Webhook > Split > Loop:1 > Guard > Work > Merge > Loop > Link > Wait > Then',
					'Guard:1 > 1:Merge',
				]),
			);
			const waiting = await flow.run(rows(1, 2, 3));
			await until('the approval', async () => (await fetch(waiting.items('Link')[0].json.url)).ok);
			const ended = await cluster.api.outcome(waiting.id, { pastWaits: true });
			expect([ended.status, ended.error?.message]).toEqual([
				'error',
				expect.stringContaining('the key "2"'),
			]);
			expect(trail(site)).toBe('work then');
			expect(await ask(site, guard({ operation: 'get', scope: 'orders', key: '3' }))).toMatchObject(
				[{ idempotency: { status: 'done' } }],
			);
		}),
	);

	it.concurrent(
		"fails a sub-workflow's execution, whose parent still gets the New items",
		onSite(store, async (site) => {
			await seedClaims(site.direct, 'orders', 'interrupted', ['1']);
			const inner = await site.deploy(
				workflow({ Start: subWorkflowTrigger(), Guard: byId, Work: call('/work') }, [
					'Start > Guard > Work',
				]),
			);
			const nodes = {
				Webhook: webhook(),
				Split: splitOut(),
				Inner: callWorkflow(inner.id),
				Then: call('/then'),
			};
			await (
				await site.deploy(workflow(nodes, ['Webhook > Split > Inner > Then']))
			).run(rows(1, 2));
			expect((await inner.outcomes(1))[0].error?.message).toContain('the key "1"');
			expect(trail(site)).toBe('work then');
		}),
	);

	it.concurrent(
		'is not released without a word, or without its kept input',
		onSite(store, async (site) => {
			const Release = guard({ operation: 'release' });
			const { flow } = await afterFailure(site, ['Guard:2 > Release'], { Release });
			const resend = await flow.run({ id: 1 });
			const released = { status: 'released', input: { body: { id: 1, amount: 5 } } };
			expect(resend.details('Release')).toMatchObject([released]);
			expect(resend.hints('Release')).toContain('dropped unless their sender sends them again');
			expect(cluster.logs).toContain('Release: Released 1 unfinished key(s)');

			site.provider.answer = () => ({ status: 500 });
			await flow.run({ id: 2, amount: 6 });
			expect(
				await ask(site, guard({ operation: 'releaseKey', scope: 'orders', key: '2' })),
			).toMatchObject([
				{ idempotency: { status: 'released', input: { body: { id: 2, amount: 6 } } } },
			]);
		}),
	);

	it.concurrent(
		'names the failed node and its error, and first the Retry that finishes the key',
		onSite(store, async (site) => {
			const { flow, failed } = await afterFailure(site);
			const { error } = await flow.run({ id: 1 });
			expect(error?.message).toContain(
				`execution ${failed.id} ended with an error. "Work" failed with HTTP 500`,
			);
			expect(error?.description).toMatch(
				new RegExp(`open execution ${failed.id} .* press Retry.* Guard node .*Mark Done`),
			);
			expect(error?.description).not.toContain('Release');
			site.provider.answer = () => ({});
			expect((await cluster.api.retry(failed)).status).toBe('success');
			expect((await flow.run({ id: 1 })).details('Guard', 1)).toMatchObject([{ reason: 'done' }]);
		}),
	);

	it.concurrent(
		'says where Recover is when there is no execution to retry',
		onSite(store, async (site) => {
			await seedClaims(site.direct, 'orders', 'interrupted', ['1']);
			const flow = await site.deploy(
				workflow({ Webhook: webhook(), Guard: byBodyId, Work: call('/work') }, [
					'Webhook > Guard > Work',
				]),
			);
			const { error } = await flow.run({ id: 1 });
			expect(error?.description).toMatch(/Guard node with the operation .*Recover.*Mark Done/);
			expect(error?.description).not.toContain('Retry');
		}),
	);

	it.concurrent(
		"is finished by a new Mark Done that is given only the key, for its workflow's Guard",
		onSite(store, async (site) => {
			await seedClaims(site.direct, 'orders', 'interrupted', ['1']);
			const Done = guard({ operation: 'markDone', key: '1' });
			const flow = await site.deploy(
				workflow({ Webhook: webhook(), Done, Guard: byBodyId }, ['Webhook > Done > Guard']),
			);
			expect((await flow.run({ id: 1 })).details('Guard', 1)).toMatchObject([{ reason: 'done' }]);
		}),
	);
});

const recovering = (chains: string[], parameters = {}, nodes: Record<string, Node> = {}) =>
	workflow(
		{
			Webhook: webhook(),
			Recover: guard({ operation: 'recover', scope: 'orders', interruptedFor: '0', ...parameters }),
			Work: call('/work'),
			...nodes,
		},
		['Webhook > Recover', ...chains],
	);

describe.each(STORES)('Recover on %s', (store) => {
	it.concurrent(
		'with no Complete finishes a key when its work succeeds, and only then',
		onSite(store, async (site) => {
			await seedClaims(site.direct, 'orders', 'interrupted', ['1']);
			expect((await (await site.deploy(recovering([]))).run({})).items('Recover')).toHaveLength(1);
			failFirst(site, '/work');
			const flow = await site.deploy(recovering(['Recover > Work']));
			const runs = [await flow.run({}), await flow.run({}), await flow.run({})];
			expect([runs.map(({ status }) => status), trail(site)]).toEqual([
				['error', 'success', 'success'],
				'work work',
			]);
			expect(runs[2].hints('Recover')).toContain('has no interrupted claim');
		}),
	);

	it.concurrent.each([
		['its success', 'Recover > Work'],
		['Complete', 'Recover > Work > Complete'],
	])('leaves a key whose item was too large to keep, and finishes the others by %s', (_by, chain) =>
		onSite(store, async (site) => {
			failFirst(site, '/work', 2);
			const guarded = await site.deploy(
				workflow({ Webhook: webhook(), Guard: byBodyId, Work: call('/work') }, [
					'Webhook > Guard > Work',
				]),
			);
			await guarded.run({ id: 1, text: 'x'.repeat(70_000) });
			await guarded.run({ id: 2 });
			const nodes = chain.endsWith('Complete') && { Complete: guard({ operation: 'complete' }) };
			const recover = async (options = {}) =>
				await (await site.deploy(recovering([chain], { options }, { ...nodes }))).run({});
			const keysOf = (run: Awaited<ReturnType<typeof recover>>) =>
				run.items('Recover').map(({ json }) => [json.idempotency.key, json.idempotency.inputKept]);

			const first = await recover();
			expect(first.error?.message).toContain('The key "1" was not recovered');
			expect(keysOf(first)).toEqual([['2', true]]);
			const second = await recover({ needsOnlyKey: true });
			expect([second.status, keysOf(second)]).toEqual(['success', [['1', false]]]);
			expect((await recover()).hints('Recover')).toContain('has no interrupted claim');
		})(),
	);

	it.concurrent.each([
		['can leave items out', { Before: branch('false') }],
		['continues on error', { Before: call('/before', { onError: 'continueRegularOutput' }) }],
	])('with no Complete is refused before a node that %s', (cause, nodes) =>
		onSite(store, async (site) => {
			const flow = await site.deploy(recovering(['Recover > Before > Work'], {}, nodes));
			expect((await flow.run({})).error?.message).toContain(`"Before" ${cause}`);
		})(),
	);

	it.concurrent(
		'takes the one key that it is given, or says why not',
		onSite(store, async (site) => {
			await seedClaims(site.direct, 'orders', 'interrupted', ['1', '2']);
			await seedClaims(site.direct, 'orders', 'running', ['3']);
			const parameters = {
				key: '={{ $json.body.id }}',
				interruptedFor: "={{ $json.body.age ?? '0' }}",
			};
			const flow = await site.deploy(recovering(['Recover > Work'], parameters));
			const whyNot = async (body: object) => (await flow.run(body)).hints('Recover');
			expect(await whyNot({ id: 2 })).toBe('');
			expect(await whyNot({ id: 2 })).toContain('has done it');
			expect(await whyNot({ id: 3 })).toContain('is working on it');
			expect(await whyNot({ id: 4 })).toContain('has no record of it');
			expect(await whyNot({ id: 1, age: '1 hour' })).toContain('too recently');
			expect((await flow.run({})).error?.message).toMatch(/empty|missing/);
			expect(idsOf(site.provider.calls)).toEqual(['2']);

			const patient = await site.deploy(recovering([], { interruptedFor: '1 hour' }));
			expect((await patient.run({})).hints('Recover')).toContain('1 claim(s) were interrupted');
		}),
	);
});
