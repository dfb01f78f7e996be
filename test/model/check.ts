import fc from 'fast-check';

import { checkClaims, claimSequence } from './claimSteps';
import { checkJobs, jobSequence } from './jobSteps';
import type { Subject } from './subjects';

/**
 * Runs random sequences of operations on the model and on the stores, and returns how many operations each
 * store was given. It throws the shortest sequence that it can find on which they differ.
 */
export async function checkModel(
	subjects: Subject[],
	family: 'claims' | 'jobs',
	seed: number,
	numRuns: number,
): Promise<number> {
	const before = subjects[0].operations;
	const property = <Sequence>(
		sequences: fc.Arbitrary<Sequence>,
		check: (subjects: Subject[], sequence: Sequence) => Promise<void>,
	) =>
		fc.asyncProperty(sequences, async (sequence) => {
			await Promise.all(subjects.map((subject) => subject.clear()));
			await check(subjects, sequence);
		});
	const options = { seed, numRuns, includeErrorInReport: true };
	await (family === 'claims'
		? fc.assert(property(claimSequence, checkClaims), options)
		: fc.assert(property(jobSequence, checkJobs), options));
	return subjects[0].operations - before;
}
