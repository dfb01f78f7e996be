import { join } from 'node:path';

import execa from 'execa';

import { cachedFolder } from './cache';
import { find } from './programs';

/** Runs Prometheus's own checker. Debian's package is only unpacked, since installing it would start a server. */
export async function promtool(args: string[], options: execa.Options = {}): Promise<string> {
	const unpack = (cwd: string) =>
		execa.command(
			'(apt-get download prometheus || (apt-get update && apt-get download prometheus)) && dpkg -x *.deb . && rm *.deb',
			{ cwd, shell: true },
		);
	const program =
		find('promtool') ?? join(await cachedFolder('prometheus', unpack), 'usr/bin/promtool');
	return (await execa(program, args, { ...options, all: true })).all!;
}
