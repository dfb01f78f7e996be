const forbid = (name, from, to) => ({ name, severity: 'error', from, to });
const N8N = '^(nodes|credentials)/|node_modules/n8n-';
const driver = (names) => `node_modules/(@types/)?(${names})/`;

module.exports = {
	forbidden: [
		forbid('no-cycles', {}, { circular: true }),
		forbid('no-missing-modules', {}, { couldNotResolve: true }),
		forbid(
			'core-stands-alone',
			{ path: '^core/' },
			{ path: ['^stores/', N8N, driver('pg|ioredis')] },
		),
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
			'nodes-know-no-driver',
			{ path: '^nodes/' },
			{ path: ['^stores/(postgres|redis)/', driver('pg|ioredis')] },
		),
		forbid(
			'nodes-know-no-other-node',
			{ path: '^nodes/([^/]+)/' },
			{ path: '^nodes/', pathNot: '^nodes/(shared|$1)/' },
		),
		// A Guard may run inside a job, so it does know the rules and the tracker of held jobs.
		forbid(
			'guard-loads-no-queue',
			{ path: '^nodes/IdempotencyGuard/' },
			{
				path: '^(nodes/shared/queue|core/jobs)/',
				pathNot: '^core/jobs/(store|admin|history|heldJobs|jobTracker|partlyEnqueued)\\.ts$',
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
