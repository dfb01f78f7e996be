import { cpSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

import execa from 'execa';

import { IntakeServer } from '../support/intakeServer';
import { Cluster } from '../support/n8n/cluster';
import { installOldestNpm, npm, pack, PACKAGE, ROOT } from '../support/n8n/install';
import { intake, itemsRun } from '../support/n8n/intake';
import { Site } from '../support/n8n/site';
import { released } from '../support/n8n/workflow';
import { cleanUp, scratchFolder } from '../support/process';
import { STORES } from '../support/servers';

/** Commits the working tree to a repository of its own, so that this tests what is there now. */
async function snapshot(): Promise<string> {
	const cwd = scratchFolder('git');
	const listing = await execa('git', ['ls-files', '--cached', '--others', '--exclude-standard'], {
		cwd: ROOT,
	});
	for (const file of listing.stdout.split('\n').filter((each) => existsSync(join(ROOT, each)))) {
		cpSync(join(ROOT, file), join(cwd, file));
	}
	for (const command of [
		'init',
		'add .',
		'-c user.name=test -c user.email=test@example.com commit -m test',
	]) {
		await execa.command(`git ${command}`, { cwd });
	}
	return `git+${pathToFileURL(cwd).href}`;
}

/** Runs `npm install` with no flag that changes what it installs. */
async function install(source: string, folder: string, path?: string): Promise<void> {
	writeFileSync(join(folder, 'package.json'), '{ "private": true }');
	await npm(['install', '--prefer-offline', source], folder, path);
}

const INSTALLS: Record<string, (folder: string) => Promise<void>> = {
	'a git URL': async (folder) => await install(await snapshot(), folder, await installOldestNpm()),
	'its tarball': async (folder) => await install(await pack(), folder),
};

let cluster: Cluster;
afterAll(cleanUp);

// Every other end-to-end test installs as the panel does, in queue mode.
describe.each(Object.keys(INSTALLS))('installed from %s into single-process n8n', (source) => {
	beforeAll(async () => {
		const folder = scratchFolder('nodes');
		await INSTALLS[source](folder);
		// A restart takes much less time than a new n8n's migrations.
		if (cluster) await cluster.upgrade(folder);
		else cluster = await Cluster.start({ workers: 0, install: (nodes) => rename(folder, nodes) });
	}, 900_000);

	it("the package brings no second copy of n8n's packages", () => {
		const installed = readdirSync(join(cluster.nodesFolder, 'node_modules'));
		expect(installed.filter((name) => name.includes('n8n'))).toEqual([PACKAGE]);
	});

	it('its command starts the intake server with no n8n, and the trigger runs a job for each event that it stores', async () => {
		const site = await Site.open(cluster, 'postgres');
		const flow = await site.deploy(intake({}, { eventId: '={{ $json.body.order }}' }));
		const command = join(cluster.nodesFolder, 'node_modules/.bin/idempotency-intake');
		const server = await IntakeServer.start(site, {}, [command]);
		for (const [id, order] of ['a', 'a', 'b'].entries())
			expect((await flow.send({ id, order }, { url: server.urlOf(flow) })).status).toBe(200);
		expect((await itemsRun(site, flow)).map(({ body }) => body.id).sort()).toEqual([0, 2]);
		await server.stop();
		await site.close();
	});

	it.each(STORES)('the package guards a webhook on %s', async (store) => {
		const site = await Site.open(cluster, store);
		const flow = await site.deploy(released('guarded-webhook'));
		await Promise.all([1, 1, 1, 2].map((id) => flow.send({ id: `evt_${id}` })));
		await flow.settled(4);
		await site.close();
		expect(site.provider.calls.map(({ body }) => body.event).sort()).toEqual(['evt_1', 'evt_2']);
	});
});
