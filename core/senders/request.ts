import { isUtf8 } from 'node:buffer';

import { scalarsIn, type Fields } from '../keys/canonical';

/** A request as the sender made it. */
export interface WebhookRequest {
	method: string;
	/** The public address that the sender called, with its query. */
	url: string;
	/** By their names in lower case. */
	headers: Partial<Record<string, string>>;
	query: Fields;
	bytes: Buffer;
}

/** What is kept of a verified request. */
export interface Delivery extends Pick<WebhookRequest, 'headers' | 'query' | 'bytes'> {
	/** Unique to the request. With the time, it gives an event that has no ID the same one whenever it is stored. */
	receipt?: string;
	receivedAt?: number;
}

/** A delivery as JSON can hold it. */
export interface PortableDelivery extends Omit<Delivery, 'bytes'> {
	body: string;
	encoding: 'utf8' | 'base64';
}

export function toPortable({ bytes, ...rest }: Delivery): PortableDelivery {
	const encoding = isUtf8(bytes) ? 'utf8' : 'base64';
	return { ...rest, body: bytes.toString(encoding), encoding };
}

export function fromPortable({ body, encoding, ...rest }: PortableDelivery): Delivery {
	return { ...rest, bytes: Buffer.from(body, encoding) };
}

export interface Answer {
	status: number;
	headers?: Record<string, string>;
	/** Text is sent as plain text unless `headers` say otherwise, and an object as JSON. */
	body?: string | object;
}

export const UNAVAILABLE: Answer = {
	status: 503,
	body: { message: 'The event could not be stored. Send it again.' },
};

const SECRET_HEADER =
	/authorization|cookie|signature|hmac|secret|token|jwt|(api|auth|access)[-_]?key|password/;

/** Leaves out the headers that hold a signature or a secret, and the query fields that hold this webhook's. */
export function withoutSecrets(
	{ headers, query, bytes }: WebhookRequest,
	secrets: string[],
	signatureHeader?: string,
): Delivery {
	// As it may stand in an address, and as a query with a "+" in it is read.
	const spellings = secrets.flatMap((secret) => [
		secret,
		encodeURIComponent(secret),
		secret.replaceAll('+', ' '),
	]);
	// A short secret, such as one for trying things out, would be found inside values that have nothing to do with it.
	const holdsSecret = (value: unknown): boolean =>
		scalarsIn(value)
			.map(String)
			.some((text) =>
				spellings.some((secret) =>
					secret.length < 12 ? text.replace(/^Bearer /, '') === secret : text.includes(secret),
				),
			);
	const isSecret = (name: string): boolean =>
		name === signatureHeader || (SECRET_HEADER.test(name) && !name.includes('idempotency'));
	return {
		headers: Object.fromEntries(
			Object.entries(headers).filter(([name, value]) => !isSecret(name) && !holdsSecret(value)),
		),
		query: Object.fromEntries(Object.entries(query).filter(([, value]) => !holdsSecret(value))),
		bytes,
	};
}
