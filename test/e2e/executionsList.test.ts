// What n8n itself makes of our reports: its Error Workflow, its Retry button, its forms and its list.

import { nodeNamed, signIn } from '../../scripts/editor';
import { launchBrowser } from '../support/browser';
import { cluster, onSite } from '../support/jest/sites';
import { hidesEmptyWakeUps, inReview, shop, tellsOfEachAttempt } from '../support/reportScenarios';

it.concurrent(
	'a failed attempt says which it is, runs again on Retry or on publishing, and tells once',
	onSite('postgres', tellsOfEachAttempt),
);

it.concurrent('wake-ups that take no job are not listed', onSite('redis', hidesEmptyWakeUps));

it.concurrent(
	'a review is answered in a browser, from the link in its execution',
	onSite('redis', async (site) => {
		const flow = await shop(site);
		const asked = await inReview(site, flow, 'evt_{{ 6 * 7 }}<b>');
		const browser = await launchBrowser();
		try {
			const page = await browser.newPage();
			page.setDefaultTimeout(90_000);
			await signIn(page, cluster.api.url);
			await page.goto(`${cluster.api.url}/workflow/${flow.id}/executions/${asked.id}`);
			await page.getByText('job 1 waits for your answer').first().waitFor();
			await nodeNamed(page, 'Charge').dblclick();
			const [form] = await Promise.all([
				page.waitForEvent('popup'),
				page.getByRole('link', { name: 'Answer here' }).first().click(),
			]);
			await form.getByText('Job 1 (event "evt_{{ 6 * 7 }}<b>") needs your answer').waitFor();
			await form.locator('select').selectOption('It happened');
			await form.getByRole('button', { name: 'Submit' }).click();
			await form.getByText('Job 1 goes on.').waitFor();
		} finally {
			await browser.close();
		}
		await site.provider.waitFor('/mail');
		expect(site.provider.at('/charge')).toHaveLength(1);
	}),
);
