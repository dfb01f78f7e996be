import assert from 'node:assert/strict';

import { IdempotencyConfig, makeIdempotent } from '@aws-lambda-powertools/idempotency';
import { CachePersistenceLayer } from '@aws-lambda-powertools/idempotency/cache';
import { createClient } from '@redis/client';

import { HOST, PASSWORD, type Server } from '../../test/support/servers';
import { events, type Runner } from '../measure';
import { KEEP_MS } from '../ours';
import type { Stage } from '../stage';

/** It is given the ID itself, which spares it a JMESPath search. */
export async function powertools(stage: Stage, { port }: Server): Promise<Runner> {
	const client = await createClient({ socket: { host: HOST, port }, password: PASSWORD }).connect();
	stage.defer(() => client.destroy());
	const config = new IdempotencyConfig({ expiresAfterSeconds: KEEP_MS / 1000 });
	config.registerLambdaContext({ getRemainingTimeInMillis: () => 30_000 });
	let calls = 0;
	const handle = makeIdempotent((id: string) => Promise.resolve(void (id && calls++)), {
		persistenceStore: new CachePersistenceLayer({ client }),
		config,
	});

	return {
		name: 'Powertools',
		round(count) {
			const all = events(count);
			calls = 0;
			return async () => {
				for (const { id } of all) await handle(id);
				assert.equal(calls, count);
			};
		},
	};
}
