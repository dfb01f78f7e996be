// What keeps a job from resuming, and what it then says.

import { toScope } from '../../core/scope';
import { behindProxy, cluster, onSite, testOn } from '../support/jest/sites';
import {
	askQueue,
	deadJobs,
	failFirst,
	QUEUE,
	resuming,
	rows,
	trail,
} from '../support/n8n/pipeline';
import type { Site } from '../support/n8n/site';
import { branch, call, queueStep, type Workflow } from '../support/n8n/workflow';
import { STORES } from '../support/servers';
import { until } from '../support/until';

const queueId = toScope(QUEUE, 'jobs').id;
const lastExecution = (site: Site) =>
	cluster.api.outcome(site.provider.calls.at(-1)!.headers.execution as string);
const nodeIn = ({ nodes }: Workflow, name: string) => nodes.find((node) => node.name === name)!;
const leadTo = (node: string) => ({ main: [[{ node, type: 'main', index: 0 }]] });

async function deadAtC(site: Site) {
	failFirst(site, '/C');
	const flow = await site.deploy(resuming(['Jobs > A > B > C'], {}, { attempts: 1 }));
	await flow.send(rows(1));
	expect(await deadJobs(site)).toMatchObject([{ reason: 'failed', resumesAt: 'C' }]);
	return flow;
}

describe.each(STORES)('a job with a checkpoint on %s', (store) => {
	const test = testOn(store);

	test('resumes at a repaired node, after renaming, and with a new node behind it', async (site) => {
		const flow = await deadAtC(site);
		await flow.edit((source) => {
			const edited: Workflow = JSON.parse(JSON.stringify(source).replaceAll('"A"', '"Charge"'));
			const C = nodeIn(edited, 'C');
			edited.nodes.push({ ...structuredClone(C), id: 'new', name: 'Later' });
			edited.connections.C = leadTo('Later');
			C.parameters.url += '2';
			C.parameters.jsonBody = "={{ JSON.stringify([$('Charge').item.json, $('Jobs').item.json]) }}";
			return edited;
		});
		await askQueue(site, 'redriveDead', { jobId: 1 });
		expect(await site.drained(QUEUE)).toBe(0);
		expect(trail(site)).toBe('A B C C2 C');
		expect(site.provider.at('/C2')[0].body).toEqual([{ ok: true }, { id: 1 }]);
	});

	test('is dead when a node that made a call is deleted, until it is started over', async (site) => {
		await (
			await deadAtC(site)
		).edit((source) => {
			source.nodes = source.nodes.filter(({ name }) => name !== 'B');
			delete source.connections.B;
			source.connections.A = leadTo('C');
		});
		await askQueue(site, 'redriveDead', { jobId: 1 });
		expect(await deadJobs(site)).toMatchObject([
			{ reason: 'workflow_changed', message: expect.stringContaining('"B" is no longer in it') },
		]);
		expect(trail(site)).toBe('A B C');
		await askQueue(site, 'redriveDead', { jobId: 1, startOver: true });
		expect(await site.drained(QUEUE)).toBe(0);
		expect(trail(site)).toBe('A B C A C');
	});

	test('stops before its next node once it is cancelled', async (site) => {
		const finish = site.provider.hold(({ path }) => path === '/A');
		const A = call('/A', { onError: 'continueRegularOutput' });
		await (await site.deploy(resuming(['Jobs > A > B'], { A }))).send(rows(1));
		await site.provider.waitFor('/A');
		await askQueue(site, 'cancelJob', { jobId: 1 });
		finish();
		expect((await lastExecution(site)).error?.message).toContain('no longer holds job 1');
		expect(await site.drained(QUEUE)).toBe(0);
		expect(trail(site)).toBe('A');
	});

	test('is dead at once when it ends without Complete, since no node is left to try', async (site) => {
		const nodes = { If: branch('false'), Done: queueStep({ operation: 'complete' }) };
		await (await site.deploy(resuming(['Jobs > A > If > Done'], nodes))).send(rows(1));
		expect(await deadJobs(site)).toMatchObject([{ attempt: 1, reason: 'not_completed' }]);
		await askQueue(site, 'redriveDead', { jobId: 1 });
		expect(await deadJobs(site)).toMatchObject([{ reason: 'not_completed' }]);
		expect(trail(site)).toBe('A');
	});

	test('is dead when another trigger takes it', async (site) => {
		await (
			await deadAtC(site)
		).edit((source) => {
			source.nodes.push({ ...nodeIn(source, 'Jobs'), id: 'new', name: 'Other' });
			source.connections.Other = leadTo('A');
			nodeIn(source, 'Jobs').disabled = true;
		});
		await askQueue(site, 'redriveDead', { jobId: 1 });
		expect(await deadJobs(site)).toMatchObject([{ reason: 'workflow_changed' }]);
		expect(trail(site)).toBe('A B C');
	});

	test('says so when it runs from the top because its trigger no longer resumes', async (site) => {
		const flow = await deadAtC(site);
		await flow.edit((source) => void (nodeIn(source, 'Jobs').parameters.onRetry = 'restart'));
		await askQueue(site, 'redriveDead', { jobId: 1 });
		expect(await site.drained(QUEUE)).toBe(0);
		expect((await lastExecution(site)).hints('Jobs')).toContain('runs from the top');
		expect(await site.direct.jobs.readCheckpoint(queueId, 1)).toEqual([]);
	});
});

it(
	'a trigger that resumes cannot be published with a Batch Size above 1',
	onSite('redis', async (site) => {
		await expect(site.deploy(resuming(['Jobs > A'], {}, { batchSize: 5 }))).rejects.toThrow(
			'Start Over (for a Batch Size above 1)',
		);
	}),
);

// Both stores side by side, since most of the time is spent waiting.
describe('a job with a checkpoint, in an outage,', () => {
	it.concurrent.each(STORES)('waits between two nodes for a store that is down, on %s', (store) =>
		behindProxy(store, async (site, proxy) => {
			let backAt = Infinity;
			site.provider.answer = ({ path }) => void (path === '/A' && (proxy.isDown = true));
			await (await site.deploy(resuming(['Jobs > A > B > C']))).send(rows(1));
			const [{ startedAt }] = await site.provider.waitFor('/A');
			await until('ten seconds of outage', () => (backAt = Date.now()) > startedAt + 10_000);
			proxy.isDown = false;
			expect(await site.drained(QUEUE)).toBe(0);
			expect(trail(site)).toBe('A B C');
			expect(site.provider.at('/B')[0].startedAt).toBeGreaterThanOrEqual(backAt);
		})(),
	);

	it.concurrent.each(STORES)(
		'stops when the store stays down for its whole lease, and asks about the call that it could not record, on %s',
		(store) =>
			behindProxy(store, async (site, proxy) => {
				site.provider.answer = () => void (proxy.isDown = site.provider.calls.length === 2);
				await (
					await site.deploy(resuming(['Jobs > A > B > C'], {}, { lease: '3 s' }))
				).send(rows(1));
				await site.provider.waitFor('/B');
				const { error } = await lastExecution(site);
				expect(error?.message).toContain('checkpoint could not be written');
				proxy.isDown = false;
				expect(await deadJobs(site)).toMatchObject([{ callsInDoubt: [{ node: 'B' }] }]);
				expect(trail(site)).toBe('A B');
			})(),
	);
});
