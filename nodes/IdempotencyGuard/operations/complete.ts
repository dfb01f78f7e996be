import { encodeResult } from '../../../core/payloads';
import { existingHoldings, holdingsOf } from '../../shared/holdings';
import type { NodeRun } from '../../shared/nodeRun';
import { optionsOf, type Operation } from '../../shared/operation';
import { stepDetails, stepOptions, subjectReader, type Subject } from '../steps';

export const complete: Operation = {
	option: {
		name: 'Complete',
		value: 'complete',
		action: 'Complete a claim',
		description: "Mark each item's key done, right after its effect",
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
		optionsOf('complete', stepOptions),
	],

	async execute(run) {
		let completedAll = false;
		try {
			completedAll = (await completeItems(run)) === run.items.length;
		} finally {
			const holdings = existingHoldings(run);
			if (holdings && !completedAll) holdings.completeFailed = true;
		}
	},
};

/** Returns how many items were completed. */
async function completeItems(run: NodeRun): Promise<number> {
	const holdings = await holdingsOf(run);
	const readSubject = subjectReader(run);
	const items = await run.readEach((index) => ({
		index,
		subject: readSubject(index),
		result: encodeResult(run.context.getNodeParameter('result', index, '')),
	}));

	// Of several items that were split from one claim, the first gives the result.
	const results = new Map<Subject, string | undefined>();
	for (const { subject, result } of items) if (!results.has(subject)) results.set(subject, result);
	const beaten = await holdings.complete(
		[...results].flatMap(([{ claims }, result]) => claims.map((held) => ({ ...held, result }))),
	);

	for (const { index, subject } of items) {
		run.send(0, index, () =>
			stepDetails(
				subject.claims.some(({ hold }) => beaten.has(hold)) ? 'already_done' : 'done',
				subject,
			),
		);
	}
	return items.length;
}
