import type { Browser, Page } from 'playwright-core';

import { digestOf } from '../../core/ids';
import { toScope } from '../../core/scope';
import { launchBrowser } from '../support/browser';
import { cluster, onSite } from '../support/jest/sites';
import { deployDashboard, LOGIN } from '../support/n8n/dashboard';
import type { Site } from '../support/n8n/site';
import { queueIn } from '../support/queues';
import { seedClaims, seedJobs } from '../support/seeds';
import { freePort, PASSWORD, STORES, type StoreName } from '../support/servers';
import { sized } from '../support/sized';
import { names } from '../support/stores';

const MARKUP = '<img src=x onerror="document.title=1"> & "q"';
const basic = (user: string, password: string) => ({
	authorization: `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`,
});
const headers = basic(LOGIN.user, LOGIN.password);
const stateOf = async ({ direct }: Site, key: string) =>
	(await direct.claims.inspect(toScope('orders', 'claims').id, [digestOf(key)])).records.get(
		digestOf(key),
	)?.state;

let browser: Browser;
beforeAll(async () => void (browser = await launchBrowser()), 600_000);
afterAll(() => browser.close());

/** Runs a test in a logged-in tab, and checks that the page asked for nothing else and broke no policy. */
const inTab = (store: StoreName, test: (site: Site, page: Page, url: string) => Promise<void>) =>
	onSite(store, async (site) => {
		const url = await deployDashboard(site);
		const page = await browser.newPage({
			httpCredentials: { username: LOGIN.user, password: LOGIN.password },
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
		await test(site, page, url).finally(() => page.close());
		expect(strays).toEqual([]);
	});

const heading = (page: Page) => page.locator('h1').innerText();
const follow = async (page: Page, role: 'link' | 'button', name: string) => {
	await Promise.all([
		page.waitForEvent('load'),
		page.getByRole(role, { name, exact: true }).first().click(),
	]);
};
const search = async (page: Page, text: string) => {
	await page.getByRole('searchbox').fill(text);
	await follow(page, 'button', 'Search');
};

describe.each(sized(STORES.slice(0, 1), [...STORES]))('the dashboard on %s', (store) => {
	it(
		'shows what needs attention, as text, and resolves claims',
		inTab(store, async (site, page, url) => {
			await page.goto(url);
			expect(await heading(page)).toBe('Nothing needs attention');
			expect(await page.evaluate('window.origin')).toBe('null');

			await seedClaims(site.direct, 'orders', 'interrupted', [MARKUP, 'evt_2']);
			await seedClaims(site.direct, 'orders', 'running', ['lapsed'], { leaseMs: 1 });
			await page.reload();
			expect(await heading(page)).toBe('3 need attention');
			await follow(page, 'link', MARKUP);
			expect(JSON.parse(await page.locator('pre').innerText())).toEqual({ id: MARKUP });
			expect(await page.locator('img').count()).toBe(0);
			expect(await page.getByRole('link', { name: '1', exact: true }).getAttribute('href')).toBe(
				`${cluster.api.url}/workflow/w/executions/1`,
			);
			await follow(page, 'button', 'Mark done');
			expect(await page.getByRole('status').innerText()).toBe('The key is marked done.');
			await follow(page, 'link', 'evt_2');
			await follow(page, 'button', 'Release');
			expect([await stateOf(site, MARKUP), await stateOf(site, 'evt_2')]).toEqual([
				'done',
				undefined,
			]);

			await search(page, ` ${MARKUP} `);
			await follow(page, 'link', MARKUP);
			await follow(page, 'button', 'Forget');
			await search(page, MARKUP);
			expect(await heading(page)).toContain('Nothing found');
		}),
	);

	it(
		'redrives and deletes jobs, and pauses and resumes a queue',
		inTab(store, async (site, page, url) => {
			await seedJobs(site.direct, 'mail', ['a', 'b'], MARKUP);
			await page.goto(url);
			await follow(page, 'link', 'a');
			expect(await page.locator('dl').innerText()).toContain(MARKUP);
			await follow(page, 'button', 'Redrive');
			await follow(page, 'link', 'b');
			await follow(page, 'button', 'Delete');
			await follow(page, 'button', 'Pause');
			expect(await site.counts('mail')).toMatchObject({ waiting: 1, dead: 0, paused: true });
			await follow(page, 'button', 'Resume');
			expect(await site.counts('mail')).toMatchObject({ paused: false });

			await search(page, 'A');
			expect(await page.locator('tbody').innerText()).toContain('waiting');
			await follow(page, 'link', 'a');
			await (await queueIn(site.direct, toScope('mail', 'jobs').id).take()).kill();
			await follow(page, 'button', 'Delete');
			expect(await heading(page)).toContain('has changed since the page was loaded');
			await page.goto(url);
			await search(page, 'b');
			expect(await page.locator('tbody').innerText()).toContain(
				'Job 2 was done, replaced or removed',
			);
		}),
	);

	it(
		"F20, F28: cancels a suspended job, and finds a group's dead jobs",
		inTab(store, async (site, page, url) => {
			await seedJobs(site.direct, 'mail', ['approval']);
			const queue = queueIn(site.direct, toScope('mail', 'jobs').id);
			await (await queue.take()).extend({ suspended: true });
			for (const key of ['first', 'second']) {
				await queue.enqueue([{ payload: '{"json":{}}', group: 'ann', labels: { key } }]);
				await (await queue.take()).kill();
			}
			await page.goto(url);
			expect(await page.locator('[data-label=Suspended]').innerText()).toBe('1');
			await search(page, 'ann');
			expect(await page.locator('tbody th').allInnerTexts()).toEqual(['second', 'first']);

			await page.goto(url);
			await follow(page, 'link', 'mail');
			await follow(page, 'link', 'approval');
			await follow(page, 'button', 'Cancel');
			expect(await site.counts('mail')).toMatchObject({ suspended: 0, dead: 2 });
		}),
	);

	it(
		'pages through long lists, fits a phone, and does nothing to a claim that has changed',
		inTab(store, async (site, page, url) => {
			await seedClaims(site.direct, 'orders', 'interrupted', names(60, 'k'.repeat(200)));
			await seedJobs(site.direct, 'mail', names(51), 'no');
			await page.setViewportSize({ width: 360, height: 700 });
			for (const [name, rest] of [
				['mail', 1],
				['orders', 10],
			] as const) {
				await page.goto(url);
				expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
				await follow(page, 'link', name);
				await follow(page, 'link', 'Next page');
				expect(await page.locator('tbody tr').count()).toBe(rest);
			}
			await follow(page, 'link', `${'k'.repeat(120)}…`);
			const key = await page.locator('dd').first().innerText();
			await seedClaims(site.direct, 'orders', 'running', [key], { takeOver: ['failed'] });
			await follow(page, 'button', 'Release');
			expect(await heading(page)).toContain('has changed since the page was loaded');
			expect(await stateOf(site, key)).toBe('running');
		}),
	);

	it(
		'needs its login, and acts only on a POST from its own page',
		onSite(store, async (site) => {
			await seedJobs(site.direct, 'mail', ['private'], 'no');
			const url = await deployDashboard(site);
			for (const wrong of [{}, basic(LOGIN.user, 'wrong'), basic('other', LOGIN.password)]) {
				const answer = await fetch(url, { headers: wrong });
				expect([answer.status, await answer.text()]).toEqual([
					401,
					expect.not.stringContaining('private'),
				]);
			}
			const [, formToken] = /name="formToken" value="(.*?)"/.exec(
				await (await fetch(url, { headers })).text(),
			)!;
			const pause = { action: 'pause', queue: toScope('mail', 'jobs').id };
			const post = async (fields: object, sent: object = headers) =>
				(
					await fetch(url, {
						method: 'POST',
						headers: { ...sent },
						body: new URLSearchParams({ ...pause, ...fields }),
						redirect: 'manual',
					})
				).status;
			await fetch(`${url}?${new URLSearchParams({ ...pause, formToken }).toString()}`, { headers });
			expect([
				await post({}),
				await post({ formToken: `9${formToken}` }),
				await post({ formToken }, {}),
			]).toEqual([403, 403, 401]);
			expect(await site.counts('mail')).toMatchObject({ paused: false });
			expect(await post({ formToken }, basic(' OPS ', LOGIN.password))).toBe(303);
			expect(await site.counts('mail')).toMatchObject({ paused: true });
			expect((await fetch(`${url}?queue=${pause.queue}&job=x`, { headers })).status).toBe(404);

			const open = await fetch(await deployDashboard(site, { user: 'ops', password: '' }), {
				headers: basic('ops', ''),
			});
			expect([open.status, await open.text()]).toEqual([
				503,
				expect.stringContaining('is too short'),
			]);
		}),
	);

	it('says so when the store is down', async () => {
		const test = async (site: Site) => {
			const answer = await fetch(await deployDashboard(site), { headers });
			const text = await answer.text();
			expect([answer.status, text]).toEqual([
				503,
				expect.stringContaining('refused the connection'),
			]);
			expect(text).not.toContain(PASSWORD);
		};
		await onSite(store, test, { port: await freePort() })();
	});
});
