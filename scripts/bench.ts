// Runs the benchmark on the Node.js that n8n runs on, which the peers need too.

import { join } from 'node:path';

import execa from 'execa';

import { installNode, npm, ROOT } from '../test/support/n8n/install';
import { withProgress } from '../test/support/progress';

async function main(): Promise<void> {
	const node = await installNode();
	await withProgress('Installing the peers', () =>
		npm(['ci', '--ignore-scripts'], join(ROOT, 'bench')),
	);
	const args = ['--expose-gc', '--import', 'tsx', 'bench/run.ts', ...process.argv.slice(2)];
	process.exitCode = (
		await execa(node, args, { cwd: ROOT, stdio: 'inherit', reject: false })
	).exitCode;
}

void main();
