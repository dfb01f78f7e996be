import type { IDataObject } from 'n8n-workflow';

import { claimDetails } from '../../../admin/claimDetails';
import type { HeldClaim, ClaimPolicy } from '../../../core/claims/heldClaims';
import { isRevision } from '../../../core/claims/revision';
import {
	recover as takeInterrupted,
	recoverKeys,
	type Recovered,
} from '../../../core/claims/unfinished';
import { decodeWithSecrets, INPUT_TOO_LARGE, redactionsIn } from '../../../core/payloads';
import { Problem } from '../../../core/problem';
import type { Scope } from '../../../core/scope';
import { secretsOf } from '../../../n8n/executionSecrets';
import {
	refuseReplayFromMiddle,
	refuseFollowUpsElsewhere,
	warnWithoutComplete,
} from '../../../runtime/node/checks';
import type { NodeRun } from '../../../runtime/node/nodeRun';
import { openStore } from '../../../runtime/node/openStore';
import { claimTrackerOf, recordBatch } from '../../../runtime/session/claimTrackers';
import { followUpsAfter } from '../../../runtime/wiring/guards';
import type { Store } from '../../../stores';
import { ignoreCaseOption } from '../../fields/keyFields';
import { leaseOptions, readLeasePolicy } from '../../fields/leases';
import { optionsOf, type Operation } from '../../fields/operation';
import { ticketDetail } from '../details';
import { logCounts } from '../log';
import { guardToAsk, lookUp, onlyScope, scopeOfGuard, type Sought } from '../lookup';
import { explainLeftKeys, reportTooLarge, whyNoneInScope } from '../notRecovered';
import { guardNameOption } from '../options';
import { scopeToChange } from '../testKeys';
import { chosenScopes, typedScope } from '../unfinishedFields';
import { successFinishesRecovered } from '../wiring';

const DEFAULTS = { interruptedFor: '1 minute', limit: 50 };
const displayOptions = { show: { operation: ['recover'] } };

export const recover: Operation = {
	option: {
		name: 'Recover',
		value: 'recover',
		action: 'Recover interrupted claims',
		description: 'Give the items whose work was interrupted, so that it can be done again',
	},
	outputs: [''],
	fields: [
		{
			displayName: 'Key',
			name: 'key',
			type: 'string',
			default: '',
			placeholder: 'e.g. evt_1042',
			description: 'The one key to take. Leave it empty to take any that are interrupted.',
			displayOptions,
		},
		{
			displayName: 'Interrupted For',
			name: 'interruptedFor',
			type: 'string',
			default: DEFAULTS.interruptedFor,
			description:
				'How long a claim is left alone first, so that a call that was under way has reached the provider',
			displayOptions,
		},
		{
			displayName: 'Limit',
			name: 'limit',
			type: 'number',
			typeOptions: { minValue: 1 },
			default: DEFAULTS.limit,
			description: 'Max number of results to return',
			displayOptions,
		},
		optionsOf('recover', [
			...leaseOptions,
			ignoreCaseOption,
			guardNameOption,
			{
				displayName: 'Work Needs Only the Key',
				name: 'needsOnlyKey',
				type: 'boolean',
				default: false,
				description:
					'Whether to give an empty item for a key whose item was too large to keep. Otherwise that key stays interrupted, and the execution fails.',
			},
		]),
		{
			displayName:
				"Draw the work after this node. A Complete node marks each key done; without one, the execution's success does. To only report interrupted keys, use List Unfinished.",
			name: 'recoverNotice',
			type: 'notice',
			default: '',
			displayOptions,
		},
	],

	async execute(run) {
		const { settings, context, engine, token } = run;
		refuseReplayFromMiddle(run);
		refuseFollowUpsElsewhere(run, followUpsAfter(engine.graph, engine.node, 0));
		const wanted = {
			olderThanMs: settings.duration('interruptedFor', DEFAULTS.interruptedFor, 0),
			limit: settings.number('limit', DEFAULTS.limit, 1, 1000),
		};
		const needsOnlyKey = settings.flag('options.needsOnlyKey', false);
		const redone = successFinishesRecovered(run);
		if (redone) warnWithoutComplete(run);
		const store = await openStore(run);
		const sought = settings.raw('key') ? await soughtKeys(run) : undefined;
		const scope = sought ? [...sought.values()].at(0)?.scope : await scopeToRecover(run, store);
		if (!scope) return;

		const policy: ClaimPolicy = {
			...readLeasePolicy(settings),
			scope,
			doneBy: redone ? 'success' : 'step',
			ephemeral: false,
		};
		const tracker = await claimTrackerOf(run);
		const { holder, lease } = tracker;
		const stopRenewing = tracker.keepAlive(policy);
		const recovery = { ...wanted, token, holder, lease, leaseMs: tracker.leaseMsOf(policy) };
		const taking: Promise<Recovered[]> = sought
			? recoverKeys(store.claims, scope.id, [...sought.keys()], recovery)
			: takeInterrupted(store.claims, scope.id, recovery);
		const taken = await taking.catch(async (error: unknown) => {
			// The claims that were taken must lapse, although the execution may go on.
			await stopRenewing();
			throw error;
		});
		if (taken.some(({ record }) => isRevision(record.fingerprint))) policy.hasRevisions = true;
		// Work that got an empty item could succeed, and the event would count as done.
		const tooLarge = taken.filter(
			({ record }) => record.input === INPUT_TOO_LARGE && !needsOnlyKey,
		);
		const given = taken.filter((each) => !tooLarge.includes(each));
		const hold = ({ digest, key }: Recovered, isRedone: boolean): HeldClaim => ({
			digest,
			token,
			key,
			adopted: true,
			redone: isRedone,
		});
		const holds = [
			...given.map((each) => hold(each, redone)),
			...tooLarge.map((each) => hold(each, false)),
		];
		recordBatch(run, tracker, { terms: policy, holds });
		context.getExecutionCancelSignal()?.throwIfAborted();
		logCounts(run, { recovered: given.length }, scope);
		if (tooLarge.length > 0) reportTooLarge(run, tooLarge);
		if (sought) explainLeftKeys(run, sought, taken);
		else if (taken.length === 0) run.hint(whyNoneInScope(await store.claims.count(scope.id, 0)));

		for (const { digest, key, record } of given) {
			const { input: stored, ...withoutInput } = record;
			const input = stored === INPUT_TOO_LARGE ? undefined : stored;
			const details = {
				...claimDetails(context, scope, { text: key, digest }, withoutInput),
				inputKept: input !== undefined,
				...ticketDetail(run, scope, { digest, token }),
			};
			const json = decodeWithSecrets(input ?? '{}') as IDataObject;
			secretsOf(context).noteItem(json, redactionsIn(input ?? ''));
			run.emit(0, { json }, sought?.get(digest)?.index ?? 0, () => details, true);
		}
	},
};

/** The keys that the items name, by digest. One run holds claims in one scope. */
async function soughtKeys(run: NodeRun): Promise<Map<string, Sought>> {
	const { found } = await lookUp(run);
	if (found.every(({ scope }) => scope.id === found[0].scope.id))
		return new Map(found.map((each) => [each.key.digest, each]));
	throw new Problem(
		'invalid_setting',
		'"Scope" differs between the items',
		'Give this node the items of one scope at a time, with Loop Over Items for example.',
	);
}

async function scopeToRecover(run: NodeRun, store: Store): Promise<Scope | undefined> {
	const typed = typedScope(run);
	const scope =
		typed === ''
			? scopeOfGuard(run, guardToAsk(run), 0)
			: onlyScope(await chosenScopes(run, store), typed);
	return scope && scopeToChange(run, scope);
}
