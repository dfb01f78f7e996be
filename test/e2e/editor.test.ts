// n8n's editor, in a browser.

import { nodeNamed, signIn } from '../../scripts/editor';
import { launchBrowser } from '../support/browser';
import { IntakeServer } from '../support/intakeServer';
import { cluster, onSite } from '../support/jest/sites';
import { intake } from '../support/n8n/intake';
import { durableRun, noOp, schedule, workflow } from '../support/n8n/workflow';

it(
	'the editor finds Durable Run by "retry", and runs it as a step and never as the trigger',
	onSite('redis', async (site) => {
		// Where n8n must choose a node to start from, it takes the first that can trigger.
		const source = workflow(
			{ Durable: durableRun({ eventId: '={{ $json.id }}' }), Night: schedule(), End: noOp() },
			['Night > Durable > End'],
		);
		const pinData = { Night: [{ json: { id: 7 } }] };
		const flow = await site.deploy({ ...source, pinData }, { active: false });
		const browser = await launchBrowser();
		try {
			const page = await browser.newPage();
			page.setDefaultTimeout(90_000);
			const part = (id: string) => page.locator(`[data-test-id="${id}"]`).first();
			await signIn(page, cluster.api.url);
			await page.goto(`${cluster.api.url}/workflow/${flow.id}`);

			await page.getByRole('button', { name: 'Execute workflow' }).last().click();
			await part('canvas-node-status-success').waitFor();
			await flow.settled(1);
			await nodeNamed(page, 'Durable').dblclick();
			await part('node-execute-button').click();
			const [whole, step] = await flow.outcomes(2);
			expect([whole.items('End'), step.items('Durable')]).toMatchObject([
				pinData.Night,
				pinData.Night,
			]);
			await page.getByText('In the editor the items only pass through').waitFor();
			await part('ndv-close-button').click();
			// A trigger has a button of its own on the canvas.
			expect(
				await page
					.locator('[data-test-id^="execute-workflow-button-"]')
					.evaluateAll((all) => all.map((each) => each.getAttribute('data-test-id'))),
			).toEqual(['execute-workflow-button-Night']);

			await part('node-creator-plus-button').click();
			await part('node-creator-search-bar').fill('retry');
			await part('item-iterator-item').filter({ hasText: 'Durable Run' }).waitFor();
		} finally {
			await browser.close();
		}
	}),
);

it(
	"the editor shows a webhook's address at the intake server, and looking changes nothing",
	onSite('redis', async (site) => {
		const flow = await site.deploy(intake());
		await flow.edit(({ nodes }) => void (nodes[0].parameters.path = ''));
		const saved = () => cluster.api.request('GET', `/workflows/${flow.id}`);
		const before = await saved();
		const server = await IntakeServer.start(site, {
			IDEMPOTENCY_INTAKE_URL: 'https://hooks.example.com',
		});
		const browser = await launchBrowser();
		try {
			const page = await browser.newPage();
			page.setDefaultTimeout(90_000);
			await signIn(page, cluster.api.url);
			await page.goto(`${cluster.api.url}/workflow/${flow.id}`);
			await nodeNamed(page, 'Events').dblclick();
			const path = `/webhook/${before.nodes[0].webhookId}`;
			await page.getByText(`https://hooks.example.com${path}`).waitFor();
			expect((await flow.send({ id: 'evt_1' }, { url: server.url + path })).status).toBe(200);
			await site.provider.waitFor('/work');
			expect((await saved()).versionId).toBe(before.versionId);

			await page.getByPlaceholder('e.g. payments').fill('orders');
			await page.getByText('https://hooks.example.com/webhook/orders').waitFor();
		} finally {
			await Promise.all([browser.close(), server.stop()]);
		}
	}),
);
