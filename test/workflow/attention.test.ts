// What the alert trigger says and the overview shows when work has stopped.

import { toScope } from '../../core/scope';
import { useTabs, type Tab } from '../support/dashboardTab';
import { testOn } from '../support/jest/sites';
import { intake } from '../support/n8n/intake';
import { askQueue, pipeline, QUEUE, resuming, rows, startingOver } from '../support/n8n/pipeline';
import type { Site } from '../support/n8n/site';
import {
	alertTrigger,
	call,
	guard,
	queueStep,
	version1,
	wait,
	workflow,
} from '../support/n8n/workflow';
import { LONG_MS } from '../support/queues';
import { seedClaims, seedJobs, seedQueue } from '../support/seeds';
import { STORES } from '../support/servers';
import { sized } from '../support/sized';
import { names } from '../support/stores';
import { until } from '../support/until';

const inTab = useTabs();
const CLEAR = 'Nothing needs attention';

const Alerts = (options = {}) => alertTrigger({ options: { pollInterval: '100 ms', ...options } });
const watch = (site: Site, trigger = Alerts()) =>
	site.deploy(workflow({ Alerts: trigger, Tell: call('/alerts') }, ['Alerts > Tell']));
const alertsOf = (site: Site) => site.provider.at('/alerts').map(({ body }) => body.idempotency);
const alertWith = (site: Site, status: string) =>
	until(`an alert of the status ${status}`, () =>
		alertsOf(site).find((each) => each.status === status),
	);

/** All other alerts, once one about a later death shows that the trigger has looked again and sent what it found. */
async function allAlerts(site: Site) {
	const key = `last ${alertsOf(site).length}`;
	await seedJobs(site.direct, `z ${key}`, [key], 'no');
	await until('the last alert', () => alertsOf(site).some((each) => each.key === key));
	return alertsOf(site).filter((each) => !each.key?.startsWith('last '));
}

/** The heading, and the line below it. */
async function overview(tab: Tab) {
	await tab.home();
	return [await tab.heading(), await tab.text('h1 + *')];
}

describe.each(STORES)('on %s, alerts', (store) => {
	const test = testOn(store);

	test('are one for each cause, with the count, and none again after a restart', async (site) => {
		const [queue, count] = [await seedQueue(site.direct, 'mail'), sized(1200, 50_000)];
		await queue.add(['rare']);
		await queue.end('"Ship" failed with HTTP 400: No such street');
		await queue.add(names(count));
		await queue.end('"Mail" failed with HTTP 500: Down');
		await seedClaims(site.direct, 'orders', 'interrupted', names(300));
		const flow = await watch(site);
		await site.provider.waitFor('/alerts', 3);
		await flow.deactivate();
		await flow.activate();

		expect((await allAlerts(site)).sort((a, b) => a.count - b.count)).toMatchObject([
			{ status: 'dead', count: 1, key: 'rare', jobId: 1, reason: 'failed' },
			{ status: 'interrupted', count: 300, scope: 'orders', key: expect.any(String) },
			{
				...{ status: 'dead', count, queue: 'mail', jobId: count + 1 },
				cause: '"Mail" failed with HTTP 500',
				message: '"Mail" failed with HTTP 500: Down',
				summary: expect.stringMatching(
					/^[\d,]{5,} jobs of the queue "mail" have died of one cause/,
				),
			},
		]);
	});

	test('hold back more deaths of a cause until somebody has dealt with the last alert', async (site) => {
		await watch(site);
		await seedJobs(site.direct, 'mail', ['a', 'b'], 'no');
		await site.provider.waitFor('/alerts');
		for (const key of ['c', 'd', 'e']) await seedJobs(site.direct, 'mail', [key], 'no');
		expect(await allAlerts(site)).toMatchObject([{ count: 2, key: 'b' }]);

		// The job that the next alert would name goes too.
		await site.direct.jobs.discard(toScope('mail', 'jobs').id, [1, 2, 5], true);
		await until('the next alert', () => alertsOf(site).some(({ count }) => count === 3));
		expect(await allAlerts(site)).toMatchObject([{ count: 2 }, { count: 3, key: 'c' }]);
	});

	test('are one for each job if the workflow redrives the job of each', async (site) => {
		await seedJobs(site.direct, QUEUE, names(3), 'no');
		const Redrive = queueStep({
			operation: 'redriveDead',
			queue: QUEUE,
			jobId: '={{ $json.idempotency.jobId }}',
		});
		await site.deploy(workflow({ Alerts: Alerts(), Redrive }, ['Alerts > Redrive']));
		await until('all to be redriven', async () => (await site.counts(QUEUE)).dead === 0);
		expect(await site.counts(QUEUE)).toMatchObject({ waiting: 3 });
	});

	test("tell once of a key for which its Guard turns the job's retries away", async (site) => {
		site.provider.answer = ({ path }) => ({ status: path === '/work' ? 500 : 200 });
		const parts = {
			nodes: { Guard: guard({ key: '={{ $json.id }}' }) },
			chains: ['Jobs > Guard > Work'],
		};
		await watch(site);
		await (await site.deploy(startingOver(parts))).send(rows('a'));
		await alertWith(site, 'interrupted');
		expect(await allAlerts(site)).toMatchObject([{ status: 'interrupted', key: 'a' }]);
	});

	it(
		"say nothing of a Guard's key while its job is retried, nor does the overview, until the job is given up",
		inTab(store, async (site, tab) => {
			site.provider.answer = ({ path }) => ({ status: path === '/work' ? 500 : 200 });
			const Guard = guard({ key: '={{ $json.id }}', afterUnfinished: 'runAgainIfFailed' });
			const parts = { nodes: { Guard }, chains: ['Jobs > Guard > Work'] };
			const flow = await site.deploy(
				startingOver({ ...parts, trigger: { backoff: '10 minutes' } }),
			);
			await watch(site);
			await flow.send(rows('a'));
			for (const attempt of [1, 2]) {
				if (attempt > 1) await site.direct.jobs.promote(toScope(QUEUE, 'jobs').id, [1]);
				await site.provider.waitFor('/work', attempt);
				await until('the attempt to fail', async () => (await site.counts(QUEUE)).delayed === 1);
				if (attempt === 1) expect((await overview(tab))[0]).toBe(CLEAR);
				expect(await allAlerts(site)).toEqual([]);
			}
			expect(await tab.text('.counts')).toContain('1 being retried');

			await askQueue(site, 'cancelJob', { jobId: 1 });
			expect(await alertWith(site, 'interrupted')).toMatchObject({ key: 'a', attempt: 2 });
			await tab.home();
			expect((await tab.rows())[0]).toMatch(/^a interrupted/);
		}),
	);
});

describe.each(STORES)('on %s, an alert and the first line of the overview tell of', (store) => {
	const inOrder = (chain: string, nodes = {}) => {
		const source = resuming([chain], nodes, { backoff: '10 minutes' });
		const { parameters } = source.nodes.find(({ name }) => name === 'Enqueue')!;
		Object.assign(parameters, { group: "={{ 'customer-' + $json.id[0] }}" });
		return source;
	};
	const Approval = wait({ resume: 'webhook', options: {} });

	it(
		'a group behind a job that backs off, and then of that job alone',
		inTab(store, async (site, tab) => {
			site.provider.answer = ({ path }) => ({ status: path === '/Work' ? 500 : 200 });
			await (await site.deploy(inOrder('Jobs > Work'))).send(rows('a1', 'a2', 'a3'));
			await until('the attempt to fail', async () => (await site.counts(QUEUE)).delayed === 1);
			const stuck =
				/"work" is stuck: 2 job.* behind job 1, which has failed 1 time.*"Work" failed with HTTP 500/;
			expect(await overview(tab)).toEqual(['1 needs attention', expect.stringMatching(stuck)]);
			await tab.click('See job 1');
			expect(await tab.heading()).toContain('a1');

			// Version 1 of the node, as the oldest saved workflows have it.
			await watch(site, version1(Alerts({ backlogAge: '1 second' })));
			const alert = await alertWith(site, 'stuck_group');
			expect(alert).toMatchObject({
				summary: expect.stringMatching(stuck),
				count: 2,
				job: { jobId: 1, group: 'customer-a' },
			});
			expect(alert).not.toHaveProperty('jobId');

			await site.direct.jobs.cancel(toScope(QUEUE, 'jobs').id, [2, 3]);
			const { summary } = await alertWith(site, 'failing');
			expect(summary).toMatch(/^Job 1 of the queue "work" has been failing for/);
			expect((await overview(tab))[1]).toMatch(/^Job 1 of the queue "work" has been failing for/);
		}),
	);

	it(
		'a group behind a job that waits, and of that job once its workflow is deleted',
		inTab(store, async (site, tab) => {
			const flow = await site.deploy(inOrder('Jobs > Approval > Work', { Approval }));
			await flow.send(rows('a1'));
			await until('the Wait', async () =>
				(await flow.executions()).some(({ status }) => status === 'waiting'),
			);
			expect((await overview(tab))[0]).toBe(CLEAR);
			await flow.send(rows('a2'));
			expect((await overview(tab))[1]).toContain('behind job 1, which is suspended in a Wait');
			await watch(site, Alerts({ backlogAge: '1 second' }));
			expect(await alertWith(site, 'stuck_group')).toMatchObject({ reason: 'suspended' });

			await site.direct.jobs.cancel(toScope(QUEUE, 'jobs').id, [2]);
			await flow.deactivate();
			expect((await overview(tab))[1]).toContain(
				'has 1 suspended job(s), and no published trigger',
			);
			await flow.delete();
			expect(await alertWith(site, 'dead')).toMatchObject({ key: 'a1', reason: 'wait_expired' });
			expect(await overview(tab)).toEqual([
				'1 needs attention',
				expect.stringContaining('n8n no longer has it'),
			]);
		}),
	);

	it(
		'jobs that have no trigger, whether they are due or not, and jobs in a paused queue',
		inTab(store, async (site, tab) => {
			await site.pause(QUEUE);
			const flow = await site.deploy(pipeline());
			expect((await overview(tab))[0]).toBe(CLEAR);
			await seedJobs(site.direct, 'forgotten', names(1100));
			await (await seedQueue(site.direct, 'reminders')).add(['visit'], { delayMs: LONG_MS });
			await flow.send(rows('a'));
			const lines = [
				/^The queue "forgotten" has 1,100 waiting job.*no published trigger takes them/,
				/^The queue "reminders" has 1 delayed job.*no published trigger takes them/,
				/^The queue "work" has 1 waiting job.*it is paused/,
			].map((line) => expect.stringMatching(line));
			expect(await overview(tab)).toEqual(['3 need attention', lines[0]]);
			expect(await tab.texts('.finding')).toEqual(lines);

			await watch(site, Alerts({ backlogAge: '1 second' }));
			await site.provider.waitFor('/alerts', 3);
			expect(
				alertsOf(site)
					.map(({ summary }) => summary)
					.sort(),
			).toEqual(lines);
		}),
	);

	it(
		'a webhook that has gone quiet, once for each silence, as does a failed execution',
		inTab(store, async (site, tab) => {
			const flow = await site.deploy(intake({}, { expectEventsEvery: '1 second' }));
			await watch(site);
			const quiet = /^The webhook of "Test \/ Events" has had no event for/;
			const first = await alertWith(site, 'quiet');
			expect(first.summary).toMatch(quiet);
			expect(await overview(tab)).toEqual(['1 needs attention', expect.stringMatching(quiet)]);
			await flow.failure('has had no event for');

			let id = 0;
			await until('events to end the silence', async () => {
				await flow.send({ id: `evt_${++id}`, type: 'charge.succeeded' });
				return (await overview(tab))[0] === CLEAR;
			});
			const [, second] = await site.provider.waitFor('/alerts', 2);
			expect(second.body.idempotency).toMatchObject({ status: 'quiet' });
			expect(second.body.idempotency.since > first.since).toBe(true);
		}),
	);
});
