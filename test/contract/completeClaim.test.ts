import { Client } from 'pg';

import { REASONS } from '../../core/claims/store';
import { digestOf, randomToken } from '../../core/ids';
import { queueIn } from '../support/queues';
import { PASSWORD } from '../support/servers';
import { claimOf, useServer } from '../support/stores';

describe('idempotency_complete_claim', () => {
	const kit = useServer('postgres');
	const A = digestOf('a');
	const WRITE = 'INSERT INTO payments SELECT $2 WHERE idempotency.idempotency_complete_claim($1)';
	let scope: string;
	let client: Client;
	beforeAll(async () => {
		await kit.open().connection.ready();
		await kit.sql(`
			CREATE TABLE payments (scope text); CREATE ROLE shop LOGIN PASSWORD '${PASSWORD}';
			GRANT INSERT ON payments TO shop; GRANT USAGE ON SCHEMA idempotency TO shop`);
	});
	beforeEach(async () => {
		scope = randomToken();
		client = new Client({ ...kit.server.credential, user: 'shop' }).on('error', () => undefined);
		await client.connect();
	});
	afterEach(() => client.end());

	const claim = async (changes = {}) => {
		const request = claimOf(['a'], changes);
		await kit.claims().claim(scope, request);
		return scope + A + request.token;
	};
	const outcome = async () => ({
		state: (await kit.claims().inspect(scope, [A])).records.get(A)?.state,
		rows: (await kit.sql('SELECT FROM payments WHERE scope = $1', [scope])).length,
	});

	it('commits with the write, once, for a role that may only use the schema', async () => {
		const ticket = await claim();
		await client.query(WRITE, [` ${ticket} `, scope]);
		await expect(client.query(WRITE, [ticket, scope])).rejects.toThrow('no longer holds its claim');
		expect(await outcome()).toEqual({ state: 'done', rows: 1 });
	});

	it('rolls back with the write', async () => {
		const ticket = await claim();
		await client.query('BEGIN');
		await client.query(WRITE, [ticket, scope]);
		await client.query('ROLLBACK');
		expect(await outcome()).toEqual({ state: 'running', rows: 0 });
	});

	it('stores a result for duplicates', async () => {
		await client.query(`SELECT idempotency.idempotency_complete_claim($1, '{"id": 7}')`, [
			await claim(),
		]);
		expect((await kit.claims().claim(scope, claimOf(['a']))).records.get(A)?.result).toBe(
			'{"id": 7}',
		);
	});

	it('raises for an attempt whose lease has lapsed, before and after another takes over', async () => {
		const stale = await claim({ leaseMs: 1 });
		await queueIn(kit.open()).clockPasses(2);
		await expect(client.query(WRITE, [stale, scope])).rejects.toThrow('no longer holds its claim');
		await claim({ takeOver: REASONS });
		await expect(client.query(WRITE, [stale, scope])).rejects.toThrow('no longer holds its claim');
		expect(await outcome()).toEqual({ state: 'running', rows: 0 });
	});

	it.each([null, '', 'undefined', 'evt_1'])('raises for the ticket %j', async (ticket) => {
		await expect(client.query(WRITE, [ticket, scope])).rejects.toThrow('not the ticket of a claim');
	});

	it('limits how long a frozen transaction can keep the key locked, and only that transaction', async () => {
		const limit = async () =>
			(await client.query('SHOW idle_in_transaction_session_timeout')).rows[0]
				.idle_in_transaction_session_timeout;
		await client.query('BEGIN');
		await client.query(WRITE, [await claim(), scope]);
		expect(await limit()).toBe('30s');
		await client.query('COMMIT');
		expect(await limit()).toBe('0');
	});
});
