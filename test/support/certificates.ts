import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import execa from 'execa';

import { scratchFolder } from './process';
import { programPath } from './programs';

export interface Certificates {
	/** The authority's certificate, as PEM text. */
	authority: string;
	keyFile: string;
	certificateFile: string;
}

/** A private authority, and a certificate from it for 127.0.0.1 and no other name. */
export async function makeCertificates(): Promise<Certificates> {
	const [openssl, cwd] = [await programPath('openssl'), scratchFolder('tls')];
	const run = (args: string) => execa(openssl, args.split(' '), { cwd });
	writeFileSync(join(cwd, 'names'), 'subjectAltName=IP:127.0.0.1');
	await run('req -x509 -newkey rsa:2048 -nodes -subj /CN=test-ca -keyout ca.key -out ca.crt');
	await run('req -newkey rsa:2048 -nodes -subj /CN=test -keyout server.key -out server.csr');
	await run(
		'x509 -req -in server.csr -CA ca.crt -CAkey ca.key -set_serial 1 -extfile names -out server.crt',
	);
	return {
		authority: readFileSync(join(cwd, 'ca.crt'), 'utf8'),
		keyFile: join(cwd, 'server.key'),
		certificateFile: join(cwd, 'server.crt'),
	};
}
