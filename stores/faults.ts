import { StoreFault } from '../core/problem';
import type { Endpoint } from './driver';

const UNTRUSTED = [
	'DEPTH_ZERO_SELF_SIGNED_CERT',
	'SELF_SIGNED_CERT_IN_CHAIN',
	'UNABLE_TO_GET_ISSUER_CERT_LOCALLY',
	'UNABLE_TO_VERIFY_LEAF_SIGNATURE',
	'CERT_SIGNATURE_FAILURE',
];

export function serverName(product: string, { host, port }: Endpoint): string {
	return `${product} at ${host}:${port}`;
}

/** Masking a shorter one would also hit ordinary words, and so show what it is. */
const SHORTEST_MASKED = 16;

/** A driver's own words, without what they echo of a command. The error itself is never passed on. */
export function wordsOf(error: Error, { password }: Pick<Endpoint, 'password'>): string {
	const words = error.message.replace(/,? with args beginning with:.*/s, '');
	return password.length >= SHORTEST_MASKED ? words.replaceAll(password, '***') : words;
}

/** Translates what can go wrong before a server has answered: name, route, TLS or silence. */
export function networkFault(error: Error, server: string, endpoint: Endpoint): StoreFault {
	const { code = '' } = error as NodeJS.ErrnoException;
	if (code === 'ENOTFOUND' || code === 'EAI_AGAIN') {
		return new StoreFault(
			`The host name of ${server} could not be resolved`,
			'Check "Host" in the credential. The main process and every worker must be able to resolve it.',
			code === 'EAI_AGAIN',
		);
	}
	if (code === 'ECONNREFUSED') {
		return new StoreFault(
			`${server} refused the connection`,
			'Check that the server is running, and "Host" and "Port" in the credential. In Docker, localhost is the n8n container itself.',
			true,
		);
	}
	if (UNTRUSTED.includes(code)) {
		return new StoreFault(
			`The TLS certificate of ${server} is not trusted`,
			'Paste the certificate of the authority that signed it into "CA Certificate" in the credential, which shows once "TLS" is on.',
		);
	}
	if (code === 'ERR_TLS_CERT_ALTNAME_INVALID' || code === 'CERT_HAS_EXPIRED') {
		return new StoreFault(
			`The TLS certificate of ${server} is not valid: ${wordsOf(error, endpoint)}`,
			'Use a host name that the certificate lists, or renew the certificate.',
		);
	}
	return new StoreFault(
		`${server} did not answer, or closed the connection (${wordsOf(error, endpoint)})`,
		'Check that the server is reachable from every worker, and that "Port" and "TLS" in the credential match it.',
		true,
	);
}

export function needsPassword(server: string): StoreFault {
	return new StoreFault(`${server} needs a password`, 'Fill in "Password" in the credential.');
}

export function newerFormat(server: string, found: number, known: number): StoreFault {
	return new StoreFault(
		`The data in ${server} has format ${found}, and this version of the package knows only up to ${known}`,
		'Update n8n-nodes-idempotency-guard on the main process and on every worker.',
	);
}
