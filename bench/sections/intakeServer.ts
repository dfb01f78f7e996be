import assert from 'node:assert/strict';
import { join } from 'node:path';

import { IntakeServer } from '../../test/support/intakeServer';
import { Cluster } from '../../test/support/n8n/cluster';
import { PACKAGE } from '../../test/support/n8n/install';
import { Site, type Deployed } from '../../test/support/n8n/site';
import { noOp, webhookTrigger, workflow } from '../../test/support/n8n/workflow';
import { Process } from '../../test/support/process';
import { HOST, STORES, type Server } from '../../test/support/servers';
import { until } from '../../test/support/until';
import { events, median, race, type Rate, type Runner } from '../measure';
import { figure, type Report } from '../report';
import { isAccepting, sendAll, signedTo } from '../requests';
import type { Stage } from '../stage';
import { usageOf } from '../usage';
import { burst } from './bursts';

const IN_FLIGHT = 50;
const IN_A_ROUND = 4000;
const ROUNDS = 5;
const TO_N8N = 200;

/** A webhook whose queue is paused, so that only intake is measured. */
async function pausedWebhook(site: Site): Promise<Deployed> {
	const flow = await site.deploy(
		workflow({ Events: webhookTrigger(), Work: noOp() }, ['Events > Work']),
	);
	await site.pause(flow.queue);
	return flow;
}

async function startBare({
	store,
	credential,
}: Server): Promise<{ process: Process; url: string }> {
	const command = [process.execPath, join(__dirname, '../peers/bareServer.mjs')];
	const env = { STORE: JSON.stringify({ store, credential }) };
	const bare = new Process('the bare server', command, { env });
	await bare.waitForLog('Listening on');
	return { process: bare, url: `http://${HOST}:${/on (\d+)/.exec(bare.log)![1]}/` };
}

/** Sends signed requests, and notes the CPU time that each round takes of the process for each. */
function sending(name: string, process: Process, url: string) {
	const cpuMs: number[] = [];
	const round: Runner['round'] = (count) => {
		const requests = signedTo(url, events(count));
		return async () => {
			const [answers, usage] = await usageOf(process, () => sendAll(requests, IN_FLIGHT));
			for (const { status } of answers) assert.equal(status, 200, `${name}: ${status}`);
			cpuMs.push(usage.cpuMs / count);
		};
	};
	return { name, round, cpuMs };
}

async function ratesOf(runners: Array<ReturnType<typeof sending>>): Promise<Rate[]> {
	return (await race(runners, IN_A_ROUND, ROUNDS)).map(({ name, perSecond }, at) => ({
		name: `${name} (${figure(median(runners[at].cpuMs.slice(1)))} ms of CPU each)`,
		perSecond,
	}));
}

/** Counts only what is stored, since an n8n that is short of CPU answers some with an error. */
async function rateOfN8n({ main }: Cluster, url: string): Promise<Rate> {
	await sendAll(signedTo(url, events(20)), 1);
	const [requests, startedAt] = [signedTo(url, events(TO_N8N)), performance.now()];
	const [answers, { cpuMs }] = await usageOf(main, () => sendAll(requests, IN_FLIGHT));
	const stored = answers.filter(({ status }) => status === 200).length;
	const perSecond = (1000 * stored) / (performance.now() - startedAt);
	await until('n8n to answer', () => isAccepting(url));
	const name = `inside n8n (${stored} of ${TO_N8N} stored, ${figure(cpuMs / TO_N8N)} ms of CPU each)`;
	return { name, perSecond };
}

async function measureOn(server: Server, cluster: Cluster, report: Report): Promise<void> {
	const { store } = server;
	const site = await Site.open(cluster, store, server.credential);
	const [alone, followed] = [await pausedWebhook(site), await pausedWebhook(site)];
	// Its route is still served, and no trigger shares the cores to make jobs of the requests.
	await alone.deactivate();
	const main = join(cluster.nodesFolder, 'node_modules', PACKAGE, 'dist/intake/main.js');
	const ours = await IntakeServer.start(site, {}, [process.execPath, main]);
	const bare = await startBare(server);

	// First, so that they meet a server that has only just started.
	const BURSTS = [300, 3000];
	for (const count of BURSTS) {
		const requests = signedTo(ours.urlOf(alone), events(count));
		await burst(report, `burst-${count}-${store}`, ours.process, requests);
	}

	const runners = [
		sending('the intake server', ours.process, ours.urlOf(alone)),
		sending('a bare server', bare.process, bare.url),
	];
	const [rate, bareRate] = await ratesOf(runners);
	const stored = BURSTS[0] + BURSTS[1] + (1 + ROUNDS) * IN_A_ROUND;
	assert.equal((await site.counts(alone.queue)).inInbox, stored);
	report.row(`intake-server-limit-${store}`, 0.6, [rate, bareRate]);
	report.row(`intake-server-${store}`, 40, [rate, await rateOfN8n(cluster, followed.url())]);

	await Promise.all([ours.stop(), bare.process.stop()]);
	await site.close();
}

/** The installed package's server, beside n8n as a single process, on stores that are set to keep their data. */
export async function intakeServer(stage: Stage, report: Report): Promise<void> {
	const cluster = await Cluster.start({ workers: 0 });
	for (const store of STORES) await measureOn(await stage.start(store), cluster, report);
}
