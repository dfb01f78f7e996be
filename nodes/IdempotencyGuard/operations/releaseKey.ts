import { Problem, quote } from '../../../core/problem';
import type { Operation } from '../../shared/operation';
import { includeDetailsOption } from '../../shared/options';
import { logCounts } from '../log';
import {
	actOn,
	claimedMeanwhile,
	lookUp,
	lookupFields,
	warnOfUnknown,
	type Sought,
} from '../lookup';

export const releaseKey: Operation = {
	option: {
		name: 'Release by Key',
		value: 'releaseKey',
		action: 'Release an unfinished key',
		description: 'Free a key whose effect you know has not happened, whoever claimed it',
	},
	outputs: [''],
	fields: lookupFields('releaseKey', [includeDetailsOption], true),

	async execute(run) {
		const { store, found } = await lookUp(run);
		const isDone = ({ record }: Sought): boolean => record?.state === 'done';
		for (const each of found.filter(isDone)) run.reject(each.index, alreadyDone(each));
		const open = found.filter((each) => !isDone(each));
		const kept = await actOn(open, async (scope, tickets) => await store.release(scope, tickets));
		logCounts(run, { released: open.filter((each) => each.record && !kept.has(each)).length });
		warnOfUnknown(run, open);
		for (const each of open) {
			const { index, key, scope, record } = each;
			if (kept.has(each)) run.reject(index, claimedMeanwhile(each));
			else
				run.send(0, index, () => ({
					status: record ? 'released' : 'unknown',
					key: key.text,
					scope: scope.name,
				}));
		}
	},
};

function alreadyDone({ key }: Sought): Problem {
	return new Problem(
		'already_done',
		`The key ${quote(key.text)} is done, so it was not released`,
		'If its work really is to run again, use Forget.',
	);
}
