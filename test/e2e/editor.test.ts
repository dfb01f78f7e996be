// n8n's editor, in one browser session.

import type { Browser, Page } from 'playwright-core';

import { nodeNamed, signIn } from '../../scripts/editor';
import { launchBrowser } from '../support/browser';
import { Editor } from '../support/editor';
import { cluster, onSite } from '../support/jest/sites';
import { failFirst } from '../support/n8n/pipeline';
import {
	call,
	durableRun,
	guard,
	noOp,
	schedule,
	webhook,
	webhookTrigger,
	workflow,
} from '../support/n8n/workflow';
import { until } from '../support/until';

let browser: Browser;
let page: Page;
let editor: Editor;

beforeAll(async () => {
	browser = await launchBrowser();
	page = await browser.newPage({ viewport: { width: 1300, height: 1200 } });
	page.setDefaultTimeout(90_000);
	editor = new Editor(page);
	await signIn(page, cluster.api.url);
});

afterAll(() => browser.close());

const open = (path: string) => page.goto(`${cluster.api.url}/workflow/${path}`);
const see = (text: string | RegExp) =>
	page.getByText(text).filter({ visible: true }).first().waitFor();

it(
	'runs Durable Run as a step and never as the trigger, and finds the nodes by what users want',
	onSite('redis', async (site) => {
		// Where n8n must choose a node to start from, it takes the first that can trigger.
		const source = workflow(
			{ Durable: durableRun({ eventId: '={{ $json.id }}' }), Night: schedule(), End: noOp() },
			['Night > Durable > End'],
		);
		const pinData = { Night: [{ json: { id: 7 } }] };
		const flow = await site.deploy({ ...source, pinData }, { active: false });
		await open(flow.id);

		await page.getByRole('button', { name: 'Execute workflow' }).last().click();
		await editor.part('canvas-node-status-success').first().waitFor();
		await flow.settled(1);
		await nodeNamed(page, 'Durable').dblclick();
		await editor.part('node-execute-button').first().click();
		const [whole, step] = await flow.outcomes(2);
		expect([whole.items('End'), step.items('Durable')]).toMatchObject([
			pinData.Night,
			pinData.Night,
		]);
		await see('In the editor the items only pass through');
		await editor.closeNode();
		// A trigger has a button of its own on the canvas.
		expect(
			await page
				.locator('[data-test-id^="execute-workflow-button-"]')
				.evaluateAll((all) => all.map((each) => each.getAttribute('data-test-id'))),
		).toEqual(['execute-workflow-button-Night']);

		await editor.part('node-creator-plus-button').first().click();
		for (const [text, node] of [
			['retry', 'Durable Run'],
			['mark done', 'Idempotency Guard'],
			['stripe', 'Dedup Webhook Trigger'],
		])
			await (await editor.search(text, node)).waitFor();
	}),
);

it(
	'shows what each choice in the webhook trigger needs, and keeps what was saved in Options',
	onSite('postgres', async (site) => {
		const saved = { attempts: 7, lease: '1 minute', priority: 0, deduplicate: true };
		const Events = webhookTrigger({}, { ...saved, stripeEventTypes: 'invoice.paid' });
		const source = workflow({ Events, End: noOp() }, ['Events > End']);
		const flow = await site.deploy(source, { active: false, secret: { secret: 'token' } });
		await open(flow.id);
		await nodeNamed(page, 'Events').dblclick();

		await editor.field('stripeEventTypes').waitFor();
		await editor.choose('sender', 'Telegram');
		await editor.field('stripeEventTypes').waitFor({ state: 'detached' });
		await editor.choose('mode', 'Debounce');
		await see('{{ $json.payloads[0].body }}');
		await page.getByPlaceholder('e.g. {{ $json.body.message.chat.id }}').fill('chat');
		await see('An expression in Group');
		await editor.addOption('Add delay, priority or rule for order', 'Constant Group');
		await editor
			.field('constantGroup')
			.getByRole('switch')
			.or(editor.field('constantGroup').locator('.el-switch__core'))
			.filter({ visible: true })
			.first()
			.click();

		await see('Open "Webhook URLs"');
		await see('answers 404 until you publish');
		await page.getByText('Webhook URLs', { exact: true }).click();
		await editor.part('trigger-execute-button').first().click();
		await see('Listening for test event');
		const url = await page.getByText(/\/webhook-test\//).innerText();
		const body = { update_id: 1, message: { text: 'Hi' } };
		await fetch(url.trim(), {
			method: 'POST',
			headers: { 'content-type': 'application/json', 'x-telegram-bot-api-secret-token': 'token' },
			body: JSON.stringify(body),
		});
		const [test] = await flow.outcomes(1);
		expect(test.items('Events')).toMatchObject([{ json: { payloads: [{ body }] } }]);

		const parameters = await until('the editor to save', async () => {
			const [{ parameters }] = (await cluster.api.request('GET', `/workflows/${flow.id}`)).nodes;
			return parameters.order?.constantGroup && parameters;
		});
		expect(parameters).toMatchObject({ sender: 'telegram', mode: 'debounce', group: 'chat' });
		expect(parameters.options).toEqual({ ...saved, binaryData: true });
	}),
);

it(
	'takes a connection string for the store, and shows why a key is interrupted and what to do',
	onSite('postgres', async (site) => {
		const Guard = guard({ key: '={{ $json.body.id }}' });
		const flow = await site.deploy(
			workflow({ Webhook: webhook(), Guard, Charge: call('/work') }, ['Webhook > Guard > Charge']),
		);
		const { id } = (site.credentials as any).idempotencyPostgres;
		const { host, port, password } = site.credential;
		await site.changeCredential({ port: 1, connectionString: '' });
		await page.goto(`${cluster.api.url}/home/credentials/${id}`);
		await see('These nodes need a database of yours');
		await editor.field('host').waitFor();
		await editor.type(
			'connectionString',
			`postgres://postgres:${password}@${host}:${port}/postgres`,
		);
		await editor.field('host').waitFor({ state: 'detached' });
		await Promise.all([
			page.waitForResponse((response) => response.request().method() === 'PATCH'),
			editor.press('Save'),
		]);

		failFirst(site, '/work');
		const failed = await flow.run({ id: 1 });
		const resent = await flow.run({ id: 1 });
		await open(`${flow.id}/executions/${resent.id}`);
		await nodeNamed(page, 'Guard').dblclick();
		await see(`execution ${failed.id} ended with an error. "Charge" failed with HTTP 500`);
		await see(`open execution ${failed.id} under Executions and press Retry`);
	}),
);
