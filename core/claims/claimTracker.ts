import { suspendedLeaseMs, type Ending } from '../ending';
import { groupBy } from '../groupBy';
import { randomToken } from '../ids';
import type { LeaseRenewer, Renew } from '../leaseRenewer';
import type { Payload } from '../payloads';
import { quote } from '../problem';
import {
	actionAtEnd,
	keptLease,
	sentLease,
	suspendedLease,
	type ClaimBatch,
	type EndAction,
	type HeldClaim,
	type ClaimPolicy,
	type Keeper,
	type SentBy,
} from './heldClaims';
import type { ClaimRecord, ClaimStore, ConfirmRequest, Holder, Reason, Ticket } from './store';

export interface TrackedClaim {
	policy: ClaimPolicy;
	claim: HeldClaim;
	/** What a Complete node wants stored. */
	result?: Payload;
}

/** Sends one operation for claims with the same policy, and returns the digests in the reply. */
type Send = (group: TrackedClaim[]) => Promise<Set<string>>;

const ticketOf = ({ claim }: TrackedClaim): Ticket => ({
	digest: claim.digest,
	token: claim.token,
});

export function openClaims(batches: ClaimBatch[]): TrackedClaim[] {
	return batches.flatMap(({ terms: policy, holds }) =>
		Object.values(holds).flatMap((claim) => (claim.settled ? [] : { policy, claim })),
	);
}

/** Groups claims that one call can serve. A loop's thousand batches become one group. */
function byPolicy(claims: TrackedClaim[]): TrackedClaim[][] {
	if (claims.every(({ policy }) => policy === claims[0].policy))
		return claims.length > 0 ? [claims] : [];
	const names = new Map<ClaimPolicy, string>();
	for (const { policy } of claims)
		if (!names.has(policy)) names.set(policy, JSON.stringify(policy));
	return [...groupBy(claims, ({ policy }) => names.get(policy)).values()];
}

/**
 * All that one execution holds in one store, from its first claim until it ends or suspends.
 * It keeps the leases alive meanwhile and settles what is left.
 */
export class ClaimTracker {
	/** Not saved with the execution, so that n8n's replay after a crash cannot renew the old claims. */
	lease: string;
	/** Set when a Complete node fails, which suggests that the effect before it happened. */
	completeFailed = false;

	/** What `inherit` found to be no longer this execution's. */
	readonly lost: TrackedClaim[] = [];

	private batches: ClaimBatch[] = [];

	constructor(
		readonly store: ClaimStore,
		readonly holder: Holder,
		private readonly renewer: LeaseRenewer,
		private keeper?: Keeper,
		sentBy?: SentBy,
	) {
		const unique = randomToken();
		this.lease = keeper ? keptLease(keeper, unique) : sentBy ? sentLease(sentBy, unique) : unique;
	}

	get holdsLock(): boolean {
		return openClaims(this.batches).some(
			({ policy, claim }) => policy.doneBy === 'nothing' && !claim.notTaken,
		);
	}

	leaseMsOf({ leaseMs }: ClaimPolicy): number {
		return this.keeper?.leaseMs ?? leaseMs;
	}

	/**
	 * Starts renewing the lease in a scope. Call it before claiming there. Returns what undoes it, which
	 * resolves once no renewal is under way.
	 */
	keepAlive(policy: ClaimPolicy): () => Promise<void> {
		const [{ store, lease }, { scope }, leaseMs] = [this, policy, this.leaseMsOf(policy)];
		const renew: Renew = async (mayHaveLapsed) => {
			await store.renew(scope.id, { lease, leaseMs });
			const count = mayHaveLapsed ? await this.countLost(scope.id) : 0;
			return count > 0 ? `${count} claim(s) in the scope ${quote(scope.name)}` : undefined;
		};
		const stop = this.renewer.keepAlive(`${lease} ${scope.id} ${leaseMs}`, leaseMs, renew);
		return async () => {
			stop();
			await this.renewer.idle();
		};
	}

	add(batch: ClaimBatch): void {
		this.batches.push(batch);
	}

	/** Takes over what this execution held before a long Wait, or what an earlier one held for it. */
	async inherit(batches: ClaimBatch[]): Promise<void> {
		for (const claims of this.byNewToken(openClaims(batches))) {
			const token = this.keeper ? claims[0].claim.token : randomToken();
			const lost = await this.extend(claims, { transferTo: { token, holder: this.holder } });
			this.lost.push(...claims.filter(({ claim }) => lost.has(claim.digest) && !claim.notTaken));
			this.keepAlive(claims[0].policy);
			// Lost claims get the new token too, so every later operation on them reports them as lost.
			for (const { claim } of claims) claim.token = token;
		}
		for (const batch of batches) this.add(batch);
	}

	/**
	 * Claims the keys again that `inherit` found lost, if they are free or interrupted for one of these reasons.
	 * Returns the rest, each with its key's record.
	 */
	async reclaim(takeOver: readonly Reason[]): Promise<Map<HeldClaim, ClaimRecord | undefined>> {
		const left = new Map<HeldClaim, ClaimRecord | undefined>();
		for (const group of this.byNewToken(this.lost.splice(0))) {
			const [{ policy, claim: first }] = group;
			const { scope, keepMs, ephemeral, hasRevisions } = policy;
			const keys = group.map(({ claim: { digest, key } }) => ({ digest, text: key }));
			const digests = keys.map(({ digest }) => digest);
			// A free key may stand for a newer revision by now.
			const { records } = await (hasRevisions
				? this.store.inspect(scope.id, digests)
				: this.store.claim(scope.id, {
						...{ keys, token: first.token, holder: this.holder, takeOver, keepMs, ephemeral },
						...{ lease: this.lease, leaseMs: this.leaseMsOf(policy) },
						...{ extendOnSight: false, countDuplicates: false },
					}));
			for (const { claim } of group) {
				const record = records.get(claim.digest);
				if (record ? record.token !== claim.token : hasRevisions) left.set(claim, record);
			}
		}
		return left;
	}

	/** Leaves open claims to the job's next attempt, which is due in that time. The others are settled at the end. */
	async leave(delayMs: number, isLeft: (batch: ClaimBatch) => boolean): Promise<void> {
		const left = this.batches.filter(isLeft);
		this.batches = this.batches.filter((batch) => !isLeft(batch));
		if (delayMs === 0) return;
		for (const group of byPolicy(openClaims(left)))
			await this.extend(group, { leaseMs: this.leaseMsOf(group[0].policy) + delayMs });
	}

	/** Makes a job's claims this execution's own, so that they outlast the job and lapse with the worker. */
	async detach(): Promise<void> {
		[this.keeper, this.lease] = [undefined, randomToken()];
		for (const group of byPolicy(openClaims(this.batches))) {
			this.keepAlive(group[0].policy);
			await this.extend(group);
		}
	}

	/** Returns the claims that have been lost. */
	async confirm(claims: TrackedClaim[]): Promise<Set<HeldClaim>> {
		return await this.sendByPolicy(claims, async (group) => await this.extend(group));
	}

	/** Returns the claims whose keys another attempt finished first. */
	complete(claims: TrackedClaim[]): Promise<Set<HeldClaim>> {
		return this.settle(claims, (group) => {
			const { scope, keepMs, hasRevisions: onlyOwn } = group[0].policy;
			const tickets = group.map((each) => ({ ...ticketOf(each), result: each.result }));
			return this.store.complete(scope.id, { tickets, holder: this.holder, keepMs, onlyOwn });
		});
	}

	/** Returns the claims whose keys were no longer theirs to release. */
	async release(claims: TrackedClaim[]): Promise<Set<HeldClaim>> {
		return await this.settle(
			claims,
			async (group) => await this.store.release(group[0].policy.scope.id, group.map(ticketOf)),
		);
	}

	/** Settles every open claim. Never throws: what it cannot settle lapses and is interrupted. */
	async end(ending: Ending, jobIsUnfinished?: (claim: HeldClaim) => boolean): Promise<void> {
		const { completeFailed } = this;
		const actions = groupBy(openClaims(this.batches.splice(0)), ({ claim, policy }) =>
			actionAtEnd(claim, policy, ending, {
				completeFailed,
				jobUnfinished: jobIsUnfinished?.(claim),
			}),
		);
		const settling = [...actions].flatMap(([action, claims]) =>
			byPolicy(claims).map((group) => {
				const { scope, leaseMs } = group[0].policy;
				const what = `${group.length} claim(s) in the scope ${quote(scope.name)}`;
				return this.renewer.retryWhileLeased(what, leaseMs, () =>
					this.carryOut(action, group, ending),
				);
			}),
		);
		await Promise.all(settling);
	}

	/** A job's claims keep their tokens, so one call can serve only those of one run of a Guard. */
	private byNewToken(claims: TrackedClaim[]): TrackedClaim[][] {
		return [...groupBy(claims, ({ claim }) => this.keeper && claim.token).values()].flatMap(
			byPolicy,
		);
	}

	private async countLost(scope: string): Promise<number> {
		const open = openClaims(this.batches).filter(
			({ policy, claim }) => policy.scope.id === scope && !claim.notTaken,
		);
		const { records } = await this.store.inspect(
			scope,
			open.map(({ claim }) => claim.digest),
		);
		return open.filter(({ claim }) => {
			const record = records.get(claim.digest);
			return record?.token !== claim.token || record.state === 'interrupted';
		}).length;
	}

	private carryOut(action: EndAction, group: TrackedClaim[], ending: Ending): Promise<unknown> {
		const { policy } = group[0];
		if (ending.kind === 'waiting') {
			const [lease, leaseMs] = [suspendedLease(ending.instance), suspendedLeaseMs(policy)];
			return this.extend(group, { suspended: true, lease, leaseMs });
		}
		switch (action) {
			case 'complete':
				return this.complete(group);
			case 'release':
				// After an error the claim stays open, so that "Retry execution" takes the lock again.
				return ending.kind === 'success'
					? this.release(group)
					: this.store.release(policy.scope.id, group.map(ticketOf));
			case 'withdraw':
				return this.store.withdraw(policy.scope.id, group.map(ticketOf));
			default:
				return this.store.interrupt(policy.scope.id, group.map(ticketOf), action as Reason);
		}
	}

	private async extend(
		group: TrackedClaim[],
		changes: Partial<ConfirmRequest> = {},
	): Promise<Set<string>> {
		const [{ policy }] = group;
		const lease = { lease: this.lease, leaseMs: this.leaseMsOf(policy), suspended: false };
		const request = { tickets: group.map(ticketOf), ...lease, ...changes };
		return await this.store.confirm(policy.scope.id, request);
	}

	private settle(claims: TrackedClaim[], send: Send): Promise<Set<HeldClaim>> {
		return this.sendByPolicy(claims, async (group) => {
			const digests = await send(group);
			for (const { claim } of group) claim.settled = true;
			return digests;
		});
	}

	private async sendByPolicy(claims: TrackedClaim[], send: Send): Promise<Set<HeldClaim>> {
		const named = new Set<HeldClaim>();
		for (const group of byPolicy(claims)) {
			const digests = await send(group);
			for (const { claim } of group) if (digests.has(claim.digest)) named.add(claim);
		}
		return named;
	}
}
