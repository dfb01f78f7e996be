import type { IDataObject } from 'n8n-workflow';

import type { Hold, Terms } from '../../../core/claims/holds';
import { recover as takeInterrupted } from '../../../core/claims/unfinished';
import { decode } from '../../../core/payloads';
import type { Scope } from '../../../core/scope';
import type { Store } from '../../../stores';
import { claimDetails } from '../../shared/claimItems';
import { holdingsOf, recordBatch } from '../../shared/holdings';
import { leaseOptions, readLeaseTerms } from '../../shared/leases';
import type { NodeRun } from '../../shared/nodeRun';
import { optionsOf, type Operation } from '../../shared/operation';
import { openStore } from '../../shared/store';
import { refuseReplayFromMiddle, refuseStepsElsewhere } from '../../shared/wiring';
import { ticketDetail } from '../details';
import { logCounts } from '../log';
import { guardToAsk, onlyScope, scopeOfGuard } from '../lookup';
import { guardNameOption } from '../options';
import { stepsAfter } from '../roles';
import { chosenScopes, typedScope } from '../survey';

const DEFAULTS = { interruptedFor: '1 minute', limit: 50 };
const displayOptions = { show: { operation: ['recover'] } };

export const recover: Operation = {
	option: {
		name: 'Recover',
		value: 'recover',
		action: 'Recover interrupted claims',
		description: 'Take interrupted claims with the input that they kept, to complete or redo them',
	},
	outputs: [''],
	fields: [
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
		optionsOf('recover', [...leaseOptions, guardNameOption]),
	],

	async execute(run) {
		const { settings, context, engine, token } = run;
		refuseReplayFromMiddle(run);
		refuseStepsElsewhere(run, stepsAfter(engine.graph, engine.node, 0));
		const wanted = {
			olderThanMs: settings.duration('interruptedFor', DEFAULTS.interruptedFor, 0),
			limit: settings.number('limit', DEFAULTS.limit, 1, 1000),
		};
		const store = await openStore(run);
		const scope = await scopeToRecover(run, store);
		if (!scope) return;

		const terms: Terms = { ...readLeaseTerms(settings), scope, doneBy: 'step', ephemeral: false };
		const holdings = await holdingsOf(run);
		const { holder, lease } = holdings;
		holdings.keepAlive(terms);
		const taken = await takeInterrupted(store.claims, scope.id, {
			...wanted,
			token,
			holder,
			lease,
			leaseMs: terms.leaseMs,
		});
		const holds = taken.map(({ digest, key }): Hold => ({ digest, token, key, adopted: true }));
		recordBatch(run, holdings, { terms, holds });
		context.getExecutionCancelSignal()?.throwIfAborted();
		logCounts(run, { recovered: taken.length }, scope);

		for (const { digest, key, record } of taken) {
			const { input, ...withoutInput } = record;
			const details = {
				...claimDetails(context, scope, { text: key, digest }, withoutInput),
				inputKept: input !== undefined,
				...ticketDetail(run, scope, { digest, token }),
			};
			run.emit(0, { json: (decode(input) ?? {}) as IDataObject }, 0, () => details, true);
		}
	},
};

async function scopeToRecover(run: NodeRun, store: Store): Promise<Scope | undefined> {
	const typed = typedScope(run);
	return typed === ''
		? scopeOfGuard(run, guardToAsk(run), 0)
		: onlyScope(await chosenScopes(run, store), typed);
}
