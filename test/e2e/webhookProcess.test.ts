// A second process that answers webhooks, behind an HTTPS proxy with a public address of its own.

import { useTabs } from '../support/dashboardTab';
import { startHttpsProxy } from '../support/httpsProxy';
import { cluster, onSite } from '../support/jest/sites';
import { basic, deployDashboard } from '../support/n8n/dashboard';
import { deliver, intake, itemsRun, request, statusesOf } from '../support/n8n/intake';
import { upTo } from '../support/n8n/pipeline';
import { seedQueue } from '../support/seeds';
import { signed } from '../support/senders';
import { sized } from '../support/sized';

let proxy: Awaited<ReturnType<typeof startHttpsProxy>>;
let second: Awaited<ReturnType<typeof cluster.startWebhookProcess>>;
beforeAll(async () => {
	proxy = await startHttpsProxy();
	second = await cluster.startWebhookProcess(proxy.url);
	proxy.target = second.url;
});
afterAll(async () => {
	proxy.close();
	await second.process.stop('SIGKILL');
});

const inTab = useTabs();

describe('a webhook process', () => {
	it(
		"serves the dashboard's login, buttons and links at the public address",
		inTab(
			'postgres',
			async (site, tab) => {
				expect(await site.direct.dashboardAddress.read()).toBe(
					tab.url.replace(proxy.url, cluster.api.url),
				);
				const queue = await seedQueue(site.direct, 'mail');
				await queue.add(['a']);
				await queue.end('no');
				await tab.home();
				expect(await tab.page.evaluate('window.origin')).toBe('null');
				expect(await site.direct.dashboardAddress.read()).toBe(tab.url);
				await tab.click('a');
				expect(await tab.page.getByRole('link', { name: 'Execution 1' }).getAttribute('href')).toBe(
					`${proxy.url}/workflow/w/executions/1`,
				);
				await tab.click('Redrive', 'Redrive');
				expect(await tab.notice()).toContain('was redriven');
				await tab.page.getByRole('checkbox').check();
				await tab.bulk('Cancel', 'Selected jobs');
				await tab.click('Cancel');
				expect(await site.counts('mail')).toMatchObject({ waiting: 0, dead: 0 });
			},
			(url) => url.replace(cluster.api.url, proxy.url),
		),
	);

	it(
		'gives the same metrics as the main process',
		onSite('redis', async (site) => {
			const queue = await seedQueue(site.direct, 'mail');
			await queue.add(['a', 'a']);
			await queue.end();
			const url = `${await deployDashboard(site)}/metrics`;
			const scrape = async (base: string) =>
				(await fetch(url.replace(cluster.api.url, base), { headers: basic() })).text();
			expect(await scrape(second.url)).toContain(
				'idempotency_done_total{queue="mail",label="mail"} 1',
			);
			expect(await scrape(second.url)).toBe(await scrape(cluster.api.url));
		}),
	);

	it(
		'verifies a signature that covers the public address',
		onSite('redis', async (site) => {
			const flow = await site.deploy({ ...intake({ sender: 'hubspot' }), connections: {} });
			const [body, at] = [
				'[{"eventId":1}]',
				(base: string) => flow.url().replace(cluster.api.url, base),
			];
			const answers = [proxy.url, second.url].map((base) =>
				request(at(second.url), body, signed('hubspot', { url: at(base), body })),
			);
			expect(statusesOf(await Promise.all(answers))).toEqual([200, 401]);
		}),
	);

	it(
		'accepts events while every worker is down, and each runs once when one returns',
		onSite('postgres', async (site) => {
			const flow = await site.deploy(intake());
			await cluster.killWorkers();
			const there = { url: flow.url().replace(cluster.api.url, second.url) };
			const ids = upTo(sized(20, 100)).map((id) => `evt_${id}`);
			const answers = await Promise.all(
				ids.flatMap((id) => [there, {}].map((to) => deliver(flow, JSON.stringify({ id }), {}, to))),
			);
			expect(statusesOf(answers)).toEqual([200]);
			expect(await site.counts(flow.queue)).toMatchObject({ waiting: ids.length });

			await cluster.ensureWorker();
			expect((await itemsRun(site, flow)).map(({ body }) => body.id).sort()).toEqual(ids.sort());
		}),
	);
});
