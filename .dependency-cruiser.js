const forbid = (name, from, to) => ({ name, severity: 'error', from, to });
const N8N = '^(nodes|credentials|runtime|admin|n8n)/|node_modules/n8n-';
const driver = (names) => `node_modules/(@types/)?(${names})/`;

/** From the top down. Each of these may import only those after it, and core/. */
const LAYERS = [
	'nodes',
	'runtime/attention',
	'runtime/queue',
	'runtime/report',
	'runtime/resume',
	'runtime/calls',
	'runtime/session',
	'runtime/node',
	'runtime/wiring',
	'admin',
	'n8n',
];

module.exports = {
	forbidden: [
		forbid('no-cycles', {}, { circular: true }),
		forbid('no-missing-modules', {}, { couldNotResolve: true }),
		...LAYERS.slice(1).map((layer, above) =>
			forbid(
				`${layer}-imports-nothing-above`,
				{ path: `^${layer}/` },
				{ path: `^(${LAYERS.slice(0, above + 1).join('|')})/` },
			),
		),
		forbid('n8n-knows-no-store', { path: '^n8n/' }, { path: '^stores/' }),
		forbid(
			'core-stands-alone',
			{ path: '^core/' },
			{ path: ['^stores/', N8N, driver('pg|ioredis')] },
		),
		forbid('intake-knows-no-n8n', { path: '^intake/' }, { path: N8N }),
		forbid('only-its-command-loads-intake', { pathNot: '^intake/' }, { path: '^intake/' }),
		forbid('stores-know-no-n8n', { path: '^stores/' }, { path: N8N }),
		forbid(
			'postgres-knows-no-redis',
			{ path: '^stores/postgres/' },
			{ path: ['^stores/redis/', driver('ioredis')] },
		),
		forbid(
			'redis-knows-no-postgres',
			{ path: '^stores/redis/' },
			{ path: ['^stores/postgres/', driver('pg')] },
		),
		forbid(
			'only-stores-know-a-driver',
			{ path: '^(nodes|runtime|admin|n8n|intake)/' },
			{ path: ['^stores/(postgres|redis)/', driver('pg|ioredis')] },
		),
		forbid(
			'nodes-know-no-other-node',
			{ path: '^nodes/([^/]+)/' },
			{ path: '^nodes/', pathNot: '^nodes/(fields|$1)/' },
		),
		// All that it needs to know of a queue is in runtime/session/sender.ts.
		forbid(
			'guard-knows-no-jobs',
			{ path: '^nodes/IdempotencyGuard/' },
			{ path: '^(core/jobs/|runtime/node/(itemJobs|executionState))' },
		),
		forbid(
			'guard-loads-no-queue',
			{ path: '^nodes/IdempotencyGuard/' },
			{
				path: '^(runtime/(queue|resume|calls)|core/jobs)/',
				pathNot:
					'^core/jobs/(store|newJob|progress|admin|history|owners|heldJobs|attemptOutcome|jobTracker|partlyEnqueued)\\.ts$',
				reachable: true,
			},
		),
	],
	options: {
		doNotFollow: { path: 'node_modules' },
		// Imports of types count too.
		tsPreCompilationDeps: true,
		enhancedResolveOptions: {
			exportsFields: ['exports'],
			conditionNames: ['require', 'node', 'default'],
		},
	},
};
