import { holdingsOf } from '../../shared/holdings';
import { optionsOf, type Operation } from '../../shared/operation';
import { logCounts } from '../log';
import { claimsOf, stepDetails, stepOptions, subjectReader } from '../steps';

export const release: Operation = {
	option: {
		name: 'Release',
		value: 'release',
		action: 'Release a claim or lock',
		description: "Free each item's key because nothing happened, so that it is New next time",
	},
	outputs: [''],
	fields: [optionsOf('release', stepOptions)],

	async execute(run) {
		const holdings = await holdingsOf(run);
		const readSubject = subjectReader(run);
		const items = await run.readEach((index) => ({ index, subject: readSubject(index) }));
		const claims = claimsOf(items);
		const kept = await holdings.release(claims);
		logCounts(run, { released: claims.length - kept.size }, claims[0]?.terms.scope);
		for (const { index, subject } of items) {
			run.send(0, index, () =>
				stepDetails(
					subject.claims.some(({ hold }) => kept.has(hold)) ? 'not_held' : 'released',
					subject,
				),
			);
		}
	},
};
