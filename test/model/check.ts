import fc from 'fast-check';

import { checkClaims, claimSequence } from './claims/check';
import { checkJobs } from './jobs/check';
import { jobSequence } from './jobs/sequence';
import { checkRegistry, registrySequence } from './registry';
import type { Subject } from './subjects';

export const FAMILIES = ['claims', 'jobs', 'registries'] as const;

/**
 * Runs random sequences of operations on the model and on the stores, and returns how many operations each
 * store was given. It throws the shortest sequence that it can find on which they differ.
 */
export async function checkModel(
	subjects: Subject[],
	family: (typeof FAMILIES)[number],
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
	const properties: Record<typeof family, fc.IAsyncProperty<unknown>> = {
		claims: property(claimSequence, checkClaims),
		jobs: property(jobSequence, checkJobs),
		registries: property(registrySequence, checkRegistry),
	};
	await fc.assert(properties[family], options);
	return subjects[0].operations - before;
}
