import { isIP } from 'node:net';

import type { CREDENTIAL_TYPES } from '../core/credentialTypes';
import { foldName } from '../core/ids';
import type { Fields } from '../core/keys/canonical';
import { Problem } from '../core/problem';
import { withConnectionString } from './connectionString';
import type { Address, StoreSettings, Topology } from './index';
import type { Endpoint } from './driver';

export type StoreName = keyof typeof CREDENTIAL_TYPES;

const DEFAULT_NAMESPACE = 'idempotency';

// Never repeats the value: people paste whole connection strings, password and all.
function invalid(field: string, remedy: string): Problem {
	return new Problem('invalid_credential', `"${field}" in the credential is not valid`, remedy);
}

function text(value: unknown): string {
	return typeof value === 'string' || typeof value === 'number' ? String(value).trim() : '';
}

function isOn(value: unknown): boolean {
	return value === true || foldName(text(value)) === 'true';
}

function wholeNumber(value: unknown, field: string, fallback: number, least: number): number {
	const number = text(value) === '' ? fallback : Number(text(value));
	if (Number.isInteger(number) && number >= least && number <= 65535) return number;
	throw invalid(field, `Type a whole number, such as ${fallback}.`);
}

function required(value: unknown, field: string): string {
	if (text(value) === '') throw invalid(field, 'Fill it in.');
	return text(value);
}

/** Rebuilds PEM text, whose line breaks do not survive every way of pasting it. */
function certificates(value: unknown): string | undefined {
	if (text(value) === '') return undefined;
	const found = [...text(value).matchAll(/BEGIN CERTIFICATE-+([^-]+)-+END CERTIFICATE/g)];
	if (found.length === 0) {
		throw invalid('CA Certificate', 'Paste the text that begins "-----BEGIN CERTIFICATE-----".');
	}
	const bodies = found.map(([, body]) =>
		body.replace(/\\n|\s/g, '').replace(/.{64}(?!$)/g, '$&\n'),
	);
	return bodies
		.map((body) => `-----BEGIN CERTIFICATE-----\n${body}\n-----END CERTIFICATE-----\n`)
		.join('');
}

function hostName(value: unknown, field: string, remedy: string): string {
	const host = foldName(text(value)).replace(/^\[(.*)\]$/, '$1');
	if (isIP(host) || /^[\p{L}\d_.-]+$/u.test(host)) return host;
	throw invalid(field, remedy);
}

// Spaces can be part of a password.
function secret(value: unknown): string {
	return typeof value === 'string' ? value : text(value);
}

/** Reads "a.example.com:7000, b.example.com". */
function addresses(value: unknown, defaultPort: number): Address[] {
	const remedy = 'Separate them by commas, such as redis-2:6379, redis-3:6379.';
	return text(value)
		.split(/[\s,;]+/)
		.filter(Boolean)
		.map((typed) => {
			const [, host = typed, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(typed) ?? [];
			return {
				host: hostName(host, 'Other Hosts', remedy),
				port: wholeNumber(port, 'Other Hosts', defaultPort, 1),
			};
		});
}

function topology(data: Fields, port: number): Topology {
	const kind = foldName(text(data.topology)) || 'single';
	if (kind === 'single') return { kind };
	const others = addresses(data.otherHosts, port);
	if (kind === 'cluster') return { kind, others };
	if (kind !== 'sentinel') throw invalid('Topology', 'Pick one from the list.');
	return {
		kind,
		others,
		name: text(data.primaryName) || 'mymaster',
		user: text(data.sentinelUser),
		password: secret(data.sentinelPassword),
	};
}

function endpoint(data: Fields, defaultPort: number): Endpoint {
	const remedy = text(data.host).includes('://')
		? 'That is a connection string. Paste it into "Connection String" instead.'
		: 'Type only the name or address, such as db.example.com. The port, user and password have fields of their own.';
	return {
		host: hostName(data.host, 'Host', remedy),
		port: wholeNumber(data.port, 'Port', defaultPort, 1),
		user: text(data.user),
		password: secret(data.password),
		tls: isOn(data.tls)
			? {
					ca: certificates(data.caCertificate),
					rejectUnauthorized: !isOn(data.allowUnauthorizedCerts),
				}
			: undefined,
	};
}

/** Checks and tidies what a user typed into a credential. */
export function toStoreSettings(store: StoreName, typed: Fields): StoreSettings {
	const data = withConnectionString(store, typed);
	const installation = text(data.installation) || undefined;
	if (store === 'postgres') {
		const schema = foldName(text(data.schema)) || DEFAULT_NAMESPACE;
		// Postgres would cut a longer name short, and two schemas could become one.
		if (Buffer.byteLength(schema) > 63 || /\p{Cc}/u.test(schema)) {
			throw invalid('Schema', 'Use a name of at most 63 ordinary characters.');
		}
		return {
			store,
			...endpoint(data, 5432),
			user: required(data.user, 'User'),
			database: required(data.database, 'Database'),
			schema,
			installation,
		};
	}
	const prefix = foldName(text(data.prefix)).replace(/:+$/, '') || DEFAULT_NAMESPACE;
	// Braces would decide which cluster slot a key goes to.
	if (/[{}]/.test(prefix)) throw invalid('Key Prefix', 'Use a prefix without curly braces.');
	const first = endpoint(data, 6379);
	const servers = topology(data, first.port);
	// A cluster has only one.
	const database = servers.kind === 'cluster' ? 0 : wholeNumber(data.database, 'Database', 0, 0);
	return { store, ...first, topology: servers, database, prefix, installation };
}
