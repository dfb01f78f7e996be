// What a store must do with claims, as plainly as it can be put. Times are in ticks.

import type { Reason } from '../../../core/claims/store';

export const [LEASE, KEEP] = [2, 3];
/** Stands for the random token under which erasing completes a claim. */
export const ERASER = 'eraser';

interface Claim {
	state: 'running' | 'interrupted' | 'done';
	token: string;
	attempt: number;
	reason?: Reason;
	result?: string;
	lease?: string;
	tenant?: string;
	/** When its lease runs out unless renewed, or when it is forgotten once it is done. */
	until: number;
}

/** Each method acts on one key, and returns whether the store's reply names it. */
export class ClaimModel {
	now = 0;
	private readonly claims = new Map<string, Claim>();
	private readonly renewed = new Map<string, number>();

	constructor(private readonly isEphemeral: boolean) {}

	tick(): void {
		this.now++;
		for (const [key, claim] of this.claims) {
			if (
				claim.state === 'done' ? claim.until <= this.now : this.isEphemeral && this.hasLapsed(claim)
			)
				this.claims.delete(key);
		}
	}

	look(key: string) {
		const claim = this.claims.get(key);
		if (!claim) return undefined;
		const { state, token, attempt, reason, result } = claim;
		return this.hasLapsed(claim)
			? { state: 'interrupted', token, attempt, reason: 'crashed', result }
			: { state, token, attempt, reason, result };
	}

	/** Writes a lapse down, after which the old holder cannot revive the claim. */
	notice(key: string): void {
		const claim = this.claims.get(key);
		if (claim && this.hasLapsed(claim))
			Object.assign(claim, { state: 'interrupted', reason: 'crashed' });
	}

	claim(key: string, token: string, takeOver: readonly Reason[]): boolean {
		const [claim, running] = [this.claims.get(key), this.running(token)];
		if (!claim) return !this.claims.set(key, { ...running, token, attempt: 1 });
		this.notice(key);
		if (claim.state === 'done') claim.until = this.now + KEEP;
		else if (claim.state === 'interrupted' && takeOver.includes(claim.reason!))
			Object.assign(claim, running, { token, attempt: claim.attempt + 1 });
		return true;
	}

	complete(key: string, token: string, result: string | undefined, onlyOwn: boolean): boolean {
		const claim = this.claims.get(key);
		if (claim?.state === 'done' || (onlyOwn && claim?.token !== token))
			return claim?.token !== token;
		return !this.claims.set(key, {
			state: 'done',
			token,
			result,
			tenant: claim?.tenant,
			attempt: claim?.attempt ?? 1,
			until: this.now + KEEP,
		});
	}

	remove(key: string, token: string, evenIfDone: boolean): boolean {
		const claim = this.own(key, token);
		if (claim && (claim.state !== 'done' || evenIfDone)) this.claims.delete(key);
		return this.claims.has(key);
	}

	supersede(key: string, token: string, movesTo: string): void {
		const state = this.own(key, token) && this.look(key)!.state;
		if (state === 'done') this.claims.set(movesTo, this.claims.get(key)!);
		if (state && state !== 'running') this.claims.delete(key);
	}

	revise(key: string, token: string, heir: string): void {
		const claim = this.own(key, token);
		if (claim?.state === 'done') claim.token = heir;
	}

	withdraw(key: string, token: string): void {
		const claim = this.own(key, token);
		if (claim?.state !== 'running') return;
		if (!claim.reason) this.claims.delete(key);
		else Object.assign(claim, { state: 'interrupted', attempt: Math.max(claim.attempt - 1, 1) });
	}

	interrupt(key: string, token: string, reason: Reason): void {
		const claim = this.own(key, token);
		// An error says less than an unknown outcome before it.
		if (claim?.state === 'running')
			Object.assign(claim, {
				state: 'interrupted',
				reason: reason === 'failed' ? (claim.reason ?? reason) : reason,
			});
	}

	confirm(key: string, token: string, heir?: string): boolean {
		const claim = this.own(key, token);
		if (!claim || claim.state === 'done' || (claim.state === 'interrupted' && !heir)) return true;
		return !Object.assign(claim, this.running(heir ?? token), { token: heir ?? token });
	}

	assign(key: string, token: string, tenant: string): void {
		const claim = this.own(key, token);
		if (claim) claim.tenant = tenant;
	}

	/** Acts on all of a tenant's keys. */
	erase(tenant: string, forgets: boolean): void {
		for (const [key, claim] of this.claims) {
			if (claim.tenant !== tenant) continue;
			Object.assign(claim, { tenant: undefined, result: undefined });
			if (forgets && this.look(key)!.state !== 'running') this.claims.delete(key);
			else this.complete(key, ERASER, undefined, false);
		}
	}

	renew(lease: string): void {
		this.renewed.set(lease, this.now + LEASE);
	}

	private running(lease: string) {
		return { state: 'running', lease, until: this.now + LEASE } as const;
	}

	private own(key: string, token: string): Claim | undefined {
		return this.claims.get(key)?.token === token ? this.claims.get(key) : undefined;
	}

	private hasLapsed({ state, until, lease }: Claim): boolean {
		return state === 'running' && Math.max(until, this.renewed.get(lease!) ?? 0) <= this.now;
	}
}
