import {
	claimKeys,
	ticketsOf,
	type KeysToClaim,
	type WaitOptions,
} from '../../core/claims/claimKeys';
import type { RevisedKey, RevisionRules } from '../../core/claims/claimRevisions';
import type { ClaimTracker } from '../../core/claims/claimTracker';
import type { ClaimBatch, HeldClaim, ClaimPolicy } from '../../core/claims/heldClaims';
import type { Duplicate } from '../../core/claims/outcome';
import type { ClaimRecord, Reason } from '../../core/claims/store';
import { groupBy } from '../../core/groupBy';
import { fingerprintOf } from '../../core/keys/key';
import { encodeInput, INPUT_TOO_LARGE } from '../../core/payloads';
import { Problem, StoreFault } from '../../core/problem';
import { parseVersion } from '../../core/version';
import { inboundSecretsOf } from '../../n8n/executionSecrets';
import { isExpression } from '../../n8n/settings';
import type { NodeRun } from '../../runtime/node/nodeRun';
import { openStore } from '../../runtime/node/openStore';
import { claimTrackerOf, recordBatch } from '../../runtime/session/claimTrackers';
import { settleEndedClaims } from '../../runtime/session/endedWaits';
import { SavedExecutions } from '../../runtime/session/savedExecutions';
import { Sender } from '../../runtime/session/sender';
import { keyReader } from '../fields/keyReader';
import { isTestRun, readClaimPolicy, type ScopedPolicy } from './claimPolicy';
import { reportNewScope } from './newScope';
import { WAIT_LIMIT } from './options';
import { claimNewest, hasVersion } from './revisions';

/** How one of Claim, Mark Seen and Lock uses the store. */
export interface ClaimOptions {
	doneBy: ClaimPolicy['doneBy'];
	/** Whether new keys are done at once. */
	markDone?: boolean;
	keepInput?: boolean;
	compareContent?: boolean;
	/** Set if a key runs again when its record has changed. */
	revisions?: RevisionRules;
	/** Whether to wait, up to the Wait Limit, for another execution to finish with a key. */
	waits?: boolean;
	/** The interruptions that lead to New, and those that are taken over for any purpose. */
	runAgainAfter?: readonly Reason[];
	takeOver?: readonly Reason[];
}

export interface KeyedItem extends RevisedKey {
	index: number;
}

export interface ClaimResult {
	items: KeyedItem[];
	records: Map<string, ClaimRecord>;
	/** The items that are duplicates without a claim having been tried. */
	skipped?: Map<KeyedItem, Duplicate>;
	policy: ClaimPolicy;
	token: string;
	/** This execution's lease. A running record with it is held by this execution. */
	lease: string;
	/** Keeps an item's claim until a follow-up node or the end of the execution settles it. */
	track: (item: KeyedItem, extra?: Partial<HeldClaim>) => void;
}

/** Claims every item's key and lets `route` send the items on. If anything throws, undoes it all. */
export async function claimItems(
	run: NodeRun,
	options: ClaimOptions,
	route: (result: ClaimResult) => void | Promise<void>,
): Promise<void> {
	const scoped = readClaimPolicy(run, options.doneBy);
	const { policy } = scoped;
	if (options.revisions) policy.hasRevisions = true;
	const waitMs = options.waits ? run.settings.duration('options.waitLimit', WAIT_LIMIT) : 0;
	const items = await readKeyedItems(run, options);
	if (items.length === 0) return;

	const tracker = await claimTrackerOf(run);
	const { store, lease, holder } = tracker;
	await reportNewScope(run, scoped);
	if (!policy.ephemeral) await (await openStore(run)).scopes.add(policy.scope, scoped.label);
	const inProduction = await productionRecords(tracker, scoped, items, options);
	const request: KeysToClaim & { keys: KeyedItem[] } = {
		keys: items.filter(({ digest }) => !inProduction.has(digest)),
		token: run.token,
		holder,
		lease,
		leaseMs: tracker.leaseMsOf(policy),
		keepMs: policy.keepMs,
		// Mark Seen marks keys done only after routing. If the store fails before that, they lapse and are new again.
		ephemeral: policy.ephemeral || options.markDone === true,
		takeOver: options.takeOver ?? [],
		extendOnSight:
			run.settings.choice('options.rememberFrom', ['last', 'first'], 'last') === 'last' &&
			!scoped.production,
	};

	const { token } = request;
	const signal = run.context.getExecutionCancelSignal();
	const holds: Record<number, HeldClaim> = {};
	const stopRenewing = tracker.keepAlive(policy);
	try {
		const waiting = { waitMs, signal, settleEnded: await endedClaimsSettler(run, policy) };
		const { records, skipped } = options.revisions
			? await claimNewest<KeyedItem>(run, store, scoped, request, options.revisions, waiting)
			: { records: await claimKeys(store, policy.scope.id, request, waiting), skipped: undefined };
		if (!request.ephemeral) await assignToTenants(run, policy.scope.id, request.keys);
		signal?.throwIfAborted();
		for (const [digest, record] of inProduction) records.set(digest, record);
		await route({
			items,
			records,
			skipped,
			policy,
			token,
			lease,
			track: ({ index, digest, text }, extra) => {
				holds[index] = { digest, token, key: text, ...extra };
			},
		});
	} catch (error) {
		// If the withdrawal fails too, the claims must lapse, although the execution may go on.
		await Promise.allSettled([stopRenewing(), store.withdraw(policy.scope.id, ticketsOf(request))]);
		throw error;
	}
	if (!options.markDone) return recordBatch(run, tracker, { terms: policy, holds });
	const rest = { terms: { ...policy, ephemeral: true }, holds };
	if (await markDone(run, tracker, rest)) void stopRenewing();
	else recordBatch(run, tracker, rest);
}

/** So that erasing a tenant reaches its claims too. */
async function assignToTenants(run: NodeRun, scope: string, items: KeyedItem[]): Promise<void> {
	const sender = Sender.of(run);
	for (const [tenant, own] of sender ? groupBy(items, ({ index }) => sender.tenantOf(index)) : []) {
		const tickets = own.map(({ digest }) => ({ digest, token: run.token }));
		if (tenant) await (await openStore(run)).claims.assign(scope, tickets, tenant);
	}
}

/** Returns whether all keys are done. If not, the items still go on, and the execution's end settles them. */
async function markDone(
	run: NodeRun,
	tracker: ClaimTracker,
	{ terms: policy, holds }: ClaimBatch,
): Promise<boolean> {
	// "Execute step" must leave its sample new for the next try.
	if (run.engine.isPartial && isTestRun(run)) return false;
	try {
		await tracker.complete(Object.values(holds).map((claim) => ({ policy, claim })));
		return true;
	} catch (error) {
		// Some of the keys may be done, so failing now would lose their items.
		if (error instanceof StoreFault) return false;
		throw error;
	}
}

async function endedClaimsSettler(
	run: NodeRun,
	policy: ClaimPolicy,
): Promise<WaitOptions['settleEnded']> {
	const [store, executions] = [await openStore(run), new SavedExecutions(run.context)];
	const scope = { id: policy.scope.id, isEphemeral: policy.ephemeral };
	let nextAt = 0;
	return async (records) => {
		// A caller that waits for a key asks several times a second.
		if (performance.now() < nextAt) return false;
		nextAt = performance.now() + 1000;
		return await settleEndedClaims(store, executions, scope, records);
	};
}

async function readKeyedItems(run: NodeRun, options: ClaimOptions): Promise<KeyedItem[]> {
	const readKey = await keyReader(run, {
		ignoreCase: run.settings.flag('options.ignoreCase', false),
		allowPlainText: options.doneBy === 'nothing',
		now: async () => await (await claimTrackerOf(run)).store.now(),
	});
	const readContent = options.compareContent ? contentReader(run) : undefined;
	const readVersion = options.revisions && hasVersion(run) ? versionReader(run) : undefined;
	return await run.readEach(async (index) => {
		const key = await readKey(index);
		const content = readContent && fingerprintOf(readContent(index));
		return {
			index,
			...key,
			input: options.keepInput
				? (encodeInput(run.items[index].json, await inboundSecretsOf(run.context)) ??
					INPUT_TOO_LARGE)
				: undefined,
			fingerprint: content,
			revision: { content, version: readVersion?.(index) },
		};
	});
}

function versionReader({ context }: NodeRun): (index: number) => ReturnType<typeof parseVersion> {
	return (index) => parseVersion(context.getNodeParameter('options.version', index));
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

/** In a test run, the production records that make an item a duplicate or interrupted. */
async function productionRecords(
	{ store }: ClaimTracker,
	{ production }: ScopedPolicy,
	items: KeyedItem[],
	{ runAgainAfter = [], revisions }: ClaimOptions,
): Promise<Map<string, ClaimRecord>> {
	if (!production || revisions) return new Map();
	const digests = items.map(({ digest }) => digest);
	const { records } = await store.inspect(production.id, digests);
	for (const [digest, { state, interruption }] of records) {
		if (state === 'interrupted' && runAgainAfter.includes(interruption!.reason)) {
			records.delete(digest);
		}
	}
	return records;
}
