// What the Executions list tells of troubles that only the engine in this process can be given quickly.

import { join } from 'node:path';

import { killExecutionOf } from '../support/engine/kill';
import { cluster, testOn } from '../support/jest/sites';
import { ROOT } from '../support/n8n/install';
import { rows, startingOver } from '../support/n8n/pipeline';
import {
	detailsOf,
	errorWorkflow,
	event,
	failedWith,
	shop,
	submit,
	told,
} from '../support/reportScenarios';
import { STORES } from '../support/servers';

const { HistoryStore } = (cluster as any).modules.load(join(ROOT, 'stores/historyStore.ts'));

describe.each(STORES)('the Error Workflow on %s', (store) => {
	const test = testOn(store, it);
	afterEach(() => jest.restoreAllMocks());

	test('starts once for a job that has been failing for a quarter of an hour, and once when it is dead', async (site) => {
		const { find } = HistoryStore.prototype;
		// As if each pause had lasted six minutes.
		jest.spyOn(HistoryStore.prototype, 'find').mockImplementation(async function (...args) {
			const matches = await find.apply(this, args);
			for (const { job } of matches)
				job?.timeline.attempts.forEach((attempt, index) => (attempt.endedAt += index * 360_000));
			return matches;
		});
		site.provider.answer = ({ path }) => (path === '/mail' ? { status: 500 } : {});
		const flow = await shop(site, { attempts: 6, backoff: '1 ms' });
		await flow.send(event('evt_1'));
		await site.provider.waitFor('/told', 2);
		expect(told(site).map(({ idempotency }) => idempotency.attempt)).toEqual([4, 6]);
	});

	test('starts for a job that is dead because its worker died, and links to the question', async (site) => {
		const finish = site.provider.hold(({ path }) => path === '/work');
		const trigger = { afterCrash: 'dead', lease: '1 second', pollInterval: '100 ms' };
		const flow = await site.deploy(startingOver({ trigger, settings: await errorWorkflow(site) }));
		await flow.send(rows(1));
		await site.provider.waitFor('/work');
		await killExecutionOf(site);
		const report = await failedWith(flow, /A job has stopped.*job 1 waits for your answer/);
		await site.provider.waitFor('/told');
		expect(told(site)).toMatchObject([{ idempotency: { jobId: 1, reason: 'crashed' } }]);
		finish();
		expect(await submit(detailsOf(report).answerUrl, 'Delete it')).toBe('Job 1 is deleted.');
		expect(site.provider.at('/work')).toHaveLength(1);
	});
});
