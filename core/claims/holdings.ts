import { backOff } from 'exponential-backoff';

import { groupBy } from '../groupBy';
import { Heartbeat } from '../heartbeat';
import { randomToken } from '../ids';
import type { Payload } from '../payloads';
import { StoreFault } from '../problem';
import { fateOf, type Batch, type Ending, type Fate, type Hold, type Terms } from './holds';
import type { ClaimStore, ConfirmRequest, Holder, Ticket } from './store';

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
	return batches.flatMap(({ terms, holds }) =>
		Object.values(holds).flatMap((hold) => (hold.settled ? [] : [{ terms, hold }])),
	);
}

/** Groups claims that one call can serve. A loop's thousand batches become one group. */
function byTerms(claims: Held[]): Held[][] {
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
	private readonly heartbeats = new Map<string, Heartbeat>();
	private renewing = true;

	constructor(
		readonly store: ClaimStore,
		readonly holder: Holder,
		private readonly warn: (message: string) => void,
	) {}

	/** Starts renewing the lease in a scope. Call it before claiming there. */
	keepAlive({ scope, leaseMs }: Terms): void {
		const name = `${scope.id} ${leaseMs}`;
		if (!this.renewing || this.heartbeats.has(name)) return;
		const heartbeat = new Heartbeat(
			leaseMs,
			async () => await this.store.renew(scope.id, { lease: this.lease, leaseMs }),
			(error) => this.warn(`Could not renew the lease in scope "${scope.name}": ${error.message}`),
		);
		this.heartbeats.set(name, heartbeat);
	}

	add(batch: Batch): void {
		this.batches.push(batch);
	}

	/** Takes over what this execution held before a long Wait, or what the one it retries held. */
	async inherit(batches: Batch[]): Promise<void> {
		for (const claims of byTerms(openHolds(batches))) {
			const { terms } = claims[0];
			const token = randomToken();
			this.keepAlive(terms);
			await this.extend(claims, { heir: { token, holder: this.holder } });
			// A claim that was lost gets the new token too. It matches nothing, which is the truth.
			for (const { hold } of claims) Object.assign(hold, { token, inherited: true });
		}
		for (const batch of batches) this.add(batch);
	}

	/** Returns the holds that have been lost. */
	async confirm(claims: Held[]): Promise<Set<Hold>> {
		return await this.step(claims, async (group) => await this.extend(group));
	}

	/** Returns the holds whose keys another attempt finished first. */
	async complete(claims: Held[]): Promise<Set<Hold>> {
		return await this.settle(claims, async (group) => {
			const { scope, keepMs } = group[0].terms;
			const tickets = group.map((held) => ({ ...ticketOf(held), result: held.result }));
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
	async end(ending: Ending): Promise<void> {
		const fates = groupBy(openHolds(this.batches.splice(0)), ({ hold, terms }) =>
			fateOf(hold, terms, ending, this.completeFailed),
		);
		const settling = [...fates].flatMap(([fate, claims]) =>
			byTerms(claims).map(async (group) => await this.persist(fate, group, ending)),
		);
		await Promise.all(settling);
		// Last, because claims that are still being settled need their leases.
		this.stopRenewing();
	}

	stopRenewing(): void {
		this.renewing = false;
		for (const heartbeat of this.heartbeats.values()) heartbeat.stop();
	}

	/** Outlasts a restart of the store, since nobody else knows how this execution ended. */
	private async persist(fate: Fate, group: Held[], ending: Ending): Promise<void> {
		const { scope, leaseMs } = group[0].terms;
		const giveUpAt = performance.now() + Math.min(leaseMs, 30_000);
		try {
			await backOff(async () => await this.carryOut(fate, group, ending), {
				numOfAttempts: Infinity,
				maxDelay: 1000,
				retry: (error) =>
					error instanceof StoreFault && error.transient && performance.now() < giveUpAt,
			});
		} catch (error) {
			this.warn(
				`Could not settle ${group.length} claim(s) in scope "${scope.name}", so their lease will lapse: ${(error as Error).message}`,
			);
		}
	}

	private async carryOut(fate: Fate, group: Held[], ending: Ending): Promise<unknown> {
		const { scope, keepMs, longestWaitMs, graceMs } = group[0].terms;
		const tickets = group.map(ticketOf);
		switch (fate) {
			case 'park': {
				const waitMs = ending.kind === 'waiting' ? ending.forMs : 0;
				const leaseMs = Math.min(waitMs, longestWaitMs) + graceMs;
				return await this.extend(group, { parked: true, leaseMs });
			}
			case 'complete':
				return await this.store.complete(scope.id, { tickets, holder: this.holder, keepMs });
			case 'release':
				return await this.store.release(scope.id, tickets);
			case 'withdraw':
				return await this.store.withdraw(scope.id, tickets);
			default:
				return await this.store.interrupt(scope.id, tickets, fate);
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
