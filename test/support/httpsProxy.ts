import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';

import { makeCertificates } from './certificates';
import { HOST } from './servers';

/** Ends TLS, and passes what is under /n8n on to `target` without that prefix, as a reverse proxy does. */
export async function startHttpsProxy() {
	const { keyFile, certificateFile } = await makeCertificates();
	const server = createServer(
		{ key: readFileSync(keyFile), cert: readFileSync(certificateFile) },
		(incoming, outgoing) => {
			const headers = {
				...incoming.headers,
				'x-forwarded-proto': 'https',
				'x-forwarded-for': HOST,
			};
			const passedOn = request(
				proxy.target + incoming.url!.replace(/^\/n8n/, ''),
				{ method: incoming.method, headers },
				(answer) => answer.pipe(outgoing.writeHead(answer.statusCode!, answer.headers)),
			);
			incoming.pipe(passedOn.on('error', () => outgoing.destroy()));
		},
	);
	await once(server.listen(0, HOST).unref(), 'listening');
	const proxy = {
		target: '',
		url: `https://${HOST}:${(server.address() as AddressInfo).port}/n8n`,
		close: () => server.close(),
	};
	return proxy;
}
