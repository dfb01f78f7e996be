// What the dashboard answers, without a browser.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { decode } from 'html-entities';

import { digestOf } from '../../core/ids';
import { toScope } from '../../core/scope';
import { cluster, onSite } from '../support/jest/sites';
import { basic, deployDashboard, LOGIN } from '../support/n8n/dashboard';
import { upTo } from '../support/n8n/pipeline';
import type { Site } from '../support/n8n/site';
import { cleanUp, scratchFolder } from '../support/process';
import { promtool } from '../support/promtool';
import { seedClaims, seedJobs, seedQueue } from '../support/seeds';
import { freePort, PASSWORD, STORES } from '../support/servers';

const MONITORING = join(__dirname, '../../monitoring');

const headers = basic();

afterAll(cleanUp);

/** The hidden fields of the first form of a page that has this attribute. */
async function formAt(url: string, query: Record<string, string>, attribute: string) {
	const page = await (
		await fetch(`${url}?${new URLSearchParams(query).toString()}`, { headers })
	).text();
	const form = new RegExp(`<form[^>]*${attribute}.*?</form>`, 's').exec(page)![0];
	return [...form.matchAll(/type="hidden" name="(.*?)" value="(.*?)"/g)].map(([, name, value]) => [
		name,
		decode(value),
	]);
}

/** The query of the question that a button of a record's page leads to. */
const asking = async (url: string, query: Record<string, string>, ask: string) => ({
	...Object.fromEntries(await formAt(url, query, 'id="ask"')),
	ask,
});

/** Presses a page's button twice at once, and returns what each answer then says. */
async function doubleClick(url: string, query: Record<string, string>) {
	const fields = await formAt(url, query, 'method="post"');
	const body = new URLSearchParams(Object.fromEntries(fields));
	const press = async () => {
		const answer = await (await fetch(url, { method: 'POST', headers, body })).text();
		return decode(/role="status">(.*?)<\/p>/.exec(answer)?.[1] ?? answer);
	};
	return {
		said: new Set([...(await Promise.all([press(), press()])), await press()]),
		fields: Object.fromEntries(fields),
	};
}

describe.each(STORES)('the dashboard on %s', (store) => {
	it.concurrent(
		'erases a tenant that has no job left',
		onSite(store, async (site) => {
			const url = await deployDashboard(site);
			const { id: queue } = await seedQueue(site.direct, 'mail');
			await site.direct.jobs.setPaused(queue, true, 'Acme');
			const list = await (
				await fetch(`${url}?queue=${queue}&tab=all&tenant=acme`, { headers })
			).text();
			const link = decode(/href="([^"]*)">Erase what else/.exec(list)![1]);
			await doubleClick(url, Object.fromEntries(new URLSearchParams(link)));
			expect(await site.counts('mail')).not.toHaveProperty('heldTenants');
		}),
	);

	it.concurrent(
		'carries a double click out once, and says so with a link to the record',
		onSite(store, async (site) => {
			const url = await deployDashboard(site);
			await seedClaims(site.direct, 'orders', 'interrupted', ['a']);
			const claim = { scope: toScope('orders', 'claims').id, digest: digestOf('a') };
			const marked = await doubleClick(url, await asking(url, claim, 'markDone'));
			expect([...marked.said]).toEqual([
				expect.stringMatching(/^The key "a" in "orders" was marked done. <a href="\?scope/),
			]);

			const queue = await seedQueue(site.direct, 'mail');
			await queue.add(['b']);
			await queue.end('no');
			const redriven = await doubleClick(
				url,
				await asking(url, { queue: queue.id, job: '1' }, 'redrive'),
			);
			expect([...redriven.said]).toEqual([
				expect.stringMatching(/^The job 1 \("b"\) of "mail" was redriven. <a /),
			]);

			await queue.end();
			const { fields } = await doubleClick(url, {
				queue: queue.id,
				tab: 'finished',
				which: 'all',
				ask: 'replay',
			});
			// As if another process got the second click.
			await fetch(url, {
				method: 'POST',
				headers,
				body: new URLSearchParams({ ...fields, again: 'yes' }),
			});
			expect(await site.counts('mail')).toMatchObject({ waiting: 1 });
		}),
	);

	it.concurrent(
		'gives metrics that promtool accepts, to its login or its token',
		onSite(store, async (site) => {
			const queue = await seedQueue(site.direct, 'say "a"\nb\\');
			await queue.add(['a', 'a']);
			await queue.end();
			await queue.add(['b']);
			await seedClaims(site.direct, 'orders', 'interrupted', ['a']);
			const url = await deployDashboard(site, { ...LOGIN, metricsToken: ' only for metrics ' });
			const bearer = { authorization: 'Bearer only for metrics' };
			const text = await (await fetch(`${url}/metrics`, { headers: bearer })).text();
			expect(await promtool(['check', 'metrics'], { input: text })).toBe('');

			const name = String.raw`"say \"a\"\nb\\"`;
			const labels = `queue=${name},label=${name}`;
			expect(text.split('\n')).toEqual(
				expect.arrayContaining([
					`idempotency_jobs{${labels},state="waiting"} 1`,
					`idempotency_accepted_total{${labels}} 2`,
					`idempotency_duplicate_total{${labels}} 1`,
					`idempotency_done_total{${labels}} 1`,
					`idempotency_run_seconds_bucket{${labels},le="+Inf"} 1`,
					`idempotency_wait_seconds_count{${labels}} 1`,
					'idempotency_claims{scope="orders",label="orders",state="interrupted"} 1',
				]),
			);
			const answers = [
				fetch(`${url}/metrics`, { headers }),
				fetch(`${url}/metrics`),
				fetch(url, { headers: bearer }),
			];
			expect((await Promise.all(answers)).map(({ status }) => status)).toEqual([200, 401, 401]);

			const shipped = ['grafana.json', 'alerts.yml']
				.map((file) => readFileSync(join(MONITORING, file), 'utf8'))
				.join();
			for (const metric of shipped.match(/idempotency_\w+/g)!)
				expect(text).toContain(`\n${metric}{`);
		}),
	);

	it.concurrent(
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
				decode(await (await fetch(url, { headers })).text()),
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

	it.concurrent('says so when the store is down', async () => {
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

it.concurrent(
	'slows wrong logins down and logs them, and the right one still works',
	onSite('redis', async (site) => {
		const url = await deployDashboard(site);
		const guess = async () =>
			(await fetch(url, { headers: basic(LOGIN.user, 'a wrong guess') })).status;
		for (let free = 0; free < 5; free++) await guess();
		const startedAt = performance.now();
		expect(await Promise.all(upTo(15).map(guess))).toEqual(upTo(15).map(() => 401));
		expect(performance.now() - startedAt).toBeGreaterThan(7000);
		expect((await fetch(url, { headers })).status).toBe(200);
		expect(cluster.logs).toMatch(/wrong login number 20 from .*127.0.0.1/);
		expect(cluster.logs).not.toContain('a wrong guess');
	}),
);

it.concurrent(
	"ships a configuration, alert rules and Grafana's queries that promtool accepts",
	async () => {
		expect(await promtool(['check', 'config', join(MONITORING, 'prometheus.yml')])).toContain(
			'8 rules found',
		);
		const { panels } = JSON.parse(readFileSync(join(MONITORING, 'grafana.json'), 'utf8'));
		const rules = panels
			.flatMap(({ targets }: any) => targets)
			.map(({ expr }: any, at: number) => ({
				record: `panel_${at}`,
				expr: expr.replaceAll('$__rate_interval', '5m'),
			}));
		const file = join(scratchFolder('rules'), 'panels.json');
		writeFileSync(file, JSON.stringify({ groups: [{ name: 'panels', rules }] }));
		expect(await promtool(['check', 'rules', file])).toContain(`${rules.length} rules found`);
	},
);
