// Reads a connection string as hosting providers show it. pg's own parser would read the files that one names.

import { unescape } from 'node:querystring';

import type { Fields } from '../core/keys/canonical';
import { Problem } from '../core/problem';

const KINDS = {
	postgres: {
		name: 'Postgres',
		scheme: /^postgres(ql)?$/,
		example: 'postgresql://user:password@host:5432/database',
	},
	redis: {
		name: 'Redis',
		scheme: /^(redis|valkey)s?$/,
		example: 'redis://user:password@host:6379',
	},
};

/** In a line of an .env file or a command. */
const IN_TEXT = /(["']?)(?:jdbc:)?([a-z]+):\/\/(.*?)\1;?$/i;
/** The login ends at the last @, since people seldom escape a password. */
const PARTS = /^(?:(.*)@)?(\[[\da-f:]+\]|[\p{L}\d_.-]+)(?::(\d{1,5}))?(?:\/([^/]*))?$/iu;
const STAND_IN = /^(\[.*password.*\]|<.*password.*>|\*{3,})$/i;

// Never repeats any of it, since it has the password.
function invalid(flaw: string, remedy: string): Problem {
	return new Problem('invalid_credential', `"Connection String" in the credential ${flaw}`, remedy);
}

/** Gives the credential with what its connection string says in place of the single fields. */
export function withConnectionString(store: keyof typeof KINDS, credential: Fields): Fields {
	const { connectionString: typed } = credential;
	if (typeof typed !== 'string' || typed === '') return credential;
	const { name, scheme: ownScheme, example } = KINDS[store];
	const remedy = `Paste one such as ${example}, or empty it and fill in the other fields.`;
	const [, , typedScheme = '', rest = ''] = IN_TEXT.exec(typed.trim()) ?? [];
	const scheme = typedScheme.toLowerCase();
	if (!ownScheme.test(scheme)) throw invalid(`is not that of a ${name} server`, remedy);

	const [address, ...queries] = rest.split(/\?(?=\w+=)/);
	const query = new URLSearchParams(queries.join('&').replaceAll('+', '%2B'));
	const parts = PARTS.exec(address) as Array<string | undefined> | null;
	if (!parts) throw invalid('does not name one server', remedy);
	const [, login = '', host, port, database] = parts;
	// Redis takes a login of one word for a password.
	const [user, ...words] = (store === 'redis' && !login.includes(':') ? `:${login}` : login).split(
		':',
	);
	const password = query.get('password') ?? unescape(words.join(':'));
	if (STAND_IN.test(password) && !credential.password)
		throw invalid('has only a stand-in for the password', 'Type the real one into "Password".');

	const sslMode = (query.get('sslmode') ?? query.get('ssl') ?? '').toLowerCase();
	const asksForTls =
		/^(redis|valkey)s$/.test(scheme) ||
		/^(require|verify-.*|no-verify|true|1)$/.test(sslMode) ||
		/\s--tls\s/.test(typed);
	const userName = query.get('user') ?? unescape(user);
	return {
		...credential,
		host,
		port,
		user: userName || (store === 'postgres' ? 'postgres' : ''),
		database: unescape(database ?? '') || (store === 'postgres' ? userName || 'postgres' : 0),
		...(password !== '' && !STAND_IN.test(password) && { password }),
		...(asksForTls && { tls: true }),
		...(sslMode === 'no-verify' && { allowUnauthorizedCerts: true }),
	};
}
