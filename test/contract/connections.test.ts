import { Client } from 'pg';

import { ticketsOf } from '../../core/claims/claimKeys';
import { cursorAt } from '../../core/claims/unfinished';
import { digestOf, randomToken } from '../../core/ids';
import { makeCertificates, type Certificates } from '../support/certificates';
import { queueIn } from '../support/queues';
import { freePort, PASSWORD, STORES } from '../support/servers';
import { claimOf, names, newNamespace, testButton, storeDone, useServer } from '../support/stores';
import { until } from '../support/until';

describe.each(STORES)('connections to %s', (name) => {
	const kit = useServer(name, () => ({ durable: true }));
	const test = testButton(name, kit);
	const scope = randomToken();

	it('set up an empty store once, however many arrive together', async () => {
		const namespace = newNamespace();
		const replies = await Promise.all(
			names(20).map(() => kit.claims(namespace).claim(scope, claimOf(['a']))),
		);
		expect(replies.filter(({ records }) => records.size === 0)).toHaveLength(1);
	});

	it('keep two schemas or prefixes apart, and treat their names as text', async () => {
		for (const odd of ['a"; drop schema public; --', "b' ]] $user *"]) {
			const { records } = await kit
				.claims({ schema: odd, prefix: odd })
				.claim(scope, claimOf(['a']));
			expect(records.size).toBe(0);
		}
	});

	it('take a credential as people type it', async () => {
		await kit.claims({ schema: 'typed', prefix: 'typed' }).claim(scope, claimOf(['a']));
		const untidy = {
			host: ' 127.0.0.1 ',
			port: ` ${kit.server.port} `,
			schema: ' Typed ',
			prefix: ' Typed: ',
		};
		expect((await kit.claims(untidy).claim(scope, claimOf(['a']))).records.size).toBe(1);
	});

	it('take a connection string in place of the single fields', async () => {
		const { host, port } = kit.server.credential;
		const login = name === 'postgres' ? 'postgres' : '';
		const stale = { host: 'localhost', port: 1, user: 'nobody', password: 'old', database: 9 };
		const connectionString = `${name}://${login}:${PASSWORD}@${host}:${port}`;
		expect(await test({ ...stale, connectionString })).toBe('OK: Connected');
	});

	it('give the first answer when a reply is lost', async () => {
		const proxy = await kit.proxy();
		const store = kit.claims({ port: proxy.port });
		await storeDone(store, scope, claimOf(['old']));
		const request = claimOf(['new', 'old']);
		proxy.repliesToLose = 1;
		const { records } = await store.claim(scope, request);
		expect([...records]).toMatchObject([[digestOf('old'), { duplicates: 1 }]]);
		proxy.repliesToLose = 1;
		expect(
			await store.complete(scope, { ...request, tickets: ticketsOf(request).slice(0, 1) }),
		).toEqual(new Set());
		expect(proxy.repliesToLose).toBe(0);
	});

	it('give up on a connection that has gone silent, and use a new one', async () => {
		const proxy = await kit.proxy();
		const store = kit.claims({ port: proxy.port });
		await store.inspect(scope, []);
		proxy.silence();
		expect((await store.claim(scope, claimOf(['silent']))).records.size).toBe(0);
		await until('the silent one to close', () => proxy.connections === 1);
	});

	it('are few, close when idle, and open again', async () => {
		const proxy = await kit.proxy();
		const store = kit.open({ port: proxy.port }, 300).claims;
		let most = 0;
		await Promise.all(
			names(100).map(async (key) => {
				await store.claim(scope, claimOf([key]));
				most = Math.max(most, proxy.connections);
			}),
		);
		expect(most).toBeLessThanOrEqual(4);
		await until('them to close', () => proxy.connections === 0);
		expect((await store.claim(scope, claimOf(['k0']))).records.size).toBe(1);
	});

	describe('the Test button', () => {
		it('passes, and leaves no connection', async () => {
			const proxy = await kit.proxy();
			expect(await test({ port: proxy.port })).toBe('OK: Connected');
			await until('it to close', () => proxy.connections === 0);
		});

		it('names a wrong password without repeating it', async () => {
			expect(await test({ password: `${PASSWORD}!` })).toMatch(
				/^Error: .* rejected the .*password.* Check "User" and "Password"/,
			);
		});

		it('names a missing password', async () => {
			expect(await test({ password: '' })).toMatch(/^Error: .*needs a password/);
		});

		it('names a server that is not there', async () => {
			expect(await test({ port: await freePort() })).toMatch(
				/^Error: .* at 127.0.0.1:\d+ refused the connection/,
			);
		});

		it('names TLS when the server has none', async () => {
			expect(await test({ tls: true })).toMatch(/^Error: .*"TLS" in the credential/);
		});

		it('refuses a connection string as the host without repeating it', async () => {
			expect(await test({ host: `${name}://me:${PASSWORD}@127.0.0.1` })).toMatch(
				/^Error: "Host" .* Paste it into "Connection String"/,
			);
		});

		it('names a database that does not exist', async () => {
			expect(await test({ database: '99' })).toMatch(/^Error: .*Check "Database"/);
		});
	});
});

describe.each(STORES)('TLS to %s', (name) => {
	let certificates: Certificates;
	const kit = useServer(name, async () => ({
		durable: true,
		tls: (certificates = await makeCertificates()),
	}));
	const test = testButton(name, kit);

	it('trusts a pasted authority, even with its line breaks lost', async () => {
		for (const caCertificate of [
			certificates.authority,
			certificates.authority.replaceAll('\n', ' '),
		]) {
			expect(await test({ tls: true, caCertificate })).toBe('OK: Connected');
		}
	});

	it('refuses an unknown authority unless told not to check', async () => {
		expect(await test({ tls: true })).toMatch(/^Error: The TLS certificate .* is not trusted/);
		expect(await test({ tls: true, allowUnauthorizedCerts: true })).toBe('OK: Connected');
	});

	it('refuses a certificate for another name', async () => {
		expect(
			await test({ tls: true, caCertificate: certificates.authority, host: 'localhost' }),
		).toMatch(/^Error: The TLS certificate .* is not valid/);
	});
});

describe('Postgres', () => {
	const kit = useServer('postgres', () => ({ durable: true }));
	const test = testButton('postgres', kit);

	it('names missing rights, and needs none beyond a schema of its own', async () => {
		await kit.sql(`CREATE ROLE limited LOGIN PASSWORD '${PASSWORD}'; CREATE SCHEMA theirs`);
		for (const schema of ['absent', 'theirs']) {
			expect(await test({ user: 'limited', schema })).toMatch(
				/^Error: The user "limited" lacks rights/,
			);
		}
		await kit.sql('CREATE SCHEMA own AUTHORIZATION limited');
		expect(await test({ user: 'limited', schema: 'own' })).toBe('OK: Connected');
	});

	it('refuses a newer format', async () => {
		await test({ schema: 'newer' });
		await kit.sql('INSERT INTO newer.idempotency_format VALUES (999)');
		expect(await test({ schema: 'newer' })).toMatch(/^Error: .* has format 999.* Update n8n-nodes/);
	});

	it('gives up on a locked key in the server too, so that nothing commits after its caller was told it failed', async () => {
		const [store, scope] = [kit.claims({ schema: 'locked' }), randomToken()];
		await store.claim(scope, claimOf(['held']));
		const locker = new Client(kit.server.credential);
		await locker.connect();
		await locker.query('BEGIN; SELECT FROM locked.idempotency_claims FOR UPDATE');
		await expect(store.claim(scope, claimOf(['held', 'new']))).rejects.toThrow('stayed locked');
		expect(await kit.sql('SELECT FROM pg_locks WHERE NOT granted')).toEqual([]);
		await locker.end();
	});

	it('creates a dropped schema again', async () => {
		const store = kit.claims({ schema: 'dropped' });
		await store.inspect(randomToken(), []);
		await kit.sql('DROP SCHEMA dropped CASCADE');
		expect((await store.claim(randomToken(), claimOf(['a']))).records.size).toBe(0);
	});

	it('deletes expired rows as new keys arrive, and no others', async () => {
		const [store, scope] = [kit.claims({ schema: 'swept' }), randomToken()];
		await store.claim(scope, claimOf(['crashed'], { leaseMs: 1, keepMs: 1 }));
		await store.claim(scope, claimOf(names(50, 'lock'), { leaseMs: 1, ephemeral: true }));
		await storeDone(store, scope, claimOf(names(100, 'old'), { keepMs: 1 }));
		await kit.sql('SELECT pg_sleep(0.002)');
		await store.claim(scope, claimOf(names(100, 'new')));
		expect(await kit.sql('SELECT count(*)::int FROM swept.idempotency_claims')).toEqual([
			{ count: 101 },
		]);
	});
});

describe('Redis', () => {
	const kit = useServer('redis');
	const test = testButton('redis', kit);
	afterEach(() => kit.redis('CONFIG', 'SET', 'maxmemory', 0));

	it('refuses new work when it is full, but finishes what it has accepted', async () => {
		const [store, scope, request] = [kit.open(), randomToken(), claimOf(['a'])];
		const queue = queueIn(store);
		await queue.enqueue(['x']);
		await store.claims.claim(scope, request);
		await kit.redis('CONFIG', 'SET', 'maxmemory', 1);
		await expect(queue.enqueue(['y'])).rejects.toThrow('out of memory');
		await store.claims.renew(scope, request);
		await store.claims.complete(scope, { ...request, tickets: ticketsOf(request) });
		const run = await queue.take();
		await store.jobs.renew(queue.id, run.ticket, 1000);
		await run.done();
		expect(await queue.counts()).toMatchObject({ waiting: 0, running: 0 });
	});

	it('goes on listing after claims have been evicted', async () => {
		const [store, scope, request] = [
			kit.claims({ prefix: 'evicted' }),
			randomToken(),
			claimOf(names(9)),
		];
		await store.claim(scope, request);
		await store.interrupt(scope, ticketsOf(request), 'failed');
		await kit.redis('DEL', ...names(7).map((key) => `evicted:{${scope}}:c:${digestOf(key)}`));
		const listed = await store.list(scope, {
			list: 'interrupted',
			after: cursorAt(0),
			olderThanMs: 0,
			limit: 3,
			withInput: false,
		});
		expect(listed.map(({ key }) => key).sort()).toEqual(['k7', 'k8']);
		expect(await store.count(scope, 0)).toMatchObject({ interrupted: { count: 2 } });
	});

	it('names missing rights, and needs only those that it names', async () => {
		const grant = (rules: string) =>
			kit.redis('ACL', 'SETUSER', 'limited', 'on', `>${PASSWORD}`, ...rules.split(' '));
		await grant('~idempotency:* +@read +@write +@connection');
		expect(await test({ user: 'limited' })).toMatch(/^Error: The user lacks rights.*@scripting/);
		await grant('+@scripting +time +info');
		expect(await test({ user: 'limited' })).toBe('OK: Connected');
	});

	it('refuses a newer format', async () => {
		await kit.redis('SET', 'newer:format', 999);
		expect(await test({ prefix: 'newer' })).toMatch(/^Error: .* has format 999.* Update n8n-nodes/);
	});

	it("keeps a scope's keys in one cluster slot, and leaves none behind a dead lock", async () => {
		const [store, scope] = [kit.claims({ prefix: 'slots' }), randomToken()];
		await store.claim(scope, claimOf(['dead'], { leaseMs: 1, ephemeral: true }));
		await until(
			'the lapse',
			async () => (await store.inspect(scope, [digestOf('dead')])).records.size === 0,
		);
		await store.claim(scope, claimOf(['live'], { ephemeral: true }));
		expect((await kit.redis('KEYS', 'slots:{*')).sort()).toEqual([
			`slots:{${scope}}:c:${digestOf('live')}`,
			`slots:{${scope}}:unlisted`,
		]);
	});
});
