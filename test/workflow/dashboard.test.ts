import { Pool } from 'pg';

import { digestOf } from '../../core/ids';
import { toScope } from '../../core/scope';
import { useTabs } from '../support/dashboardTab';
import { cluster } from '../support/jest/sites';
import { failFirst, idsOf, QUEUE, resuming, rows } from '../support/n8n/pipeline';
import type { Site } from '../support/n8n/site';
import { splitOut } from '../support/n8n/workflow';
import { LONG_MS } from '../support/queues';
import { seedClaims, seedJobs, seedQueue } from '../support/seeds';
import { STORES } from '../support/servers';
import { sized } from '../support/sized';
import { names } from '../support/stores';

const MARKUP = '<script>document.title=1</script> & "q"';

const stateOf = async ({ direct }: Site, key: string) =>
	(await direct.claims.inspect(toScope('orders', 'claims').id, [digestOf(key)])).records.get(
		digestOf(key),
	)?.state;

const inTab = useTabs();

// The pages reach a store only through operations that the contract suites run on both.
describe.each(sized(STORES.slice(0, 1), [...STORES]))('the dashboard on %s', (store) => {
	it(
		'asks whether a call has happened, for one call and for a whole cause',
		inTab(store, async (site, tab) => {
			site.provider.answer = ({ path, body }) =>
				path === '/Book' && site.provider.at(path).length <= 4 ? { status: 504 } : { body };
			const flow = await site.deploy(resuming(['Jobs > Rows > Book > Mail'], { Rows: splitOut() }));
			await flow.send([
				{ id: 'two lines', body: rows(1, 2) },
				{ id: 'b', body: rows(3) },
				{ id: 'c', body: rows(4) },
			]);
			expect(await site.drained(QUEUE)).toBe(3);
			await tab.home();
			await tab.click('two lines');
			expect(await tab.text()).toMatch(/item 1 of "Book"\s+POST 127.0.0.1:\d+ was answered 504/);
			expect(await tab.texts('.actions button')).not.toContain('Redrive');
			await tab.click('It happened');
			await tab.page.getByRole('textbox').fill('{ "id": "booked" }');
			await tab.click('It happened');
			expect(await tab.text('.causes')).toMatch(/^(?!.*item 1).*item 2 of "Book"/s);
			await tab.click('It did not', 'It did not');
			expect(await site.drained(QUEUE)).toBe(2);
			expect(idsOf(site.provider.at('/Mail')).sort()).toEqual([2, 'booked']);

			await tab.click(QUEUE);
			expect(await tab.text('.causes')).toMatch(/"Book" may have happened\s+2/);
			await tab.click('They happened', 'It happened');
			expect(await site.drained(QUEUE)).toBe(0);
			expect([site.provider.at('/Book').length, site.provider.at('/Mail').length]).toEqual([5, 4]);
		}),
	);

	it(
		'pauses and resumes a tenant',
		inTab(store, async (site, tab) => {
			await seedQueue(site.direct, QUEUE);
			await tab.home();
			await tab.click(QUEUE);
			await tab.unfold('Paused and held tenants');
			await tab.page.getByLabel('Tenant to pause').fill(MARKUP);
			await tab.click('Pause tenant', 'Pause tenant');
			expect(await site.counts(QUEUE)).toMatchObject({
				paused: false,
				heldTenants: [{ name: MARKUP }],
			});
			await tab.home();
			expect(await tab.text()).toContain('1 tenant(s) paused or held');
			await tab.click(QUEUE);
			expect(await tab.text('details')).toContain(MARKUP);
			await tab.click('Resume tenant');
			expect((await site.counts(QUEUE)).heldTenants).toBeUndefined();
		}),
	);

	it(
		'shows what needs attention, as text, and resolves claims',
		inTab(store, async (site, tab) => {
			await tab.home();
			expect(await tab.heading()).toBe('Nothing needs attention');

			await seedClaims(site.direct, 'orders', 'interrupted', [MARKUP, 'order-1001']);
			await seedClaims(site.direct, 'orders', 'running', ['lapsed'], { leaseMs: 1 });
			await tab.home();
			expect(await tab.heading()).toBe('3 need attention');
			await tab.click(MARKUP);
			expect(JSON.parse(await tab.text('pre'))).toEqual({ id: MARKUP });
			expect(await tab.page.locator('script').count()).toBe(0);
			await tab.click('Mark done');
			expect(await stateOf(site, MARKUP)).toBe('interrupted');
			await tab.click('Mark done');
			expect(await tab.notice()).toContain(
				`The key ${JSON.stringify(MARKUP)} in "orders" was marked done.`,
			);
			await tab.click('See the key');
			expect(await tab.text('dl')).toMatch(/Marked done by hand\n.*ago/);

			await tab.search('1001');
			await tab.click('order-1001', 'Release');
			expect([await tab.heading(), await stateOf(site, 'order-1001')]).toEqual([
				'Release the key "order-1001" in "orders"?',
				'interrupted',
			]);
			await tab.click('Release');
			expect([await stateOf(site, MARKUP), await stateOf(site, 'order-1001')]).toEqual([
				'done',
				undefined,
			]);

			await tab.search(` ${MARKUP} `);
			expect(await tab.rows()).toEqual([expect.stringContaining('done orders By hand')]);
			await tab.click(MARKUP, 'Forget', 'Forget', 'See the key');
			expect(await tab.heading()).toContain('Nothing found');
		}),
	);

	it(
		'tells what happened to an event, and replays it',
		inTab(store, async (site, tab) => {
			const flow = await site.deploy(resuming(['Jobs > Mail']));
			failFirst(site, '/Mail');
			await flow.send(rows('order-1001', 'order-1001', 'order-1001'));
			await site.drained(QUEUE);
			await tab.home();
			expect(await tab.texts('figcaption')).toEqual([
				'Done 1',
				'Duplicates 2',
				'Failed attempts 1',
			]);
			await tab.search('1001');
			await tab.click('order-1001');
			expect(await tab.text('dl')).toContain('Duplicates skipped\n2');
			expect(await tab.text('.timeline')).toMatch(
				/Enqueued.*failed .*"Mail" failed with HTTP 500.*done An attempt/s,
			);
			const execution = site.provider.calls[0].headers.execution as string;
			expect(
				await tab.page.getByRole('link', { name: `Execution ${execution}` }).getAttribute('href'),
			).toBe(`${cluster.api.url}/workflow/${flow.id}/executions/${execution}`);

			const original = tab.page.url();
			await tab.click('Replay', 'Replay');
			await site.drained(QUEUE);
			await tab.search('order-1001');
			expect((await tab.rows()).join()).toMatch(/A replay of job 1.*Replayed as job 4/);
			await tab.page.goto(original);
			expect(await tab.text('.timeline')).toContain(
				'Last replayed as a job that is done now: Job 4',
			);
			await tab.click('Replay');
			expect(await tab.text()).toContain('It has been replayed before, last as job 4.');
			expect(site.provider.calls).toHaveLength(3);
		}),
	);

	it(
		'tells a job that was done from one that was deleted or is not kept',
		inTab(store, async (site, tab) => {
			const queue = await seedQueue(site.direct, 'mail');
			await queue.add(['sent']);
			await queue.enqueue([{ payload: '{"json":{}}', group: 'ann', labels: { key: 'ann' } }], {
				rule: 'replace',
			});
			await queue.end();
			await queue.add(['bounced']);
			await queue.end(MARKUP);
			await tab.home();
			await tab.click('bounced');
			expect(await tab.text('dl')).toContain(MARKUP);
			await tab.click('Delete', 'Delete');
			expect(await tab.notice()).toContain('The job 3 ("bounced") of "mail" was deleted.');

			const colours = new Map<string, string>();
			for (const [id, [key, state]] of Object.entries({
				sent: 'done',
				ann: 'done',
				bounced: 'deleted',
			}).entries()) {
				await tab.search(String(id + 1));
				expect(await tab.rows()).toEqual([
					expect.stringContaining(`${key} ${state} mail Its job ID is ${id + 1}`),
				]);
				await tab.search(key);
				expect(await tab.rows()).toEqual([expect.stringMatching(`^${key} ${state} .*seconds?$`)]);
				colours.set(
					state,
					await tab.page.evaluate('getComputedStyle(document.querySelector(".state")).color'),
				);
			}
			expect(colours.get('deleted')).not.toBe(colours.get('done'));

			await seedJobs(site.direct, 'plain', ['unkept'], 'no');
			await site.direct.jobs.discard(toScope('plain', 'jobs').id, [1], true);
			await tab.search('unkept');
			expect(await tab.rows()).toEqual([expect.stringContaining('whose outcome is not kept')]);
			await tab.click(/^Forget this event ID/, 'Forget event ID');
			await seedJobs(site.direct, 'plain', ['unkept']);
			expect(await site.counts('plain')).toMatchObject({ waiting: 1 });
		}),
	);

	it(
		'groups dead jobs by cause, and acts on many after showing their count',
		inTab(store, async (site, tab) => {
			const queue = await seedQueue(site.direct, 'mail');
			await queue.add(names(120, 'throttled'));
			await queue.end('"Mail" failed with HTTP 429: Slow down');
			await queue.add(names(30, 'crashed'));
			await queue.end('The worker died', 'crashed');
			await tab.home();
			await tab.click('mail');
			expect(await tab.text('.causes tbody')).toMatch(
				/"Mail" failed with HTTP 429\s+120.*died or froze\s+30/s,
			);
			await tab.click('Redrive these');
			expect(await tab.heading()).toBe('Redrive 120 jobs of "mail"?');
			await queue.add(['after the count'], { delayMs: LONG_MS });
			await tab.click('Redrive');
			expect(await tab.notice()).toBe('120 jobs of "mail" were redriven.');

			await tab.click('dead 30');
			for (const box of (await tab.page.getByRole('checkbox').all()).slice(0, 25))
				await box.check();
			await tab.bulk('Delete', 'Selected jobs');
			await tab.click('Delete', 'delayed 1');
			await tab.bulk('Run now');
			await tab.click('Run now');
			expect(await site.counts('mail')).toMatchObject({ waiting: 121, delayed: 0, dead: 5 });
		}),
	);

	it(
		'replays a time range, and erases a tenant',
		inTab(store, async (site, tab) => {
			const queue = await seedQueue(site.direct, 'mail');
			await queue.add(['a', 'b'], { tenant: 'Acme', group: 'ann' });
			await queue.add(['c'], { tenant: 'Other' });
			await queue.end();
			const day = (offset: number) =>
				new Date(Date.now() + offset * 86_400_000).toISOString().slice(0, 16);
			await tab.home();
			await tab.click('mail');
			await tab.filter({ Group: 'ann', From: day(-2), Until: day(-1) });
			expect(await tab.rows()).toEqual([]);
			await tab.filter({ Until: day(1) });
			await tab.bulk('Replay');
			expect(await tab.text()).toMatch(/Replay 2 jobs.*all done jobs of the group "ann" from/s);
			await tab.click('Replay', 'Clear', 'all');
			await tab.filter({ Tenant: 'acme' });
			await tab.bulk('Erase');
			expect(await tab.heading()).toBe('Erase 4 jobs of "mail"?');
			await tab.page.getByLabel('Also forget').check();
			await tab.click('Erase', 'Clear');
			expect(await tab.rows()).toEqual([expect.stringMatching(/^c done/)]);
			expect(await queue.add(['a', 'c'])).toMatchObject([
				{ outcome: 'added' },
				{ outcome: 'seen' },
			]);
		}),
	);

	it(
		'opens a queue on its jobs, pauses it, cancels a suspended job, and does nothing to one that has changed',
		inTab(store, async (site, tab) => {
			const queue = await seedQueue(site.direct, 'mail');
			await queue.add(['approval']);
			await (await queue.take()).extend({ suspended: true });
			await queue.add(['first', 'second'], { group: 'ann' });
			await tab.home();
			await tab.click('mail', 'Pause');
			const whilePaused = tab.page.url();
			expect([await tab.heading(), (await tab.rows()).length]).toEqual(['mail paused', 2]);
			await tab.click('Resume');
			await tab.page.goto(whilePaused);
			expect(await tab.heading()).toBe('mail');

			await tab.click('suspended 1', 'approval', 'Cancel', 'Cancel', 'first', 'Cancel');
			await queue.end('no');
			await tab.click('Cancel');
			expect(await tab.heading()).toContain('has changed since the page was loaded');
			await tab.search('ann');
			expect(await tab.rows()).toEqual(
				['first', 'second'].map((key) => expect.stringMatching(`^${key} dead`)),
			);
			expect(await site.counts('mail')).toMatchObject({ suspended: 0, dead: 2 });
		}),
	);

	it(
		'pages through long lists, fits a phone, and breaks no word',
		inTab(store, async (site, tab) => {
			const { page } = tab;
			await seedClaims(site.direct, 'orders', 'interrupted', names(60, 'k'.repeat(200)));
			await seedJobs(site.direct, 'mail', names(51, 'k'.repeat(200)), 'm'.repeat(300));
			for (const width of [720, 360]) {
				await page.setViewportSize({ width, height: 700 });
				await tab.home();
				const lines =
					await page.evaluate(`[...document.querySelectorAll('.records td:nth-child(3)')].map((cell) => {
					const range = new Range();
					range.selectNodeContents(cell);
					return range.getClientRects().length;
				})`);
				expect(new Set(lines as number[])).toEqual(new Set([1]));
			}
			const expectToFit = async () =>
				expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
			for (const [name, rest] of Object.entries({ mail: 1, orders: 10 })) {
				await tab.home();
				await expectToFit();
				await tab.click(name, 'Next page');
				expect(await tab.rows()).toHaveLength(rest);
				await expectToFit();
				await tab.click(`${'k'.repeat(120)}…`);
				await expectToFit();
			}
		}),
	);
});

it(
	'the dashboard counts the outbox rows of a queue that has no trigger',
	inTab('postgres', async (site, tab) => {
		await site.direct.connection.ready();
		const database = new Pool(cluster.stores.postgres.credential);
		await database
			.query(
				`INSERT INTO ${site.credential.schema}.idempotency_outbox (queue, event_id) VALUES ('Odrers', '1')`,
			)
			.finally(() => database.end());
		await tab.home();
		expect(await tab.texts('.counts tbody tr')).toEqual([
			expect.stringMatching(/^odrers no trigger.*1 in the outbox/),
		]);
		await tab.click('odrers');
		expect(await tab.text()).toContain('1 of the waiting jobs are still rows of the outbox');
	}),
);
