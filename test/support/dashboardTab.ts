import type { Browser, Page } from 'playwright-core';

import { launchBrowser } from './browser';
import { onSite } from './jest/sites';
import { deployDashboard, LOGIN } from './n8n/dashboard';
import type { Site } from './n8n/site';
import type { StoreName } from './servers';

/** A logged-in tab, used as a person would. */
export class Tab {
	constructor(
		readonly page: Page,
		readonly url: string,
	) {}

	home = () => this.page.goto(this.url);
	heading = () => this.page.locator('h1').innerText();
	notice = () => this.page.getByRole('status').innerText();
	text = (selector = 'main') => this.page.locator(selector).first().innerText();
	/** Each on one line. One by one, since reading all at once needs a script in the page, which it forbids. */
	async texts(selector: string): Promise<string[]> {
		const found = await this.page.locator(selector).all();
		return await Promise.all(
			found.map(async (each) => (await each.innerText()).replace(/\s+/g, ' ').trim()),
		);
	}
	rows = () => this.texts('.records tbody tr');

	/** Follows links and presses buttons, one after another. */
	async click(...names: Array<string | RegExp>): Promise<void> {
		for (const name of names) {
			const [link, button] = (['link', 'button'] as const).map((role) =>
				this.page.getByRole(role, { name, exact: true }),
			);
			await Promise.all([this.page.waitForEvent('load'), link.or(button).first().click()]);
		}
	}

	async search(text: string): Promise<void> {
		await this.page.getByRole('searchbox').fill(text);
		await this.click('Search');
	}

	async unfold(summary: string): Promise<void> {
		const [closed] = await this.page
			.locator('details:not([open]) summary', { hasText: summary })
			.all();
		await closed?.click();
	}

	async filter(conditions: Record<string, string>): Promise<void> {
		await this.unfold('Filter');
		for (const [label, value] of Object.entries(conditions))
			await this.page.locator('form.filter:not([method])').getByLabel(label).fill(value);
		await this.click('Apply');
	}

	/** Gets as far as the confirmation. */
	async bulk(label: string, which = 'All in this list'): Promise<void> {
		await this.page.getByRole('combobox').selectOption({ label });
		await this.click(which);
	}
}

/** Gives a wrapper of tests in a tab, which checks that the page asked for nothing else and broke no policy. */
export function useTabs() {
	let browser: Browser;
	beforeAll(async () => void (browser = await launchBrowser()), 600_000);
	afterAll(() => browser.close());

	return (
		store: StoreName,
		test: (site: Site, tab: Tab) => Promise<void>,
		addressFor = (url: string) => url,
	) =>
		onSite(store, async (site) => {
			const url = addressFor(await deployDashboard(site));
			const page = await browser.newPage({
				httpCredentials: { username: LOGIN.user, password: LOGIN.password },
				ignoreHTTPSErrors: true,
			});
			const strays: string[] = [];
			page.on(
				'request',
				(request) => void (request.url().startsWith(url) || strays.push(request.url())),
			);
			page.on(
				'console',
				(message) =>
					void (/Security Policy|sandbox/.test(message.text()) && strays.push(message.text())),
			);
			await test(site, new Tab(page, url)).finally(() => page.close());
			expect(strays).toEqual([]);
		});
}
