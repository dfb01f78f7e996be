import { toStoreSettings } from '../../stores/credentials';
import { wordsOf } from '../../stores/faults';

describe('a connection string', () => {
	const read = (store, connectionString, fields = {}) =>
		toStoreSettings(store, { connectionString, ...fields });
	const usual = {
		host: 'db.example.com',
		port: 5432,
		user: 'ann',
		password: 'pw',
		database: 'shop',
	};
	const tls = { rejectUnauthorized: true };

	it.each([
		[' postgres://ann:pw@DB.example.com/shop\n', { tls: undefined }],
		['postgresql://ann:pw@db.example.com:6543/shop?pgbouncer=true', { port: 6543 }],
		[
			"psql 'postgresql://ann:pw@db.example.com/shop?sslmode=require&channel_binding=require'",
			{ tls },
		],
		['DATABASE_URL="postgres://ann:pw@db.example.com/shop?sslmode=disable"', { tls: undefined }],
		['jdbc:postgresql://db.example.com/shop?user=ann&password=p+@w', { password: 'p+@w' }],
		['postgres://ann:p%40w%2F@db.example.com/shop', { password: 'p@w/' }],
		['postgres://ann:12#p@:/w?%@db.example.com/shop', { password: '12#p@:/w?%' }],
		['postgres://ann:pw@[::1]/', { host: '::1', database: 'ann' }],
	])('%j is read for Postgres', (text, expected) => {
		expect(read('postgres', text)).toMatchObject({ ...usual, ...expected });
	});

	it.each([
		['redis://cache', { user: '', password: '', port: 6379, database: 0, tls: undefined }],
		['redis://pw@cache/2', { user: '', password: 'pw', database: 2 }],
		['rediss://default:pw@cache:6380', { user: 'default', password: 'pw', port: 6380, tls }],
		['redis-cli --tls -u redis://default:pw@cache:6379', { password: 'pw', tls }],
	])('%j is read for Redis', (text, expected) => {
		expect(read('redis', text)).toMatchObject({ host: 'cache', ...expected });
	});

	it('takes the Password in place of a stand-in for it', () => {
		const text = 'postgres://ann:[YOUR-PASSWORD]@db.example.com/shop';
		expect(() => read('postgres', text)).toThrow('only a stand-in for the password');
		expect(read('postgres', text, { password: 'pw' })).toMatchObject(usual);
	});

	it.each([
		['redis://:hunter2@cache', 'is not that of a Postgres server'],
		['host=db password=hunter2', 'is not that of a Postgres server'],
		['postgres://ann:hunter2@one,two/shop', 'does not name one server'],
		['postgres://ann:hunter2', 'does not name one server'],
	])('%j is refused, and not repeated', (text, flaw) => {
		expect(() => read('postgres', text)).toThrow(
			expect.objectContaining({
				message: `"Connection String" in the credential ${flaw}`,
				withRemedy: expect.not.stringContaining('hunter2'),
			}),
		);
	});
});

describe("a server's error", () => {
	it.each(['a', 'postgres', 'password'])(
		'does not show by a gap that the password is %j',
		(password) => {
			const message = 'password authentication failed for user "postgres"';
			expect(wordsOf(new Error(message), { password })).toBe(message);
		},
	);

	it('does not echo a password, however short', () => {
		const echo = new Error("ERR unknown command 'auth', with args beginning with: 'pw' ");
		expect(wordsOf(echo, { password: 'pw' })).toBe("ERR unknown command 'auth'");
		const password = 'correct-horse-battery';
		expect(wordsOf(new Error(`bad login ${password}`), { password })).toBe('bad login ***');
	});
});
