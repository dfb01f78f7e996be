import assert from 'node:assert/strict';

import { Cluster } from '../../test/support/n8n/cluster';
import { installLikeThePanel, packCommit } from '../../test/support/n8n/install';
import { Site } from '../../test/support/n8n/site';
import { noOp, webhookTrigger, workflow } from '../../test/support/n8n/workflow';
import type { Process } from '../../test/support/process';
import { until } from '../../test/support/until';
import { events, percentile } from '../measure';
import { figure, type Report } from '../report';
import { isAccepting, sendAll, signedTo, unsignedTo, type Request } from '../requests';
import type { Stage } from '../stage';
import { MOST_MIB, usageOf } from '../usage';

/** Sends the requests at once, and says how they were answered and what that took of the process. */
export async function burst(
	report: Report,
	row: string,
	process: Process,
	requests: Request[],
	{ expected = 200, mayFail = false } = {},
): Promise<void> {
	const [answers, { cpuMs, beforeMiB, peakMiB }] = await usageOf(process, () => sendAll(requests));
	const times = answers.filter(({ status }) => status === expected).map(({ ms }) => ms);
	const memory = `memory from ${figure(beforeMiB)} to ${figure(peakMiB)} MiB`;
	const count = `${times.length} of ${requests.length} answered ${expected}`;
	if (times.length < requests.length) {
		const end = peakMiB > MOST_MIB ? ', where it was killed' : '';
		const others = new Set(answers.map(({ status }) => status));
		others.delete(expected);
		const rest = `the rest ${[...others].join(' or ')}`;
		return report.line(row, `failed: ${count}, ${rest}, ${memory}${end}`, mayFail);
	}
	const cpu = `${figure(cpuMs / requests.length)} ms of CPU each`;
	report.line(row, `${count}, 99% within ${figure(percentile(times, 0.99))} ms, ${cpu}, ${memory}`);
}

/**
 * What requests cost n8n's main process, on Postgres. BENCH_COMMIT names a commit to measure in place of
 * this code, and n8n is given the N8N_EXPRESSION_ENGINE settings of the environment.
 */
export async function requestCost(stage: Stage, report: Report): Promise<void> {
	const commit = process.env.BENCH_COMMIT;
	const cluster = await Cluster.start({
		workers: 0,
		env: Object.fromEntries(
			Object.entries(process.env).filter(([name]) => name.startsWith('N8N_EXPRESSION_ENGINE')),
		),
		install: commit
			? async (folder) => await installLikeThePanel(await packCommit(commit), folder)
			: undefined,
	});
	const site = await Site.open(cluster, 'postgres');
	stage.defer(() => site.direct.close());
	stage.defer(() => site.provider.close());
	// Delayed, since pausing the queue from here would migrate the store past an earlier commit's format.
	const flow = await site.deploy(
		workflow({ Events: webhookTrigger({}, { delay: '1 day' }), Work: noOp() }, ['Events > Work']),
	);
	const [url, { main }] = [flow.url(), cluster];

	await sendAll(signedTo(url, events(20)), 1);
	const [answers, { cpuMs }] = await usageOf(main, () => sendAll(signedTo(url, events(100)), 1));
	assert.ok(answers.every(({ status }) => status === 200));
	const perSecond = (1000 * answers.length) / answers.reduce((sum, { ms }) => sum + ms, 0);
	report.line(
		'n8n-one-at-a-time',
		`${figure(perSecond)}/s, ${figure(cpuMs / answers.length)} ms of CPU each`,
	);

	const burstOf = async (row: string, requests: () => Request[], expected = 200) => {
		await until('n8n to answer', async () => !main.isRunning || (await isAccepting(url)));
		if (!main.isRunning) return report.line(row, 'not sent, since n8n has ended');
		await burst(report, row, main, requests(), { expected, mayFail: true });
	};
	// The smallest first, since n8n keeps much of the memory that a burst has taken.
	await burstOf('n8n-burst-50', () => signedTo(url, events(50)));
	await burstOf('n8n-unsigned-100', () => unsignedTo(url, events(100)), 401);
	for (const count of [300, 3000])
		await burstOf(`n8n-burst-${count}`, () => signedTo(url, events(count)));
}
