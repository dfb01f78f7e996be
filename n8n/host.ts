import { createRequire } from 'node:module';

import type { FunctionsBase, ITriggerFunctions } from 'n8n-workflow';

import { digestOf } from '../core/ids';
import type { Installation } from '../core/installations';
import { Problem } from '../core/problem';

export type Host = Pick<FunctionsBase, 'getInstanceId' | 'logger'>;

/** n8n puts its own modules on the path of a community package. */
export const requireFromN8n: (name: string) => unknown = createRequire(__filename);

/** n8n's own instance of a class that one of its modules exports. */
export function serviceOf<Service>(module: string, className: string): Service {
	const { Container } = requireFromN8n('@n8n/di') as { Container: { get(type: unknown): Service } };
	return Container.get((requireFromN8n(module) as Record<string, unknown>)[className]);
}

function n8nVersion(): string {
	try {
		return (requireFromN8n('n8n/package.json') as { version: string }).version;
	} catch {
		return 'of unknown version';
	}
}

/** n8n stops its triggers first, and can then wait a long time for its executions. */
export function isShuttingDown(): boolean {
	try {
		const module = 'n8n/dist/shutdown/shutdown.service';
		return serviceOf<{ isShuttingDown(): boolean }>(module, 'ShutdownService').isShuttingDown();
	} catch {
		// A needless report is better than none.
		return false;
	}
}

/** Gives nothing if n8n's database does not say. */
export async function publishedVersionOf(
	context: Pick<ITriggerFunctions, 'getWorkflow'>,
): Promise<string | undefined> {
	try {
		const workflows = serviceOf<{
			findOne(query: object): Promise<{ activeVersionId: string | null } | null>;
		}>('@n8n/db', 'WorkflowRepository');
		const query = { where: { id: context.getWorkflow().id }, select: ['id', 'activeVersionId'] };
		return (await workflows.findOne(query))?.activeVersionId ?? undefined;
	} catch {
		return undefined;
	}
}

export function unsupportedN8n(difference = 'does not let the node follow its execution'): Problem {
	return new Problem(
		'unsupported_n8n',
		`This n8n, ${n8nVersion()}, ${difference}`,
		'Update n8n-nodes-idempotency-guard, or go back to the version of n8n that you had before.',
	);
}

export function unsupportedEngine2(): Problem {
	return new Problem(
		'unsupported_n8n',
		'This workflow runs on n8n\'s "Engine 2.0", which does not let the node follow its execution',
		'Remove "engineType" from the workflow\'s settings, or paste its nodes into a new workflow that has the usual engine.',
	);
}

/** Tells n8n instances apart that share a store, since their execution IDs overlap. */
export function instanceOf(host: Pick<Host, 'getInstanceId'>): string {
	return digestOf(host.getInstanceId());
}

export type InstalledHost = Pick<FunctionsBase, 'getInstanceId' | 'getInstanceBaseUrl'>;

/** Where this n8n runs, by the settings of this process. */
export function installationOf(host: InstalledHost): Installation {
	const {
		DB_TYPE: type,
		DB_POSTGRESDB_HOST: server = 'localhost',
		DB_POSTGRESDB_PORT: port = '5432',
		DB_POSTGRESDB_DATABASE: name = 'n8n',
		DB_POSTGRESDB_SCHEMA: schema = 'public',
		DB_SQLITE_DATABASE: file = 'database.sqlite',
		DB_TABLE_PREFIX: prefix = '',
	} = process.env;
	const isPostgres = type === 'postgresdb';
	const place = isPostgres ? [name, schema === 'public' ? '' : schema] : [file];
	const { origin, pathname } = new URL(host.getInstanceBaseUrl());
	return {
		address: origin + pathname.replace(/\/+$/, ''),
		server: isPostgres ? `${server.toLowerCase()}:${port}` : 'sqlite',
		database: [...place, prefix].filter(Boolean).join('.'),
		isMain: !['worker', 'webhook'].includes(process.argv[2]),
	};
}

/** Whether the workflow has opted into "Engine 2.0", which does not run a trigger's `execute`. */
export function usesEngine2(context: object): boolean {
	const { workflow } = context as { workflow?: { settings?: { engineType?: string } } };
	return workflow?.settings?.engineType === 'v2';
}
