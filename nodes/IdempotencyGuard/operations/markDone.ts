import type { IDataObject } from 'n8n-workflow';

import { markDoneBy } from '../../../admin/claimActions';
import { claimProviderKey, isRevision } from '../../../core/claims/revision';
import { encodeResult, type Payload } from '../../../core/payloads';
import { Problem, quote } from '../../../core/problem';
import { inboundSecretsOf } from '../../../n8n/executionSecrets';
import type { NodeRun } from '../../../runtime/node/nodeRun';
import { holderOf } from '../../../runtime/session/executionSession';
import type { Operation } from '../../fields/operation';
import { includeDetailsOption } from '../../fields/options';
import { logCounts } from '../log';
import { actOn, claimedMeanwhile, lookUp, lookupFields, type Sought } from '../lookup';
import { changesTestKeys, ONLY_TEST_KEYS } from '../testKeys';

export const markDone: Operation = {
	option: {
		name: 'Mark Done',
		value: 'markDone',
		action: 'Mark an unfinished key done',
		description: 'Finish an interrupted key, when you know that its work was done',
	},
	fields: lookupFields('markDone', [
		includeDetailsOption,
		{
			displayName: 'Result',
			name: 'result',
			type: 'string',
			default: '',
			description: 'A value, up to 1 MiB, that duplicates of this key receive',
		},
	]),

	async execute(run) {
		const secrets = await inboundSecretsOf(run.context);
		const { store, found } = await lookUp(run);
		const known: Array<Sought & { result?: Payload }> = [];
		for (const each of found) {
			try {
				if (!each.record) throw noRecord(run, each);
				if (standsForOtherState(run.items[each.index].json, each)) throw claimedMeanwhile(each);
				known.push({
					...each,
					result: encodeResult(
						run.context.getNodeParameter('options.result', each.index, ''),
						secrets,
					),
				});
			} catch (error) {
				run.reject(each.index, error);
			}
		}
		const beaten = await actOn(store, markDoneBy(holderOf(run.context), run.token), known);
		logCounts(run, { 'marked done': known.length - beaten.size }, known[0]?.scope);
		for (const each of known) {
			const status = beaten.has(each) ? 'already_done' : 'done';
			run.send(0, each.index, () => ({ status, key: each.key.text, scope: each.scope.name }));
		}
	},
};

/** Whether a listed claim has been superseded, so that its key now stands for work which nobody has checked. */
function standsForOtherState(
	{ idempotency }: IDataObject,
	{ scope, key, record }: Sought,
): boolean {
	const { key: listedKey, providerKey } = (idempotency ?? {}) as IDataObject;
	if (!isRevision(record?.fingerprint) || listedKey !== key.text || providerKey === undefined)
		return false;
	return providerKey !== claimProviderKey(scope, key.digest, record.fingerprint);
}

function noRecord(run: NodeRun, { key, scope }: Sought): Problem {
	return new Problem(
		'unknown_key',
		`The scope ${quote(scope.name)} has no record of the key ${quote(key.text)}`,
		changesTestKeys(run)
			? ONLY_TEST_KEYS
			: 'Check "Scope" and the key\'s letter case. To remember a key that was never claimed, use Mark Seen.',
	);
}
