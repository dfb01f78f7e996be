import assert from 'node:assert/strict';

import type { Pool } from 'pg';

import { under, type Load, type Runner } from '../measure';

/** What one would write by hand: no lease, no token and no second index. Ours is never prepared, for a pooler's sake. */
export async function bareSql(pool: Pool, load: Load, prepared: boolean): Promise<Runner> {
	const { size } = load;
	await pool.query(
		'CREATE TABLE IF NOT EXISTS seen (key text PRIMARY KEY, state text NOT NULL, at timestamptz NOT NULL)',
	);
	const [rows, match] = size === 1 ? ['$1::text', '$1'] : ['unnest($1::text[])', 'ANY ($1)'];
	const claim = `INSERT INTO seen SELECT ${rows}, 'running', now() ON CONFLICT DO NOTHING RETURNING key`;
	const complete = `UPDATE seen SET state = 'done', at = now() WHERE key = ${match}`;
	return under(prepared ? 'bare SQL' : 'bare SQL unprepared', load, async (batch) => {
		const values = [size === 1 ? batch[0].id : batch.map(({ id }) => id)];
		assert.equal(
			(await pool.query({ name: prepared ? 'claim' : '', text: claim, values })).rowCount,
			size,
		);
		await pool.query({ name: prepared ? 'complete' : '', text: complete, values });
	});
}
