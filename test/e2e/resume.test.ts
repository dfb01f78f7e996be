import { killLeavesOneMailInDoubt } from '../support/callScenarios';
import { nightlyMailOutlivesKill } from '../support/durableScenarios';
import { barrier, cluster, onBothStores, onSite } from '../support/jest/sites';
import { deadJobs, QUEUE, resuming, rows, trail } from '../support/n8n/pipeline';
import type { Site } from '../support/n8n/site';
import { queueTrigger, wait } from '../support/n8n/workflow';
import {
	fileOutlivesExecution,
	keyed,
	killedKeyedCallRepeats,
	waitIsNotRepeated,
} from '../support/resumeScenarios';
import { sized } from '../support/sized';
import { until } from '../support/until';

describe('a job that resumes, on both stores', () => {
	it.concurrent(
		'has its file after the first execution is deleted',
		onBothStores(fileOutlivesExecution),
	);

	it.concurrent('repeats neither a sub-workflow nor a Wait', onBothStores(waitIsNotRepeated));
});

describe('a job whose worker fails, on both stores', () => {
	it('repeats a keyed call with its key, and asks about the one mail that was in flight, behind Durable Run too', async () => {
		// Side by side, so that they share the restart.
		const kill = barrier(6, async () => await cluster.replaceWorkers());
		await Promise.all([
			onBothStores((site) => killedKeyedCallRepeats(site, kill))(),
			onBothStores((site) => killLeavesOneMailInDoubt(site, sized(20, 200), kill))(),
			onSite('redis', (site) => nightlyMailOutlivesKill(site, 'reading', sized(20, 200), kill))(),
			onSite('postgres', (site) =>
				nightlyMailOutlivesKill(site, 'mailing', sized(20, 200), kill),
			)(),
		]);
	});

	it(
		'is finished by another worker, and the thawed one runs no further node',
		onBothStores(async (site, together) => {
			await together(() => cluster.killWorkers(cluster.workers.slice(1)));
			// Longer than a worker's request for a job lasts, or n8n would hand the retry to the frozen one.
			const lease = '9 seconds';
			const flow = await site.deploy(resuming(['Jobs > A > B > C'], { B: keyed('/B') }, { lease }));
			const finish = site.provider.hold(({ path }) => path === '/B');
			await flow.send(rows(1));
			const execution = (await site.provider.waitFor('/B'))[0].headers.execution as string;
			const frozen = await cluster.workerOf(execution);
			await together(() => cluster.startWorker());
			frozen.signal('SIGSTOP');
			try {
				finish();
				expect(await site.drained(QUEUE)).toBe(0);
				await together();
			} finally {
				frozen.signal('SIGCONT');
			}
			const ended = new RegExp(`(finished|errored while running) execution ${execution} `);
			await until('the thawed execution to end', () => ended.test(frozen.log));
			expect(trail(site)).toBe('A B B C');
		}),
	);
});

// Only at full size, since a long Wait takes over a minute.
if (sized(false, true))
	describe('a job whose execution n8n marks as crashed during a long Wait, on both stores', () => {
		async function crashInWait(site: Site, onRetry: string): Promise<void> {
			const Jobs = queueTrigger({ queue: QUEUE, onRetry, options: { pollInterval: '200 ms' } });
			const Wait = wait({ amount: 65, unit: 'seconds' });
			const flow = await site.deploy(resuming(['Jobs > A > Wait > B'], { Jobs, Wait }));
			await flow.send(rows(1));
			const [{ headers }] = await site.provider.waitFor('/A');
			const { id } = await cluster.api.outcome(headers.execution as string);
			await cluster.api.markCrashed(id);
		}

		it.concurrent(
			'goes on after the Wait if it resumes',
			onBothStores(async (site) => {
				await crashInWait(site, 'resume');
				expect([await site.drained(QUEUE, 180_000), trail(site)]).toEqual([0, 'A B']);
			}),
			240_000,
		);

		it.concurrent(
			'is dead if it starts over',
			onBothStores(async (site) => {
				await crashInWait(site, 'restart');
				expect(await deadJobs(site)).toMatchObject([{ reason: 'crashed' }]);
				expect(trail(site)).toBe('A');
			}),
		);
	});
