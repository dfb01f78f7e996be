// Runs the suites on other servers and other versions of n8n than `npm test` does. Needs micromamba.

import { existsSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { parseArgs } from 'node:util';

import execa from 'execa';

import { N8N_1, npm, ROOT } from '../test/support/n8n/install';
import { find } from '../test/support/programs';
import { runScript } from '../test/support/script';

/** Not in the cache, which the user that Postgres runs as may not enter. */
const PROGRAMS = join(tmpdir(), 'idempotency-guard-versions');

/** The suites that need no connection of their own to the server, and no restart of it. */
const THROUGH_A_POOLER =
	'/(claims|unfinished|revisions|jobs|jobModel|checkpoints|history|tenants|versions|outbox)\\.test';

/** The suites that set their servers up with commands or dumps of Redis 7. */
const SET_UP_FOR_REDIS_7 = '/(connections|deployments|formats)\\.test';

const ONLY_ON_POSTGRES = 'postgres|pgbouncer|outbox';

/** Installs a package from conda-forge, and gives a PATH that has its programs first. */
async function conda(spec: string): Promise<NodeJS.ProcessEnv> {
	if (!find('micromamba'))
		throw new Error('micromamba is not installed. See https://mamba.readthedocs.io.');
	const prefix = join(PROGRAMS, spec.replace(/\W/g, '-'));
	const bin = join(prefix, 'bin');
	if (!existsSync(bin))
		await execa('micromamba', [
			'create',
			'-y',
			'--always-copy',
			'--override-channels',
			'-c',
			'conda-forge',
			'-p',
			prefix,
			spec,
		]);
	if (existsSync(join(bin, 'valkey-server')) && !existsSync(join(bin, 'redis-server')))
		symlinkSync('valkey-server', join(bin, 'redis-server'));
	return { PATH: bin + delimiter + process.env.PATH };
}

const run = (program: string, args: string[], env: NodeJS.ProcessEnv) =>
	execa(program, args, { cwd: ROOT, env, stdio: 'inherit' });

const jest = (env: NodeJS.ProcessEnv, project: string, ...args: string[]) =>
	run('npx', ['jest', '--verbose=false', '--selectProjects', project, ...args], env);

/** The store suites, less the tests that name the other store. */
const storeSuites = (env: NodeJS.ProcessEnv, without: string, ...args: string[]) =>
	jest(env, 'contract', '--maxWorkers', '2', '--testNamePattern', `^(?!.*(${without}))`, ...args);

async function onServer(
	spec: string,
	program: string,
	without: string,
	...args: string[]
): Promise<string> {
	const env = await conda(spec);
	await storeSuites(env, without, ...args);
	return (await execa(program, ['--version'], { env })).stdout;
}

const RUNS: Record<string, () => Promise<string>> = {
	'postgres-oldest': () => onServer('postgresql=13', 'postgres', 'redis'),
	'postgres-newest': () => onServer('postgresql', 'postgres', 'redis'),
	async pgbouncer() {
		await storeSuites(
			{ TEST_PGBOUNCER: '1' },
			'redis|announces changes',
			'--testPathPatterns',
			THROUGH_A_POOLER,
		);
		return (await execa(find('pgbouncer')!, ['--version'])).stdout.split('\n')[0];
	},
	'redis-oldest': () =>
		onServer(
			'redis-server=6.2',
			'redis-server',
			ONLY_ON_POSTGRES,
			'--testPathIgnorePatterns',
			SET_UP_FOR_REDIS_7,
		),
	valkey: () => onServer('valkey-server', 'redis-server', ONLY_ON_POSTGRES),
	async 'n8n-1'() {
		await jest({}, 'n8n1');
		return N8N_1;
	},
	async 'n8n-newest'() {
		const { stdout: TEST_N8N } = await npm(['view', 'n8n', 'version'], ROOT);
		await jest({ TEST_N8N }, 'workflow', '--maxWorkers', '2');
		await jest({ TEST_N8N }, 'e2e');
		return TEST_N8N;
	},
	async actionlint() {
		await run('actionlint', [], await conda('actionlint'));
		return '.github/workflows';
	},
	async compose() {
		const env = {
			...(await conda('docker-compose')),
			POSTGRES_PASSWORD: 'any',
			N8N_ENCRYPTION_KEY: 'any',
		};
		await run(
			'docker-compose',
			['-f', 'examples/compose.yaml', '--profile', 'intake', 'config', '--quiet'],
			env,
		);
		return 'examples/compose.yaml';
	},
};

void runScript(async () => {
	const { values } = parseArgs({ options: { only: { type: 'string', default: '' } } });
	const chosen = Object.entries(RUNS).filter(([name]) =>
		new RegExp(values.only.trim(), 'i').test(name),
	);
	if (chosen.length === 0)
		throw new Error(`--only matches none of: ${Object.keys(RUNS).join(', ')}`);
	const results: string[] = [];
	for (const [name, check] of chosen) {
		console.log(`\n${name}`);
		const result = await check().then(
			(what) => `passed: ${what}`,
			(error: Error) => {
				process.exitCode = 1;
				return `FAILED: ${error.message.slice(0, 300)}`;
			},
		);
		results.push(`${name.padEnd(16)} ${result}`);
	}
	console.log(`\n${results.join('\n')}`);
});
