import { parkedLeaseMs, type Ending } from '../ending';
import { groupBy } from '../groupBy';
import { randomToken } from '../ids';
import type { Keeper, Renew } from '../keeper';
import type { Payload } from '../payloads';
import { quote } from '../problem';
import { fateOf, parkedLease, type Batch, type Fate, type Hold, type Terms } from './holds';
import {
	REASONS,
	type ClaimStore,
	type ConfirmRequest,
	type Holder,
	type Reason,
	type Ticket,
} from './store';

export interface Held {
	terms: Terms;
	hold: Hold;
	/** What a Complete step wants stored. */
	result?: Payload;
}

/** Sends one step for claims with the same terms, and returns the digests that it names. */
type Step = (group: Held[]) => Promise<Set<string>>;

const ticketOf = ({ hold }: Held): Ticket => ({ digest: hold.digest, token: hold.token });

function openHolds(batches: Batch[]): Held[] {
	const open: Held[] = [];
	for (const { terms, holds } of batches) {
		for (const hold of Object.values(holds)) if (!hold.settled) open.push({ terms, hold });
	}
	return open;
}

/** Groups claims that one call can serve. A loop's thousand batches become one group. */
function byTerms(claims: Held[]): Held[][] {
	if (claims.every(({ terms }) => terms === claims[0].terms))
		return claims.length > 0 ? [claims] : [];
	const names = new Map<Terms, string>();
	for (const { terms } of claims) if (!names.has(terms)) names.set(terms, JSON.stringify(terms));
	return [...groupBy(claims, ({ terms }) => names.get(terms)).values()];
}

/**
 * All that one execution holds in one store, from its first claim until it ends or suspends.
 * It keeps the leases alive meanwhile and settles what is left.
 */
export class Holdings {
	/** Never saved: a replay of this execution must not pass for the run that died. */
	readonly lease = randomToken();
	/** Set when a Complete step fails, which suggests that the effect before it happened. */
	completeFailed = false;

	private readonly batches: Batch[] = [];
	/** What `inherit` found to be no longer this execution's. */
	private readonly lost: Held[] = [];

	constructor(
		readonly store: ClaimStore,
		readonly holder: Holder,
		private readonly keeper: Keeper,
	) {}

	/** Starts renewing the lease in a scope. Call it before claiming there. Returns what undoes it. */
	keepAlive({ scope, leaseMs }: Terms): () => void {
		const { store, lease } = this;
		const renew: Renew = async (mayHaveLapsed) => {
			await store.renew(scope.id, { lease, leaseMs });
			const count = mayHaveLapsed ? await this.countLost(scope.id) : 0;
			return count > 0 ? `${count} claim(s) in the scope ${quote(scope.name)}` : undefined;
		};
		return this.keeper.keepAlive(`${lease} ${scope.id} ${leaseMs}`, leaseMs, renew);
	}

	add(batch: Batch): void {
		this.batches.push(batch);
	}

	/** Takes over what this execution held before a long Wait, or what the one it retries held. */
	async inherit(batches: Batch[]): Promise<void> {
		for (const claims of byTerms(openHolds(batches))) {
			const { terms } = claims[0];
			const token = randomToken();
			const lost = await this.extend(claims, { heir: { token, holder: this.holder } });
			for (const held of claims) if (lost.has(held.hold.digest)) this.lost.push(held);
			this.keepAlive(terms);
			// A claim that was lost gets the new token too. It matches nothing, which is the truth.
			for (const { hold } of claims) hold.token = token;
		}
		for (const batch of batches) this.add(batch);
	}

	/**
	 * For a retried execution: claims the keys again that it lost meanwhile. Returns the holds whose
	 * keys another execution has finished or is working on.
	 */
	async reclaim(): Promise<Set<Hold>> {
		const wanted = this.lost.splice(0).filter(({ hold }) => !hold.notTaken);
		return await this.step(wanted, async (group) => {
			const [{ terms, hold }] = group;
			const { records } = await this.store.claim(terms.scope.id, {
				keys: group.map(({ hold: { digest, key } }) => ({ digest, text: key })),
				...{ token: hold.token, holder: this.holder, lease: this.lease, takeOver: REASONS },
				...{ leaseMs: terms.leaseMs, keepMs: terms.keepMs, ephemeral: terms.ephemeral },
				...{ extendOnSight: false, countDuplicates: false, markDone: false },
			});
			const others = [...records].filter(([, { token }]) => token !== hold.token);
			return new Set(others.map(([digest]) => digest));
		});
	}

	/** Returns the holds that have been lost. */
	async confirm(claims: Held[]): Promise<Set<Hold>> {
		return await this.step(claims, async (group) => await this.extend(group));
	}

	/** Returns the holds whose keys another attempt finished first. */
	async complete(claims: Held[]): Promise<Set<Hold>> {
		return await this.settle(claims, async (group) => {
			const { scope, keepMs } = group[0].terms;
			const tickets = group.map(({ hold: { digest, token }, result }) => ({
				digest,
				token,
				result,
			}));
			return await this.store.complete(scope.id, { tickets, holder: this.holder, keepMs });
		});
	}

	/** Returns the holds whose keys were no longer theirs to release. */
	async release(claims: Held[]): Promise<Set<Hold>> {
		return await this.settle(
			claims,
			async (group) => await this.store.release(group[0].terms.scope.id, group.map(ticketOf)),
		);
	}

	/** Settles every open claim. Never throws: what it cannot settle lapses and is interrupted. */
	async end(ending: Ending, jobIsUnfinished?: (hold: Hold) => boolean): Promise<void> {
		const { completeFailed } = this;
		const fates = groupBy(openHolds(this.batches.splice(0)), ({ hold, terms }) =>
			fateOf(hold, terms, ending, { completeFailed, jobUnfinished: jobIsUnfinished?.(hold) }),
		);
		const settling = [...fates].flatMap(([fate, claims]) =>
			byTerms(claims).map(async (group) => {
				const { scope, leaseMs } = group[0].terms;
				const what = `${group.length} claim(s) in the scope ${quote(scope.name)}`;
				await this.keeper.persist(
					what,
					leaseMs,
					async () => await this.carryOut(fate, group, ending),
				);
			}),
		);
		await Promise.all(settling);
	}

	private async countLost(scope: string): Promise<number> {
		const open = openHolds(this.batches).filter(
			({ terms, hold }) => terms.scope.id === scope && !hold.notTaken,
		);
		const { records } = await this.store.inspect(
			scope,
			open.map(({ hold }) => hold.digest),
		);
		return open.filter(({ hold }) => {
			const record = records.get(hold.digest);
			return record?.token !== hold.token || record.state === 'interrupted';
		}).length;
	}

	private async carryOut(fate: Fate, group: Held[], ending: Ending): Promise<unknown> {
		const { terms } = group[0];
		if (ending.kind === 'waiting') {
			const lease = parkedLease(ending.instance);
			return await this.extend(group, { parked: true, lease, leaseMs: parkedLeaseMs(terms) });
		}
		switch (fate) {
			case 'complete':
				return await this.complete(group);
			case 'release':
				// After an error its hold stays open, so that "Retry execution" takes the lock again.
				return ending.kind === 'success'
					? await this.release(group)
					: await this.store.release(terms.scope.id, group.map(ticketOf));
			case 'withdraw':
				return await this.store.withdraw(terms.scope.id, group.map(ticketOf));
			default:
				return await this.store.interrupt(terms.scope.id, group.map(ticketOf), fate as Reason);
		}
	}

	private async extend(group: Held[], changes: Partial<ConfirmRequest> = {}): Promise<Set<string>> {
		const { scope, leaseMs } = group[0].terms;
		const tickets = group.map(ticketOf);
		const request = { tickets, lease: this.lease, leaseMs, parked: false, ...changes };
		return await this.store.confirm(scope.id, request);
	}

	private async settle(claims: Held[], send: Step): Promise<Set<Hold>> {
		return await this.step(claims, async (group) => {
			const digests = await send(group);
			for (const { hold } of group) hold.settled = true;
			return digests;
		});
	}

	private async step(claims: Held[], send: Step): Promise<Set<Hold>> {
		const named = new Set<Hold>();
		for (const group of byTerms(claims)) {
			const digests = await send(group);
			for (const { hold } of group) if (digests.has(hold.digest)) named.add(hold);
		}
		return named;
	}
}
