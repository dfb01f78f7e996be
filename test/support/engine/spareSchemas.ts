import { Pool, type PoolConfig } from 'pg';

// The new name shuts out whatever the last test left running.
const reuse = (used: string, name: string) => `
	DO $$
	DECLARE
		space CONSTANT oid := to_regnamespace('${used}');
		step text;
	BEGIN
		IF space IS NULL THEN RETURN; END IF;
		ALTER SCHEMA ${used} RENAME TO ${name};
		FOR step IN
			SELECT format(CASE
				WHEN relkind = 'S' THEN 'ALTER SEQUENCE %s RESTART'
				WHEN relname LIKE 'idempotency%' THEN 'LOCK %1$s; DELETE FROM %1$s'
				ELSE 'DROP TABLE %s'
			END, oid::regclass)
			FROM pg_class
			WHERE relnamespace = space AND relkind IN ('r', 'S') AND relname <> 'idempotency_format'
			UNION ALL
			SELECT format('ALTER FUNCTION %s SET search_path = ${name}, pg_temp', oid::regprocedure)
			FROM pg_proc WHERE pronamespace = space AND proconfig IS NOT NULL
		LOOP
			EXECUTE step;
		END LOOP;
	END $$`;

/** The Postgres schemas of finished tests, since emptying one costs far less than a migration. */
export class SpareSchemas {
	private readonly names: string[] = [];
	private readonly pool: Pool;

	constructor(credential: PoolConfig) {
		// In a deadlock with a call left over from the last test, that call must be the one to fail.
		const options = '-c deadlock_timeout=1min';
		this.pool = new Pool({ ...credential, options, max: 1, allowExitOnIdle: true });
		// When Jest runs in one process, the server stops while this connection is idle.
		this.pool.on('error', () => undefined);
	}

	add(name: string): void {
		this.names.push(name);
	}

	/** Empties a spare schema and gives it that name. If there is none, the store makes its own. */
	async reuseAs(name: string): Promise<void> {
		const used = this.names.shift();
		if (used) await this.pool.query(reuse(used, name));
	}
}
