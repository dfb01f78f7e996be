// A route is what a published trigger tells the intake servers: an address, how to verify its requests,
// and where to store them. It is a stored format.

import { decrypt, encrypt } from '../secrets';
import type { Secrets, SenderSettings } from '../senders/settings';
import type { InboxAddress } from './inbox';

/** How long a route is served after its trigger has last renewed it. */
export const ROUTE_LIFETIME_MS = 24 * 3_600_000;
export const ROUTE_RENEWED_EVERY_MS = 60_000;

export interface Route extends InboxAddress {
	/** As n8n serves it, such as "/webhook/payments". */
	path: string;
	methods: string[];
	/** The n8n and the node that have published it. */
	instance: string;
	node: string;
	/** What lists call its queue. */
	label: string;
	/** Since when that n8n has had the address, and when it last said so, by the store's clock. */
	since: number;
	seenAt: number;
	/** Its `Verification`. A route without one is withdrawn, and stays only for the requests in its inbox. */
	encrypted?: string;
}

/** How requests are verified, or why they cannot be. `n8nUrl` is what stands before the path at n8n. */
export type Verification =
	{ settings: SenderSettings; secrets: Secrets; n8nUrl: string } | { problem: string };

// With the route's ID, so that whoever can write to the store cannot give it another route's verification.
const keyFor = (id: string, key: string): string => `${id} ${key}`;

export function encryptVerification(id: string, verification: Verification, key: string): string {
	return encrypt(JSON.stringify(verification), keyFor(id, key));
}

/** Gives nothing for a route that was published under another key. */
export function verificationOf({ id, encrypted }: Route, key: string): Verification | undefined {
	const text = decrypt(encrypted!, keyFor(id, key));
	return text === undefined ? undefined : (JSON.parse(text) as Verification);
}

export function isServed({ encrypted, seenAt }: Route, now: number): boolean {
	return encrypted !== undefined && now - seenAt < ROUTE_LIFETIME_MS;
}

/** Whether its trigger seems to be running. */
export function isRenewed({ seenAt }: Route, now: number): boolean {
	return now - seenAt < 3 * ROUTE_RENEWED_EVERY_MS;
}

export function withdrawn(route: Route): Route {
	return { ...route, encrypted: undefined };
}

type Address = Pick<Route, 'path' | 'methods'>;

export function shareAnAddress(one: Address, other: Address): boolean {
	return one.path === other.path && one.methods.some((method) => other.methods.includes(method));
}
