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
	// ts-node compiles as the build does. tsx would add a cost to every function that is created.
	const args = [
		'--require',
		'./bench/node_modules/ts-node/register/transpile-only',
		'bench/run.ts',
		...process.argv.slice(2),
	];
	process.exitCode = (
		await execa(node, args, { cwd: ROOT, stdio: 'inherit', reject: false })
	).exitCode;
}

void main();
