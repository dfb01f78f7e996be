// How people hear of a held destination, and what they see.

import { toScope } from '../../core/scope';
import { useTabs } from '../support/dashboardTab';
import { testOn } from '../support/jest/sites';
import { basic } from '../support/n8n/dashboard';
import { askQueue, QUEUE, resuming, rows } from '../support/n8n/pipeline';
import type { Site } from '../support/n8n/site';
import { alertTrigger, call, withParameters, workflow } from '../support/n8n/workflow';
import { seedQueue } from '../support/seeds';
import { STORES } from '../support/servers';
import { until } from '../support/until';

const inTab = useTabs();

/** Has two jobs wait, and returns their workflow and the address that they wait for. */
async function hold(site: Site) {
	const { host } = new URL(site.provider.url);
	const login = { name: 'X-Key', value: 'secret-in-the-header' };
	const httpHeaderAuth = await site.cluster.api.addCredential('httpHeaderAuth', login, 'Shop <b>');
	const Work = withParameters(call('/Work', { credentials: { httpHeaderAuth } }), {
		url: `http://${host}/secret-path?key=secret-in-the-query`,
		authentication: 'genericCredentialType',
		genericAuthType: 'httpHeaderAuth',
	});
	const flow = await site.deploy(resuming(['Jobs > Work'], { Work }));
	await flow.send(rows(1, 2));
	await until('the jobs to wait', async () => (await site.counts(QUEUE)).delayed === 2);
	return { host, flow };
}

describe.each(STORES)('a held destination, on %s,', (store) => {
	testOn(store)('raises one alert, and one when it works again, for its queues', async (site) => {
		let status = 401;
		site.provider.answer = ({ path }) => (path.startsWith('/secret') ? { status } : {});
		const { host } = await hold(site);
		await seedQueue(site.direct, 'other');
		for (const queue of ['other', QUEUE]) {
			const Alerts = alertTrigger({ alertOn: 'jobs', queue, options: { pollInterval: '100 ms' } });
			await site.deploy(workflow({ Alerts, Tell: call(`/${queue}`) }, ['Alerts > Tell']));
		}
		await site.provider.waitFor(`/${QUEUE}`);
		status = 200;
		await site.provider.waitFor(`/${QUEUE}`, 2);
		expect(await site.drained(QUEUE)).toBe(0);

		const alerts = site.provider.at(`/${QUEUE}`).map(({ body }) => body.idempotency);
		const about = { destination: host, credential: 'Shop <b>', reason: 'credential' };
		expect(alerts).toMatchObject([
			{ ...about, status: 'destination_held', summary: expect.stringContaining('answered 401') },
			{ ...about, status: 'destination_free', summary: expect.stringContaining('work again') },
		]);
		// One of the two may be trying just then.
		expect([1, 2]).toContain(alerts[0].count);
		expect(JSON.stringify(alerts)).not.toContain('secret');
		expect(site.provider.at('/other')).toEqual([]);
	});

	testOn(store)('is said to be over although no job calls it again', async (site) => {
		site.provider.answer = ({ path }) => (path.startsWith('/secret') ? { status: 401 } : {});
		const { flow } = await hold(site);
		const Alerts = alertTrigger({ options: { pollInterval: '100 ms' } });
		await site.deploy(workflow({ Alerts, Tell: call('/alerts') }, ['Alerts > Tell']));
		await site.provider.waitFor('/alerts');
		await site.direct.jobs.cancel(toScope(QUEUE, 'jobs').id, [1, 2]);
		await site.drained(QUEUE);

		// As the trigger finds it a quarter of an hour later.
		await flow.deactivate();
		const { destinations } = site.direct;
		await destinations.read();
		await destinations.change(
			destinations.states[0].id,
			(state) => state && { ...state, changedAt: 0, hold: { ...state.hold!, until: 0 } },
		);
		await flow.activate();
		await flow.failure('are no longer held');
		const [, over] = await site.provider.waitFor('/alerts', 2);
		expect(over.body.idempotency).toMatchObject({
			status: 'destination_free',
			summary: expect.stringContaining('The next call will show whether it works'),
		});
	});

	it(
		'is shown in the overview, the metrics and its jobs, until "Try now" ends its pause',
		inTab(store, async (site, tab) => {
			site.provider.answer = () => ({ status: 429, headers: { 'retry-after': '600' } });
			const { host } = await hold(site);
			const name = `${host} with the credential "Shop <b>"`;
			const [{ idempotency: job }] = await askQueue(site, 'getJob', { jobId: 1 });
			expect(job).toMatchObject({ waitsFor: name, waitEndsBy: expect.any(String) });
			expect(job).not.toHaveProperty('dueAt');

			const metrics = await (await fetch(`${tab.url}/metrics`, { headers: basic() })).text();
			expect(metrics.split('\n')).toEqual(
				expect.arrayContaining([
					'idempotency_held_destinations{cause="asked"} 1',
					'idempotency_held_destinations{cause="outage"} 0',
					'idempotency_jobs_waiting_for_destination{queue="work",label="work"} 2',
				]),
			);

			await tab.home();
			expect(await tab.heading()).toBe('1 needs attention');
			expect(await tab.texts('.destinations tbody tr')).toEqual([
				expect.stringMatching(
					`^${host} Credential: Shop <b> It has asked for a pause: the last call was answered 429 .* 2 In 10 minutes Try now$`,
				),
			]);
			expect(await tab.page.content()).not.toContain('secret');
			await tab.search('1');
			expect((await tab.rows())[0]).toContain(`It waits for ${name}`);
			await tab.click('1');
			expect(await tab.text('dl')).toContain(name);
			expect(await tab.text('.timeline')).toContain('It waits until then at the longest.');

			site.provider.answer = () => ({});
			await tab.home();
			await tab.click('Try now');
			expect(await tab.notice()).toContain(name);
			expect(await site.drained(QUEUE)).toBe(0);
			await tab.home();
			expect(await tab.heading()).toBe('Nothing needs attention');
		}),
	);
});
