import type { ClientConfig } from 'pg';

import { CALL_LIMIT_MS, CONNECT_LIMIT_MS, type Endpoint } from '../driver';
import { needsPassword, serverName } from '../faults';

export interface PostgresSettings extends Endpoint {
	database: string;
	schema: string;
}

export function clientConfig(settings: PostgresSettings): ClientConfig {
	return {
		host: settings.host,
		port: settings.port,
		database: settings.database,
		user: settings.user,
		// As a function, so that an empty password does not fall back to the host's PGPASSWORD.
		password: () => {
			if (settings.password === '') throw needsPassword(serverName('Postgres', settings));
			return settings.password;
		},
		ssl: settings.tls ?? false,
		application_name: 'n8n-idempotency-guard',
		connectionTimeoutMillis: CONNECT_LIMIT_MS,
		query_timeout: CALL_LIMIT_MS,
		keepAlive: true,
		keepAliveInitialDelayMillis: 30_000,
	};
}
