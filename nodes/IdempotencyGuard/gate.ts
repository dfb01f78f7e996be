import { admit, ticketsOf, type Admission, type Patience } from '../../core/claims/admit';
import type { Holdings } from '../../core/claims/holdings';
import type { Batch, Hold, Terms } from '../../core/claims/holds';
import type { ClaimRecord, KeyToClaim, Reason } from '../../core/claims/store';
import { fingerprintOf } from '../../core/keys/key';
import { encodeInput } from '../../core/payloads';
import { Problem, StoreFault } from '../../core/problem';
import { settleEndedClaims } from '../shared/endedWaits';
import { holdingsOf, recordBatch } from '../shared/holdings';
import { keyReader } from '../shared/keyReader';
import type { NodeRun } from '../shared/nodeRun';
import { SavedExecutions } from '../shared/savedExecutions';
import { isExpression } from '../shared/settings';
import { openStore } from '../shared/store';
import { WAIT_LIMIT } from './options';
import { isTestRun, readTerms, type Placement } from './terms';

/** How one of Claim, Mark Seen and Lock uses the store. */
export interface Gate {
	doneBy: Terms['doneBy'];
	/** Whether new keys are done at once. */
	markDone?: boolean;
	keepInput?: boolean;
	compareContent?: boolean;
	/** Whether to wait, up to the Wait Limit, for another execution to finish with a key. */
	waits?: boolean;
	/** The interruptions that lead to New, and those that are taken over for any purpose. */
	runAgainAfter?: readonly Reason[];
	takeOver?: readonly Reason[];
}

export interface Entrant extends KeyToClaim {
	index: number;
}

export interface Passage {
	entrants: Entrant[];
	records: Map<string, ClaimRecord>;
	terms: Terms;
	token: string;
	/** This execution's lease. A running record with it is held by this very run. */
	lease: string;
	/** Keeps an item's claim until a step or the end of the execution settles it. */
	hold: (entrant: Entrant, extra?: Partial<Hold>) => void;
}

/** Claims every item's key and lets `route` send the items on. If anything throws, undoes it all. */
export async function passGate(
	run: NodeRun,
	gate: Gate,
	route: (passage: Passage) => void | Promise<void>,
): Promise<void> {
	const placement = readTerms(run, gate.doneBy);
	const { terms } = placement;
	const waitMs = gate.waits ? run.settings.duration('options.waitLimit', WAIT_LIMIT) : 0;
	const entrants = await readEntrants(run, gate);
	if (entrants.length === 0) return;

	const holdings = await holdingsOf(run);
	const { store, lease, holder } = holdings;
	if (!terms.ephemeral) await (await openStore(run)).scopes.add(terms.scope, placement.label);
	const inProduction = await productionRecords(holdings, placement, entrants, gate);
	const admission: Admission = {
		keys: entrants.filter(({ digest }) => !inProduction.has(digest)),
		token: run.token,
		holder,
		lease,
		leaseMs: terms.leaseMs,
		keepMs: terms.keepMs,
		// Marked only once they are routed. If the store fails before that, they lapse and are new again.
		ephemeral: terms.ephemeral || gate.markDone === true,
		markDone: false,
		takeOver: gate.takeOver ?? [],
		extendOnSight:
			run.settings.choice('options.rememberFrom', ['last', 'first'], 'last') === 'last' &&
			!placement.production,
	};

	const { token } = admission;
	const signal = run.context.getExecutionCancelSignal();
	const holds: Record<number, Hold> = {};
	const stopRenewing = holdings.keepAlive(terms);
	try {
		const records = await admit(store, terms.scope.id, admission, {
			waitMs,
			signal,
			settleEnded: await endedClaimsSettler(run, terms),
		});
		signal?.throwIfAborted();
		for (const [digest, record] of inProduction) records.set(digest, record);
		await route({
			entrants,
			records,
			terms,
			token,
			lease,
			hold: ({ index, digest, text }, extra) => {
				holds[index] = { digest, token, key: text, ...extra };
			},
		});
	} catch (error) {
		// If this fails too, the claims lapse.
		await store.withdraw(terms.scope.id, ticketsOf(admission)).catch(() => undefined);
		throw error;
	}
	if (!gate.markDone) return recordBatch(run, holdings, { terms, holds });
	const rest = { terms: { ...terms, ephemeral: true }, holds };
	if (await markDone(run, holdings, rest)) stopRenewing();
	else recordBatch(run, holdings, rest);
}

/** Returns whether all keys are done. If not, the items still go on, and the execution's end settles them. */
async function markDone(
	run: NodeRun,
	holdings: Holdings,
	{ terms, holds }: Batch,
): Promise<boolean> {
	// "Execute step" must leave its sample new for the next try.
	if (run.engine.isPartial && isTestRun(run)) return false;
	try {
		await holdings.complete(Object.values(holds).map((hold) => ({ terms, hold })));
		return true;
	} catch (error) {
		// Some of the keys may be done, so failing now would lose their items.
		if (error instanceof StoreFault) return false;
		throw error;
	}
}

async function endedClaimsSettler(run: NodeRun, terms: Terms): Promise<Patience['settleEnded']> {
	const [store, executions] = [await openStore(run), new SavedExecutions(run.context)];
	const scope = { id: terms.scope.id, isEphemeral: terms.ephemeral };
	let nextAt = 0;
	return async (records) => {
		// A caller that waits for a key asks several times a second.
		if (performance.now() < nextAt) return false;
		nextAt = performance.now() + 1000;
		return await settleEndedClaims(store, executions, scope, records);
	};
}

async function readEntrants(run: NodeRun, gate: Gate): Promise<Entrant[]> {
	const readKey = await keyReader(run, {
		ignoreCase: run.settings.flag('options.ignoreCase', false),
		allowPlainText: gate.doneBy === 'nothing',
		now: async () => await (await holdingsOf(run)).store.now(),
	});
	const readContent = gate.compareContent ? contentReader(run) : undefined;
	return await run.readEach(async (index) => ({
		index,
		...(await readKey(index)),
		input: gate.keepInput ? encodeInput(run.items[index].json) : undefined,
		fingerprint: readContent && fingerprintOf(readContent(index)),
	}));
}

function contentReader(run: NodeRun): (index: number) => unknown {
	const raw = run.settings.raw('options.content');
	if (raw === undefined) return (index) => run.items[index].json.body ?? run.items[index].json;
	if (!isExpression(raw)) {
		throw new Problem(
			'invalid_setting',
			'"Content to Compare" is plain text, so every item would have the same content',
			'Drag a field into it, or remove the option to compare the whole body.',
		);
	}
	return (index) => run.context.getNodeParameter('options.content', index);
}

/** In a test run, the production records that decide an item's fate by themselves. */
async function productionRecords(
	{ store }: Holdings,
	{ production }: Placement,
	entrants: Entrant[],
	{ runAgainAfter = [] }: Gate,
): Promise<Map<string, ClaimRecord>> {
	if (!production) return new Map();
	const digests = entrants.map(({ digest }) => digest);
	const { records } = await store.inspect(production.id, digests);
	for (const [digest, { state, interruption }] of records) {
		if (state === 'interrupted' && runAgainAfter.includes(interruption!.reason)) {
			records.delete(digest);
		}
	}
	return records;
}
