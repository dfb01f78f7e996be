// Follows docs/tutorial.md in the editor of a fresh n8n, checks what it promises, and makes its pictures.

import assert from 'node:assert/strict';

import { selectors } from 'playwright-core';

import { launchBrowser } from '../test/support/browser';
import { Editor } from '../test/support/editor';
import { Cluster } from '../test/support/n8n/cluster';
import { runScript } from '../test/support/script';
import { startServer } from '../test/support/servers';
import { until } from '../test/support/until';
import { imagePath, nodeNamed, shootRow, signIn } from './editor';

const TRIGGER = 'Dedup Webhook Trigger';
const RECEIVED = '{"received":true}';

/** Undoes the test cluster's haste in noticing a dead worker. */
const N8N_DEFAULTS = {
	QUEUE_WORKER_LOCK_DURATION: undefined,
	QUEUE_WORKER_LOCK_RENEW_TIME: undefined,
	QUEUE_WORKER_STALLED_INTERVAL: undefined,
};

/** What a reader of the tutorial does in the editor. */
class Reader extends Editor {
	get executions() {
		return this.page.locator('.execution-card');
	}

	async add(text: string): Promise<void> {
		await (await this.search(text)).click();
	}

	async addAfterLast(text: string): Promise<void> {
		await this.part('canvas-handle-plus').last().click();
		await this.add(text);
	}
}

async function takeOrders(reader: Reader, { api }: Cluster): Promise<void> {
	// The cluster's own does not flush to disk, so it fails the credential's test.
	const postgres = await startServer('postgres', { durable: true });
	await reader.page.goto(`${api.url}/workflow/new`);
	await reader.page.getByTestId('canvas-plus-button').click();
	await reader.add(TRIGGER);
	await reader.press('Add to workflow');
	await reader.press('Connect to Idempotency Postgres');
	for (const field of ['host', 'database', 'user', 'password', 'port'])
		await reader.type(field, postgres.credential[field]);
	await reader.press('Save');
	await reader.page.getByTestId('editCredential-modal').waitFor({ state: 'hidden' });
	await reader.choose('sender', 'Other');
	await reader.choose('httpMethod', 'GET');
	await reader.choose('check', 'None');
	await reader.type('path', 'orders');
	await reader.closeNode();
}

/** Returns the workflow's ID. */
async function drawTheWork(reader: Reader): Promise<string> {
	await reader.addAfterLast('Date & Time');
	await reader.result('Get Current Date').click();
	await reader.closeNode();
	await reader.addAfterLast('Wait');
	await reader.type('amount', 30);
	await reader.closeNode();
	await reader.press('Publish');
	await reader.page.getByRole('dialog').getByRole('button', { name: 'Publish' }).click();
	await reader.page.getByText('Published').first().waitFor();
	const { pathname } = new URL(reader.page.url());
	await reader.page.goto(reader.page.url());
	// The production checklist covers the trigger until the canvas is clicked.
	await reader.page.getByText('Production Checklist').first().waitFor();
	await reader.page.mouse.click(1000, 650);
	await shootRow(reader.page, 'tutorial', TRIGGER, 'Wait');
	return pathname.split('/')[2];
}

/** Opens an order's address in a new tab, and reloads that so many times. */
async function order({ page }: Reader, number: number, reloads = 0): Promise<void> {
	const tab = await page.context().newPage();
	const address = new URL(`/webhook/orders?order=${number}`, page.url()).href;
	assert.equal(await (await tab.goto(address))!.text(), RECEIVED);
	for (let count = 0; count < reloads; count++)
		assert.equal(await (await tab.reload())!.text(), RECEIVED);
	await tab.close();
}

/** Waits until the Executions list has just these, newest first. */
async function seeExecutions(reader: Reader, ...statuses: RegExp[]): Promise<void> {
	const listed = async () => {
		const cards = await reader.executions.allInnerTexts();
		return cards.length === statuses.length && cards.every((card, at) => statuses[at].test(card));
	};
	await until(`the executions ${statuses.join(', ')}`, listed, 300_000);
}

async function sendTwice(reader: Reader): Promise<void> {
	await order(reader, 1, 1);
	await reader.page.getByText('Executions', { exact: true }).first().click();
	await seeExecutions(reader, /Succeeded/);
}

async function killTheWorker(reader: Reader, cluster: Cluster, workflowId: string): Promise<void> {
	const { api } = cluster;
	const { page } = reader;
	await order(reader, 2);
	const killed = await until('an execution', async () => (await api.executionsOf(workflowId))[1]);
	await cluster.workerOf(killed.id);
	// About as long as it takes to turn to a terminal.
	await page.waitForTimeout(10_000);
	const killedAt = Date.now();
	await cluster.killWorkers();
	await cluster.restoreWorkers();

	await seeExecutions(reader, /Succeeded/, /Error/, /Succeeded/);
	console.log(`All had ended ${Math.round((Date.now() - killedAt) / 1000)} s after the kill.`);
	const resumed = await api.outcome((await api.executionsOf(workflowId))[2].id);
	assert.ok(Date.parse(resumed.items('Date & Time')[0].json.currentDate) < killedAt);

	await reader.executions.first().click();
	await page.getByText(`ID#${resumed.id}`).waitFor();
	await nodeNamed(page, 'Date & Time').dblclick();
	await page.getByText('Restored from the checkpoint').waitFor();
	await page.screenshot({
		path: imagePath('resumed'),
		clip: { x: 0, y: 0, width: 1300, height: 500 },
	});
}

void runScript(async () => {
	const cluster = await Cluster.start({ env: N8N_DEFAULTS });
	selectors.setTestIdAttribute('data-test-id');
	const browser = await launchBrowser();
	const context = await browser.newContext({ viewport: { width: 1300, height: 800 } });
	const page = await context.newPage();
	page.setDefaultTimeout(90_000);
	await signIn(page, cluster.api.url);
	const reader = new Reader(page);
	await takeOrders(reader, cluster);
	const workflowId = await drawTheWork(reader);
	await sendTwice(reader);
	await killTheWorker(reader, cluster, workflowId);
	await browser.close();
	console.log('The tutorial holds.');
});
