import assert from 'node:assert/strict';

import type { Pool } from 'pg';

import { inBatches, type Runner } from '../measure';

/** What one would write by hand: no lease, no token and no second index. Ours is never prepared, for a pooler's sake. */
export async function bareSql(pool: Pool): Promise<Runner> {
	await pool.query(
		'CREATE TABLE seen (key text PRIMARY KEY, state text NOT NULL, at timestamptz NOT NULL)',
	);
	const claim = `INSERT INTO seen VALUES ($1, 'running', now()) ON CONFLICT DO NOTHING RETURNING key`;
	const complete = `UPDATE seen SET state = 'done', at = now() WHERE key = $1`;
	return inBatches('bare SQL', 1, async ([{ id }]) => {
		assert.equal((await pool.query({ name: 'claim', text: claim, values: [id] })).rowCount, 1);
		await pool.query({ name: 'complete', text: complete, values: [id] });
	});
}
