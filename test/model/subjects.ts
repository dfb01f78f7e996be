// Both stores with their own SQL and Lua, on a clock that can be moved forward. Each operation moves it by a
// millisecond, so that no two fall into the same one in one store only.

import { Redis } from 'ioredis';
import { Client } from 'pg';

import { toStoreSettings } from '../../stores/credentials';
import { createStore } from '../../stores';
import { BusyQueues } from '../../stores/busyQueues';
import { RemoteClaimStore } from '../../stores/claimStore';
import { HistoryStore } from '../../stores/historyStore';
import { Inbox } from '../../stores/inbox';
import { RemoteJobStore } from '../../stores/jobStore';
import { scripts } from '../../stores/redis/driver';
import { HOST, PASSWORD, startServer } from '../support/servers';

/** The unit of all times in a sequence. Beside it, the real time that passes makes no difference. */
export const TICK_MS = 3_600_000;

type Run = (name: string, scope: string, request: object) => Promise<any>;

export type Subject = Awaited<ReturnType<typeof openPostgres>>;

function subjectOf(
	name: string,
	run: Run,
	rest: { tick(): Promise<unknown>; clear(): Promise<unknown>; close(): unknown },
) {
	const subject = {
		name,
		/** Whether each operation is sent twice, as if its first reply were lost. */
		stutters: false,
		/** How many it has been given, not counting those repeats. */
		operations: 0,
		...rest,
	};
	const transport = {
		async run(...args: Parameters<Run>) {
			subject.operations++;
			if (subject.stutters) await run(...args);
			return await run(...args);
		},
	};
	return Object.assign(subject, {
		transport,
		inbox: new Inbox(transport),
		busyQueues: new BusyQueues(transport, false),
		claims: new RemoteClaimStore(transport),
		jobs: new RemoteJobStore(transport),
		history: new HistoryStore(transport),
	});
}

export async function openPostgres() {
	const { credential } = await startServer('postgres', { args: ['-c', 'synchronous_commit=off'] });
	const store = createStore(toStoreSettings('postgres', credential));
	await store.connection.ready().finally(() => store.close());
	const client = new Client(credential);
	await client.connect();
	// The operations then find these clocks before Postgres's own.
	await client.query(`
		CREATE FUNCTION idempotency.now() RETURNS timestamptz LANGUAGE sql STABLE
		AS $$ SELECT pg_catalog.now() + current_setting('model.ahead')::interval $$;
		CREATE FUNCTION idempotency.clock_timestamp() RETURNS timestamptz LANGUAGE sql
		AS $$ SELECT pg_catalog.clock_timestamp() + current_setting('model.ahead')::interval $$;
		DO $$ DECLARE routine regprocedure; BEGIN
			FOR routine IN SELECT oid FROM pg_proc WHERE proconfig::text LIKE '%search_path=idempotency%' LOOP
				EXECUTE format('ALTER FUNCTION %s SET search_path = idempotency, pg_catalog', routine);
			END LOOP;
		END $$;
		ALTER TABLE idempotency.idempotency_inbox ALTER received_at SET DEFAULT idempotency.now();
		SET timezone = 'UTC'; SET model.ahead = '0'`);
	let aheadMs = 0;
	const run: Run = async (name, scope, request) => {
		const text = `SELECT idempotency.idempotency_${name}($1, $2) AS reply FROM set_config('model.ahead', $3, true)`;
		const values = [scope, JSON.stringify(request), `${++aheadMs} milliseconds`];
		return (await client.query({ name, text, values })).rows[0].reply;
	};
	return subjectOf('postgres', run, {
		tick: () => Promise.resolve((aheadMs += TICK_MS)),
		clear: () => Promise.resolve((aheadMs = 0)),
		close: () => client.end(),
	});
}

export async function openRedis(): Promise<Subject> {
	const { port } = await startServer('redis', { args: ['--appendonly', 'no'] });
	const client = new Redis({ host: HOST, port, password: PASSWORD });
	for (const [name, { numberOfKeys, lua }] of Object.entries(scripts))
		client.defineCommand(name, {
			numberOfKeys,
			lua: lua.replace('local now = ', 'local now = ARGV[2] + '),
		});
	let aheadMs = 0;
	const run: Run = async (name, scope, request) =>
		JSON.parse(
			await client[`run_${name}`](`model:{${scope}}:`, '', JSON.stringify(request), ++aheadMs),
		);
	// Keys expire by the real clock, so their times to live are cut instead.
	const age = `for _, key in ipairs(redis.call('KEYS', '*')) do
		local left = redis.call('PTTL', key)
		if left >= 0 then redis.call('PEXPIRE', key, left - ARGV[1]) end
	end`;
	return subjectOf('redis', run, {
		tick: () => ((aheadMs += TICK_MS), client.eval(age, 0, TICK_MS)),
		clear: () => ((aheadMs = 0), client.flushdb()),
		close: () => client.disconnect(),
	});
}
