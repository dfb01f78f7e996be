import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

import execa from 'execa';

import { Cluster } from '../support/n8n/cluster';
import { npm, ROOT } from '../support/n8n/install';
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

async function installFromGit(nodesFolder: string): Promise<void> {
	writeFileSync(join(nodesFolder, 'package.json'), '{ "private": true }');
	await npm(
		['install', '--omit=peer', '--prefer-offline', '--allow-git=all', await snapshot()],
		nodesFolder,
	);
}

// Every other end-to-end test runs the tarball, in queue mode.
describe('installed from a git URL into single-process n8n', () => {
	let cluster: Cluster;
	beforeAll(
		async () => void (cluster = await Cluster.start({ workers: 0, install: installFromGit })),
		900_000,
	);
	afterAll(cleanUp);

	it.each(STORES)('the package guards a webhook on %s', async (store) => {
		const site = await Site.open(cluster, store);
		const flow = await site.deploy(released('guarded-webhook'));
		await Promise.all([1, 1, 1, 2].map((id) => flow.send({ id: `evt_${id}` })));
		await flow.settled(4);
		await site.close();
		expect(site.provider.calls.map(({ body }) => body.event).sort()).toEqual(['evt_1', 'evt_2']);
	});
});
