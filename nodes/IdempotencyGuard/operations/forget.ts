import { Problem, quote, quoteList } from '../../../core/problem';
import type { Operation } from '../../shared/operation';
import { includeDetailsOption } from '../../shared/options';
import { lookUp, lookupFields } from '../lookup';

export const forget: Operation = {
	option: {
		name: 'Forget',
		value: 'forget',
		action: 'Forget a key',
		description: "Delete a key's record in any state, so that it is New next time",
	},
	outputs: [''],
	fields: lookupFields('forget', [includeDetailsOption]),

	async execute(run) {
		const { store, scope, found } = await lookUp(run);
		// By the token just seen, so that a step sent twice cannot delete a later claim.
		const tickets = found.flatMap(({ key, record }) =>
			record ? [{ digest: key.digest, token: record.token }] : [],
		);
		const kept = await store.forget(scope.id, tickets);

		const unknown = found.filter(({ record }) => !record).map(({ key }) => key.text);
		if (unknown.length > 0) {
			run.warn(`The scope ${quote(scope.name)} has no record of ${quoteList(unknown)}.`);
		}
		for (const { index, key, record } of found) {
			if (kept.has(key.digest)) {
				run.reject(index, claimedMeanwhile(key.text));
				continue;
			}
			run.send(0, index, () => ({
				status: record ? 'forgotten' : 'unknown',
				key: key.text,
				scope: scope.name,
				was: record?.state,
			}));
		}
	},
};

function claimedMeanwhile(key: string): Problem {
	return new Problem(
		'claimed_meanwhile',
		`Another execution claimed the key ${quote(key)} just now`,
		'Look at it with the Get operation, and forget it again if that is still right.',
	);
}
