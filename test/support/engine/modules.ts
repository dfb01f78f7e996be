import { existsSync, readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

import { register } from 'tsx/cjs/api';

import { installN8n, N8N_2, PACKAGE, ROOT } from '../n8n/install';
import { PASSWORD } from '../servers';

/** Loaded before any test, because loading blocks the process for longer than a lease or a call may take. */
const BUILT_IN = [
	'aggregate',
	'code',
	'emailSend',
	'errorTrigger',
	'executeWorkflow',
	'executeWorkflowTrigger',
	'gotify',
	'httpRequest',
	'filter',
	'if',
	'manualTrigger',
	'merge',
	'n8n',
	'noOp',
	'postgres',
	'removeDuplicates',
	'respondToWebhook',
	'scheduleTrigger',
	'set',
	'splitInBatches',
	'splitOut',
	'stickyNote',
	'stopAndError',
	'stripe',
	'wait',
	'webhook',
];

export type Modules = Awaited<ReturnType<typeof loadModules>>;

/** n8n's engine and built-in nodes from the installed n8n, and this package's nodes from the source in `root`. */
export async function loadModules(root = ROOT) {
	// n8n makes its instance ID from this, and frozen stores name that ID.
	process.env.N8N_ENCRYPTION_KEY = PASSWORD;
	const { command } = await installN8n(N8N_2);
	const load = createRequire(command[1]);
	const [core, workflow] = [load('n8n-core'), load('n8n-workflow')];
	// As n8n does, so that a community package finds n8n's own modules.
	process.env.NODE_PATH = dirname(dirname(load.resolve('n8n/package.json')));
	load('node:module')._initPaths();
	// n8n times each match from a new thread, which is slow where every test builds workflows.
	workflow.setSafeRegexEngine({
		test: (pattern: string, text: string, flags?: string) => new RegExp(pattern, flags).test(text),
	});
	const { Container } = load('@n8n/di');
	const files = Container.get(core.BinaryDataService);
	await files.init();

	// It starts a timer that nothing can stop, which would keep Jest from ending.
	const { setInterval: start } = load('node:timers');
	const shared = load('node:vm').runInThisContext('globalThis');
	shared.setInterval = (...args: unknown[]) => start(...args).unref();
	const pools = load(
		'n8n-nodes-base/dist/utils/connection-pool-manager',
	).ConnectionPoolManager.getInstance(workflow.LoggerProxy);
	shared.setInterval = start;

	const sourceOf = (name: string) => join(root, 'nodes', name, `${name}.node.ts`);
	register();
	const builtIn = load('n8n-nodes-base/dist/known/nodes.json');
	const types = new Map<string, any>([
		...readdirSync(join(root, 'nodes'))
			.filter((name) => existsSync(sourceOf(name)))
			.map((name) => new (load(sourceOf(name))[name])())
			.map((type) => [`${PACKAGE}.${type.description.name}`, type] as const),
		...BUILT_IN.map((name) => {
			const { className, sourcePath } = builtIn[name];
			const type = new (load(join('n8n-nodes-base', sourcePath))[className])();
			return [`n8n-nodes-base.${name}`, type] as const;
		}),
	]);
	const getByName = (name: string) => {
		if (!types.has(name)) throw new Error(`${name} is not loaded. Add it to BUILT_IN.`);
		return types.get(name);
	};
	const getByNameAndVersion = (name: string, version?: number) =>
		workflow.NodeHelpers.getVersionedNodeType(getByName(name), version);
	return {
		load,
		/** Has all who load one of n8n's modules get these exports. */
		replace(name: string, exports: object) {
			load.cache[load.resolve(name)] = { exports, loaded: true } as NodeJS.Module;
		},
		/** Closes the connections that n8n's Postgres node keeps for its next run. */
		closePools() {
			pools.purgeConnections();
			load('pg-promise')().end();
		},
		core,
		workflow,
		files,
		stores: load(join(root, 'stores/index.ts')),
		logger: Container.get(load('@n8n/backend-common').Logger),
		nodeTypes: { getByName, getByNameAndVersion, getKnownTypes: () => ({}) },
	};
}
