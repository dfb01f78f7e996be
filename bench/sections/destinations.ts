import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

import { Cluster } from '../../test/support/n8n/cluster';
import { Site } from '../../test/support/n8n/site';
import { call, queueTrigger, set, splitOut, workflow } from '../../test/support/n8n/workflow';
import { events, timeMs } from '../measure';
import { enqueueEvents } from '../ours';
import { figure, type Report } from '../report';
import type { Stage } from '../stage';

const JOBS = 500;
const OUTAGE_MS = 60_000;
const LONGEST_MS = 900_000;
const CALLS_A_SECOND = 10;
const [JOBS_IN_A_QUEUE, ROWS_IN_A_JOB] = [5, 50];

/** An API is down for a minute. */
async function outage(cluster: Cluster, report: Report): Promise<void> {
	const site = await Site.open(cluster, 'postgres');
	const nodes = { Jobs: queueTrigger({ queue: 'outage' }), Work: call('/work') };
	const flow = await site.deploy(workflow(nodes, ['Jobs > Work']));
	let [calls, isDown] = [0, true];
	site.provider.answer = () => (isDown ? (calls++, { status: 503 }) : {});
	await enqueueEvents(site.direct, 'outage', events(JOBS));
	await sleep(OUTAGE_MS);
	isDown = false;
	const [executions, drainMs] = await Promise.all([
		flow.executions(),
		timeMs(async () => assert.equal(await site.drained('outage', LONGEST_MS), 0)),
	]);
	const done = site.provider.calls.slice(calls).map(({ body }) => body.id);
	assert.deepEqual([done.length, new Set(done).size], [JOBS, JOBS]);
	await site.close();
	const failed = executions.filter(({ status }) => status === 'error').length;
	report.line(
		'outage',
		`${calls} calls (target 100) and ${executions.length} executions (${failed} failed) during it, drained ${figure(drainMs / 1000)} s after it`,
		calls < 100,
	);
}

/** Two workflows, one of which states the limit. The API refuses what goes beyond it. */
async function callLimit(cluster: Cluster, report: Report): Promise<void> {
	const site = await Site.open(cluster, 'postgres');
	const accepted: number[] = [];
	site.provider.answer = ({ startedAt }) =>
		startedAt - (accepted.at(-CALLS_A_SECOND) ?? 0) < 1000
			? { status: 429 }
			: void accepted.push(startedAt);
	const limits = [{ address: site.provider.url, calls: CALLS_A_SECOND, window: '1 second' }];
	const queues = Object.entries({ first: { callLimits: { limits } }, second: {} });
	for (const [queue, options] of queues) {
		const nodes = {
			Jobs: queueTrigger({ queue, options }),
			List: set(`{ body: Array.from({ length: ${ROWS_IN_A_JOB} }, (_, id) => ({ id })) }`),
			Rows: splitOut(),
			Work: call('/work'),
		};
		await site.deploy(workflow(nodes, ['Jobs > List > Rows > Work']));
	}
	for (const [queue] of queues) await enqueueEvents(site.direct, queue, events(JOBS_IN_A_QUEUE));
	for (const [queue] of queues) assert.equal(await site.drained(queue, LONGEST_MS), 0);
	assert.equal(accepted.length, queues.length * JOBS_IN_A_QUEUE * ROWS_IN_A_JOB);
	await site.close();
	const refused = site.provider.calls.length - accepted.length;
	const perSecond = (1000 * (accepted.length - 1)) / (accepted.at(-1)! - accepted[0]);
	report.line(
		'call-limit',
		`${figure(accepted.length)} rows at ${figure(perSecond)}/s (target 9), ${refused} answered 429 (target 0)`,
		perSecond >= 9 && refused === 0,
	);
}

/** Real n8n with two workers. */
export async function destinations(_: Stage, report: Report): Promise<void> {
	const cluster = await Cluster.start({ workers: 2 });
	await outage(cluster, report);
	await callLimit(cluster, report);
}
