// What n8n and an intake server know of each other: a key from the environment, and the server's report.

import { digestOf } from '../ids';
import { Problem } from '../problem';

export const KEY_VARIABLE = 'IDEMPOTENCY_INTAKE_KEY';
/** Whoever reads the store could try short keys out against a route. */
const SHORTEST_KEY = 32;

export const SERVER_REPORTS_EVERY_MS = 30_000;

export interface IntakeServer {
	/** Its public address, if it has been told one. */
	url?: string;
	keyDigest: string;
	/** By the store's clock. */
	seenAt: number;
}

/** Gives nothing if no key is set. */
export function keyIn(environment: NodeJS.ProcessEnv): string | undefined {
	const key = environment[KEY_VARIABLE]?.trim();
	if (!key || key.length >= SHORTEST_KEY) return key || undefined;
	throw new Problem(
		'invalid_intake_key',
		`${KEY_VARIABLE} has fewer than ${SHORTEST_KEY} characters`,
		'Make one with "openssl rand -hex 32", and give it to n8n and to the intake server.',
	);
}

export function keyDigestOf(key: string): string {
	return digestOf('intake key', key);
}

export function seenLately(servers: IntakeServer[], now: number): IntakeServer[] {
	return servers.filter(({ seenAt }) => now - seenAt < 3 * SERVER_REPORTS_EVERY_MS);
}
