import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';

import execa from 'execa';

import { alone } from './alone';
import { withProgress } from './progress';

const PACKAGES = {
	postgres: { apt: 'postgresql', brew: 'postgresql' },
	'redis-server': { apt: 'redis-server', brew: 'redis' },
	pgbouncer: { apt: 'pgbouncer', brew: 'pgbouncer' },
	chromium: { apt: 'chromium', brew: 'chromium' },
	'chromium-headless-shell': { apt: 'chromium-headless-shell', brew: 'chromium' },
	openssl: { apt: 'openssl', brew: 'openssl' },
};

const isDebian = existsSync('/etc/dpkg/origins/debian') && !existsSync('/etc/dpkg/origins/ubuntu');
/** Debian has a build with no window, which takes half the time. */
export const BROWSER = isDebian ? 'chromium-headless-shell' : 'chromium';

const DEBIAN_POSTGRES = '/usr/lib/postgresql';

export function find(program: string): string | undefined {
	const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES).reverse() : [];
	return (
		(process.env.PATH ?? '')
			.split(delimiter)
			.concat(versions.map((version) => join(DEBIAN_POSTGRES, version, 'bin')))
			// Debian puts PgBouncer here, which is not on an ordinary user's path.
			.concat('/usr/sbin')
			.map((folder) => join(folder, program))
			.find((path) => existsSync(path))
	);
}

/** The path of one of the machine's programs, which is installed first if it may be. */
export async function programPath(program: keyof typeof PACKAGES): Promise<string> {
	if (!find(program))
		await alone(
			join(tmpdir(), 'idempotency-guard-programs'),
			async () => void (find(program) ?? (await install(program))),
		);
	const path = find(program)!;
	// initdb stands beside the real postgres. Redis behaves by the name that it is called by.
	return program === 'postgres' ? realpathSync(path) : path;
}

async function install(program: keyof typeof PACKAGES): Promise<void> {
	const { apt, brew } = PACKAGES[program];
	const sudo = process.getuid?.() === 0 ? '' : 'sudo -n ';
	const allowed =
		find('apt-get') && (await execa.command(`${sudo}true`, { reject: false })).exitCode === 0;
	if (!allowed) {
		const line =
			process.platform === 'darwin' ? `brew install ${brew}` : `sudo apt-get install ${apt}`;
		throw new Error(`${program} is not installed. Run this, then try again:\n\n  ${line}\n`);
	}
	await withProgress(`Installing the system package ${apt}`, async () => {
		await execa.command(`${sudo}apt-get update`);
		await execa.command(
			`${sudo}env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ${apt}`,
		);
	});
}
