// Settles the claims and jobs of executions that a Wait suspended and that have ended since.

import { Holdings } from '../../core/claims/holdings';
import { parkedLease } from '../../core/claims/holds';
import type { ClaimRecord, Holder, Ticket } from '../../core/claims/store';
import { unfinishedPages } from '../../core/claims/unfinished';
import type { Unfinished } from '../../core/ending';
import { groupBy } from '../../core/groupBy';
import { Run } from '../../core/jobs/assignment';
import { Keeper } from '../../core/keeper';
import { paced } from '../../core/poll';
import type { Store } from '../../stores';
import type { Ledger } from './ledger';
import { UNSAVED, type SavedExecutions } from './savedExecutions';
import { Stint } from './stint';

/** The longest pause between checks, so that an ending is noticed within a minute. */
export const CHECK_EVERY_MS = 20_000;
const PAGE = 200;

/** What a suspended execution holds, as the store has it. */
interface Parked {
	holder: Holder;
	isOnThisInstance: boolean;
	/** The ID that the execution knew this store by, if the ledger is that execution's. */
	storeIdIn: (ledger: Ledger) => string | undefined;
	/** Settles it without the ledger, which n8n drops when a worker dies. */
	abandon: (ending: Unfinished) => Promise<unknown>;
}

/** Returns whether the execution had ended. */
async function settle(store: Store, executions: SavedExecutions, parked: Parked): Promise<boolean> {
	const { holder } = parked;
	const { ending, ledger } = (await executions.endOf(holder.executionId)) ?? {};
	if (!ending) return false;
	const storeId = ledger && parked.storeIdIn(ledger);
	if (!ledger || !storeId) {
		if (!parked.isOnThisInstance) return false;
		const isCrash = ending.kind === 'unfinished' && ending.reason !== 'wait_expired';
		await parked.abandon(isCrash ? { ...ending, reason: 'crashed' } : UNSAVED);
		return true;
	}

	const stint = new Stint(holder, new Keeper(executions.warn), ledger);
	const holdings = new Holdings(store.claims, holder, stint.keeper);
	for (const batch of Object.values(ledger.claims))
		if (batch.storeId === storeId) holdings.add(batch);
	stint.holdings.set(storeId, holdings);
	if (ledger.jobs?.storeId === storeId)
		stint.run = new Run(store.jobs, { ...ledger.jobs, inherited: true }, stint.keeper);
	await stint.end(ending);
	return true;
}

/** Settles those of a scope's records whose executions have ended. Returns whether there were any. */
export async function settleEndedClaims(
	store: Store,
	executions: SavedExecutions,
	scope: { id: string; isEphemeral?: boolean },
	records: Iterable<[string, ClaimRecord]>,
): Promise<boolean> {
	const parked = [...records].filter(([, record]) => record.state === 'running' && record.parked);
	let settledAny = false;
	for (const group of groupBy(parked, ([, { token }]) => token).values()) {
		const [[, { holder, lease, token }]] = group;
		const tickets = group.map(([digest]): Ticket => ({ digest, token }));
		const hasEnded = await settle(store, executions, {
			holder,
			isOnThisInstance: lease === parkedLease(executions.instance),
			storeIdIn: ({ claims }) =>
				Object.values(claims).find(({ holds }) =>
					Object.values(holds).some((hold) => hold.token === token),
				)?.storeId,
			abandon: async ({ reason }) =>
				await (scope.isEphemeral
					? store.claims.release(scope.id, tickets)
					: store.claims.interrupt(scope.id, tickets, reason)),
		});
		settledAny ||= hasEnded;
	}
	return settledAny;
}

export async function settleEndedJobs(
	store: Store,
	executions: SavedExecutions,
	queue: string,
	signal?: AbortSignal,
): Promise<void> {
	for (let after: string | undefined = ''; after !== undefined;) {
		const page = await store.jobs.listSuspended(queue, after, PAGE);
		for (const { run, token, instance, jobs } of page) {
			if (signal?.aborted) return;
			await settle(store, executions, {
				holder: jobs[0].executions.at(-1)!,
				isOnThisInstance: instance === executions.instance,
				storeIdIn: (ledger) => (ledger.jobs?.token === token ? ledger.jobs.storeId : undefined),
				abandon: async ({ reason, message }) =>
					await store.jobs.settle(
						queue,
						{ run, token },
						jobs.map(({ id, enqueuedAt }) => ({
							id,
							enqueuedAt,
							outcome: 'dead',
							reason,
							message,
						})),
					),
			});
		}
		after = page.at(PAGE - 1)?.run;
	}
}

const watched = new WeakMap<Store, Set<string>>();

/** Keeps checking a scope's parked claims in the background, until none is left. */
export function watchParkedClaims(store: Store, executions: SavedExecutions, id: string): void {
	const scopes = watched.get(store) ?? new Set();
	if (scopes.has(id)) return;
	watched.set(store, scopes.add(id));

	async function check(): Promise<boolean> {
		let anyParked = false;
		for await (const page of unfinishedPages(store.claimsAcrossScopes, id, { list: 'running' })) {
			const records = page.map(({ digest, record }): [string, ClaimRecord] => [digest, record]);
			await settleEndedClaims(store, executions, { id }, records);
			anyParked ||= page.some(({ record }) => record.parked);
		}
		return anyParked;
	}
	async function watch(): Promise<void> {
		// Once more after a check that finds none, for a claim that was parked during the pause.
		for (let idle = 0; idle < 2;) idle = (await paced(check, CHECK_EVERY_MS)) ? 0 : idle + 1;
	}
	void watch()
		.catch((error: Error) =>
			executions.warn(`Could not check on waiting executions: ${error.message}`),
		)
		.finally(() => scopes.delete(id));
}
