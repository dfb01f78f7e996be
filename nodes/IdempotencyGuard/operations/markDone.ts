import { encodeResult, type Payload } from '../../../core/payloads';
import { Problem, quote } from '../../../core/problem';
import { groupBy } from '../../../core/groupBy';
import type { Operation } from '../../shared/operation';
import { includeDetailsOption } from '../../shared/options';
import { holderOf } from '../../shared/stint';
import { logCounts } from '../log';
import { lookUp, lookupFields, type Sought } from '../lookup';

export const markDone: Operation = {
	option: {
		name: 'Mark Done',
		value: 'markDone',
		action: 'Mark an unfinished key done',
		description: 'Finish a key whose effect you know has happened, whoever claimed it',
	},
	outputs: [''],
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
		const { store, found } = await lookUp(run);
		const known: Array<Sought & { result?: Payload }> = [];
		for (const each of found) {
			try {
				if (!each.record) throw noRecord(each);
				known.push({
					...each,
					result: encodeResult(run.context.getNodeParameter('options.result', each.index, '')),
				});
			} catch (error) {
				run.reject(each.index, error);
			}
		}
		for (const [scopeId, group] of groupBy(known, ({ scope }) => scope.id)) {
			const tickets = group.map(({ key, result }) => ({
				digest: key.digest,
				token: run.token,
				result,
			}));
			const beaten = await store.complete(scopeId, { tickets, holder: holderOf(run.context) });
			logCounts(run, { 'marked done': group.length - beaten.size }, group[0].scope);
			for (const { index, key, scope } of group) {
				const status = beaten.has(key.digest) ? 'already_done' : 'done';
				run.send(0, index, () => ({ status, key: key.text, scope: scope.name }));
			}
		}
	},
};

function noRecord({ key, scope }: Sought): Problem {
	return new Problem(
		'unknown_key',
		`The scope ${quote(scope.name)} has no record of the key ${quote(key.text)}`,
		'Check "Scope" and the key\'s letter case. To remember a key that was never claimed, use Mark Seen.',
	);
}
