import { cpSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';

import execa from 'execa';

import { IntakeServer } from '../support/intakeServer';
import { Cluster } from '../support/n8n/cluster';
import { installOldestNpm, npm, PACKAGE, ROOT } from '../support/n8n/install';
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

/** Runs `npm install` with no flag that changes what it installs, and returns the names of the packages. */
async function install(source: string, folder: string, path?: string): Promise<string[]> {
	writeFileSync(join(folder, 'package.json'), '{ "private": true }');
	await npm(['install', '--prefer-offline', source], folder, path);
	return readdirSync(join(folder, 'node_modules'));
}

const ofN8n = (packages: string[]) => packages.filter((name) => name.includes('n8n'));

// Every other end-to-end test installs as the panel does, in queue mode.
describe('installed from a git URL into single-process n8n', () => {
	let cluster: Cluster;
	let installed: string[];
	beforeAll(async () => {
		cluster = await Cluster.start({
			workers: 0,
			install: async (folder) =>
				(installed = await install(await snapshot(), folder, await installOldestNpm())),
		});
	}, 900_000);
	afterAll(cleanUp);

	it("the package brings no second copy of n8n's packages, nor does its tarball", async () => {
		expect(ofN8n(installed)).toEqual([PACKAGE]);

		const folder = scratchFolder('tarball');
		const built = join(cluster.nodesFolder, 'node_modules', PACKAGE);
		await execa('tar', ['-czf', 'package.tgz', '-C', dirname(built), PACKAGE], { cwd: folder });
		expect(ofN8n(await install('./package.tgz', folder))).toEqual([PACKAGE]);
	});

	it('its command starts the intake server with no n8n, and the trigger runs what that stores', async () => {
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
