import { unescape } from 'node:querystring';

import { KEY_VARIABLE, keyIn } from '../core/intake/intakeServer';
import { Problem } from '../core/problem';
import type { StoreSettings } from '../stores';
import { toStoreSettings } from '../stores/credentials';

export const USAGE = `idempotency-intake verifies, stores and answers the webhooks of Dedup Webhook Trigger, without n8n.
It takes no arguments, and reads these environment variables:

  IDEMPOTENCY_STORE_URL       postgres://user@host:5432/database or redis://host:6379/0, the trigger's store.
                              Other fields of its credential go into the query, such as ?schema=orders.
  IDEMPOTENCY_STORE_PASSWORD  The store's password, unless it is in the URL.
  ${KEY_VARIABLE}      32 characters or more. n8n's main process needs the same.
  IDEMPOTENCY_INTAKE_URL      The address by which senders reach it, if that is not n8n's.
  IDEMPOTENCY_INTAKE_HOST     Where it listens, 127.0.0.1 by default.
  IDEMPOTENCY_INTAKE_PORT     5680 by default.`;

export interface Config {
	store: StoreSettings;
	key: string;
	/** Without a slash at its end. */
	url?: string;
	host: string;
	port: number;
}

const STORES = new Map<string, StoreSettings['store']>([
	['postgres:', 'postgres'],
	['postgresql:', 'postgres'],
	['redis:', 'redis'],
	['rediss:', 'redis'],
]);

const TLS_FIELDS = ['tls', 'caCertificate', 'allowUnauthorizedCerts'];
const QUERY_FIELDS = {
	postgres: ['schema', ...TLS_FIELDS, 'sslmode'],
	redis: [
		'prefix',
		...TLS_FIELDS,
		'topology',
		'otherHosts',
		'primaryName',
		'sentinelUser',
		'sentinelPassword',
	],
};

// Never repeats the value, which may hold a password.
function invalid(variable: string, flaw: string, remedy: string): Problem {
	return new Problem('invalid_environment', `${variable} ${flaw}`, remedy);
}

export function readConfig(environment: NodeJS.ProcessEnv): Config {
	const text = (variable: string): string => environment[variable]?.trim() ?? '';
	const store = readStore(text('IDEMPOTENCY_STORE_URL'), environment.IDEMPOTENCY_STORE_PASSWORD);
	const key = keyIn(environment);
	if (key === undefined) {
		throw invalid(
			KEY_VARIABLE,
			'is not set',
			'Make one with "openssl rand -hex 32", and give it to n8n and to the intake server.',
		);
	}
	const port = Number(text('IDEMPOTENCY_INTAKE_PORT') || 5680);
	if (!Number.isInteger(port) || port < 0 || port > 65535)
		throw invalid('IDEMPOTENCY_INTAKE_PORT', 'is not a port', 'Use a whole number, such as 5680.');
	const url = readPublicUrl(text('IDEMPOTENCY_INTAKE_URL'));
	return { store, key, url, port, host: text('IDEMPOTENCY_INTAKE_HOST') || '127.0.0.1' };
}

function readPublicUrl(typed: string): string | undefined {
	if (typed === '') return undefined;
	const url = URL.canParse(typed) ? new URL(typed) : undefined;
	if (url && /^https?:$/.test(url.protocol)) return url.origin + url.pathname.replace(/\/+$/, '');
	throw invalid(
		'IDEMPOTENCY_INTAKE_URL',
		'is not a web address',
		'Use one such as https://hooks.example.com.',
	);
}

function readStore(typed: string, password?: string): StoreSettings {
	const refuse = (flaw: string, remedy: string): Problem =>
		invalid('IDEMPOTENCY_STORE_URL', flaw, remedy);
	const url = URL.canParse(typed) ? new URL(typed) : undefined;
	const store = url && STORES.get(url.protocol);
	if (!url || !store) {
		throw refuse(
			typed === '' ? 'is not set' : 'is not the address of a store',
			'Use postgres://user@host:5432/database or redis://host:6379/0, and put the password into IDEMPOTENCY_STORE_PASSWORD. See --help for more.',
		);
	}
	const { sslmode = 'disable', ...query } = Object.fromEntries(url.searchParams);
	// With a mistyped schema the server would make a store of its own, and never find a route.
	if ([...url.searchParams.keys()].some((name) => !QUERY_FIELDS[store].includes(name)))
		throw refuse(
			'has an unknown field in its query',
			`Use only ${QUERY_FIELDS[store].join(', ')}.`,
		);
	try {
		return toStoreSettings(store, {
			host: url.hostname,
			port: url.port,
			user: unescape(url.username),
			password: password || unescape(url.password),
			database: unescape(url.pathname.slice(1)),
			tls: url.protocol === 'rediss:' || sslmode !== 'disable',
			...query,
		});
	} catch (error) {
		const { message, remedy } = error as Problem;
		throw refuse(`stands for a credential, and ${message}`, remedy);
	}
}
