// Makes the pictures of the examples, a failed execution and the dashboard, on a real n8n.

import type { Page } from 'playwright-core';

import { launchBrowser } from '../test/support/browser';
import { Cluster } from '../test/support/n8n/cluster';
import { deployDashboard, LOGIN } from '../test/support/n8n/dashboard';
import { PACKAGE } from '../test/support/n8n/install';
import { upTo } from '../test/support/n8n/pipeline';
import { Site, type Deployed } from '../test/support/n8n/site';
import { example } from '../test/support/n8n/workflow';
import { failedWith } from '../test/support/reportScenarios';
import { runScript } from '../test/support/script';
import { seedClaims } from '../test/support/seeds';
import { imagePath, nodeNamed, shootRow, signIn } from './editor';

/** Orders of which some come twice, one is mailed at the second attempt, three end as dead jobs, and one stops for review. */
async function runOrders(site: Site): Promise<Deployed> {
	const Events = { options: { attempts: 2, backoff: '2 seconds' } };
	const flow = await site.deploy({ ...example('charge-ship-mail', { Events }), name: 'Orders' });
	let hasFailed = false;
	site.provider.answer = ({ path, body: { event } }) => {
		if (path === '/shipments' && event === 'evt_1004')
			return { status: 422, body: { message: 'No such address' } };
		if (path === '/shipments' && event === 'evt_1015') return { status: 504 };
		const fails = ['evt_1007', 'evt_1009'].includes(event) || (event === 'evt_1001' && !hasFailed);
		if (path !== '/mails' || !fails)
			return { body: { id: `${path.slice(1, -1)}_${event.slice(4)}` } };
		hasFailed ||= event === 'evt_1001';
		return { status: 429, body: { message: 'Too many mails' } };
	};
	for (const number of [...upTo(24), 1, 1, 5, 12])
		await flow.send({ id: `evt_${1000 + number}`, type: 'invoice.paid' });
	await site.drained(flow.queue);
	return flow;
}

/** As it is imported, without the addresses of the test's receiver. */
async function openExample(
	page: Page,
	{ cluster: { api } }: Site,
	name: string,
	credentials: unknown,
): Promise<void> {
	const imported = example(name);
	imported.nodes.find(({ type }) => type.startsWith(PACKAGE))!.credentials = credentials;
	await page.goto(`${api.url}/workflow/${await api.save(imported)}`);
}

async function shootQuestion(page: Page, { cluster }: Site, flow: Deployed): Promise<void> {
	const { id } = await failedWith(flow, 'waits for your answer');
	await page.goto(`${cluster.api.url}/workflow/${flow.id}/executions/${id}`);
	await nodeNamed(page, 'Ship').dblclick();
	await page.getByRole('link', { name: 'Answer here' }).first().waitFor();
	await page.screenshot({
		path: imagePath('answer'),
		clip: { x: 862, y: 66, width: 412, height: 372 },
	});
}

async function shootDashboard(page: Page, url: string): Promise<void> {
	const shoot = (name: string) => page.screenshot({ path: imagePath(name), fullPage: true });
	const follow = (name: string) =>
		Promise.all([page.waitForEvent('load'), page.getByRole('link', { name }).first().click()]);
	await page.setViewportSize({ width: 1100, height: 400 });
	await page.goto(url);
	await shoot('dashboard');
	await follow('Orders / Events');
	await shoot('queue');
	await page.goto(`${url}?find=1001`);
	await follow('evt_1001');
	await page.setViewportSize({ width: 1100, height: 640 });
	await page.screenshot({ path: imagePath('job') });
	await page.goto(`${url}?find=1015`);
	await follow('evt_1015');
	await page.setViewportSize({ width: 1100, height: 420 });
	await page.screenshot({ path: imagePath('review') });
}

void runScript(async () => {
	const cluster = await Cluster.start({ workers: 0 });
	const site = await Site.open(cluster, 'postgres');
	const flow = await runOrders(site);
	await seedClaims(site.direct, 'refunds', 'interrupted', ['refund-311']);
	const browser = await launchBrowser();
	const page = await browser.newPage({
		viewport: { width: 1300, height: 800 },
		httpCredentials: { username: LOGIN.user, password: LOGIN.password },
	});
	page.setDefaultTimeout(90_000);
	await signIn(page, cluster.api.url);
	await openExample(page, site, 'charge-ship-mail', flow.workflow.nodes[1].credentials);
	await shootRow(page, 'canvas', 'Events', 'Mail');
	await openExample(page, site, 'nightly-mailing', site.credentials);
	await shootRow(page, 'durable-run', 'Every Night', 'Mail Each');
	await shootQuestion(page, site, flow);
	await shootDashboard(page, await deployDashboard(site));
	await browser.close();
});
