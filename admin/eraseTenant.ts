// What a store has of a tenant besides its jobs.

import { lastDoneDigest } from '../core/claims/revision';
import { tenantInQueueDigest } from '../core/keys/jobDigests';
import { STATUSES, type JobFilter } from '../core/jobs/jobFilter';
import type { Store } from '../stores';

/** The tenant of a filter that asks for all of its jobs. */
export function wholeTenantIn({ tenant, statuses, ...rest }: JobFilter): string | undefined {
	// That bound is not the user's. It only leaves out the jobs that came after the count.
	const conditions = Object.values({ ...rest, enqueuedUntil: undefined });
	const isWhole =
		statuses.length === STATUSES.length && conditions.every((each) => each === undefined);
	return isWhole ? tenant : undefined;
}

/** Erases the claims that the tenant's jobs have made, in every scope. */
export async function eraseClaims(
	{ claims, scopes }: Store,
	queue: string,
	name: string,
	forgets: boolean,
): Promise<void> {
	const tenant = tenantInQueueDigest(name, queue);
	for (const { id: scope } of await scopes.list()) {
		for (let erased; (erased = await claims.erase(scope, tenant, forgets)).length > 0;) {
			// What was done under these keys before goes in the next round.
			const { records } = await claims.inspect(scope, erased.map(lastDoneDigest));
			const earlier = [...records].map(([digest, { token }]) => ({ digest, token }));
			if (earlier.length > 0) await claims.assign(scope, earlier, tenant);
		}
	}
}
