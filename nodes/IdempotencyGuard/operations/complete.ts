import { encodeResult } from '../../../core/payloads';
import { inboundSecretsOf } from '../../../n8n/executionSecrets';
import type { NodeRun } from '../../../runtime/node/nodeRun';
import { existingClaimTracker, claimTrackerOf } from '../../../runtime/session/claimTrackers';
import { optionsOf, type Operation } from '../../fields/operation';
import { followUpDetails, followUpOptions, itemClaimsReader, type ItemClaims } from '../followUps';

export const complete: Operation = {
	option: {
		name: 'Complete',
		value: 'complete',
		action: 'Complete a claim',
		description: "Mark each item's key done, right after the step that must not repeat",
	},
	outputs: [''],
	fields: [
		{
			displayName: 'Result',
			name: 'result',
			type: 'string',
			default: '',
			placeholder: 'e.g. {{ $json }}',
			description: 'An optional value, up to 1 MiB, that duplicates of this item receive',
			displayOptions: { show: { operation: ['complete'] } },
		},
		optionsOf('complete', followUpOptions),
	],

	async execute(run) {
		let completedAll = false;
		try {
			completedAll = (await completeItems(run)) === run.items.length;
		} finally {
			const tracker = existingClaimTracker(run);
			if (tracker && !completedAll) tracker.completeFailed = true;
		}
	},
};

/** Returns how many items were completed. */
async function completeItems(run: NodeRun): Promise<number> {
	const tracker = await claimTrackerOf(run);
	const readItemClaims = itemClaimsReader(run);
	const secrets = await inboundSecretsOf(run.context);
	const items = await run.readEach((index) => ({
		index,
		itemClaims: readItemClaims(index),
		result: encodeResult(run.context.getNodeParameter('result', index, ''), secrets),
	}));

	// Of several items that were split from one claim, the first gives the result.
	const results = new Map<ItemClaims, string | undefined>();
	for (const { itemClaims, result } of items)
		if (!results.has(itemClaims)) results.set(itemClaims, result);
	const beaten = await tracker.complete(
		[...results].flatMap(([{ claims }, result]) => claims.map((held) => ({ ...held, result }))),
	);

	for (const { index, itemClaims } of items) {
		run.send(0, index, () =>
			followUpDetails(
				itemClaims.claims.some(({ claim }) => beaten.has(claim)) ? 'already_done' : 'done',
				itemClaims,
			),
		);
	}
	return items.length;
}
