// The digests that a job has besides those of its event ID and its group's own text.

import { digestOf, foldName } from '../ids';

export function tenantDigest(tenant: string): string {
	return digestOf('tenant', foldName(tenant));
}

/** Marks the claims that a tenant's jobs have made. Two queues may mean different tenants by one name. */
export function tenantInQueueDigest(tenant: string, queue: string): string {
	return digestOf(tenantDigest(tenant), 'queue', queue);
}

/** A group lies within its tenant, or one tenant's jobs could wait for another's, or replace them. */
export function groupDigest(group: string, tenant?: string): string {
	return tenant === undefined ? group : digestOf(tenantDigest(tenant), group);
}

/** The digest of an event ID that another tenant has used first. */
export function ownEventDigest(event: string, tenant: string): string {
	return digestOf(event, foldName(tenant));
}

/** Is remembered like an event ID, for no job, once two tenants have used that ID. */
export function sharedEventDigest(event: string): string {
	return digestOf('shared', event);
}

/** Finds the newest job that any tenant has in a group, as an event ID with this digest would. */
export function anyTenantDigest(group: string): string {
	return digestOf('any tenant', group);
}

/** A group's newest version is remembered, and forgotten, like an event ID with this digest. */
export function versionDigest(group: string): string {
	return digestOf('version', group);
}

/** Finds the latest replay of a job, as an event ID with this digest would. */
export function replayDigest(original: number): string {
	return digestOf('replay of', String(original));
}
