// Checks both stores against the model for longer than the tests do.

import { parseArgs } from 'node:util';

import { checkModel, FAMILIES } from '../test/model/check';
import { openPostgres, openRedis } from '../test/model/subjects';
import { runScript } from '../test/support/script';

const SEQUENCES_FOR_A_SEED = 250;

void runScript(async () => {
	const { values } = parseArgs({
		options: {
			operations: { type: 'string', default: '1000000' },
			seed: { type: 'string', default: '1' },
		},
	});
	const [wanted, firstSeed] = [Number(values.operations), Number(values.seed)];
	if (![wanted, firstSeed].every(Number.isSafeInteger))
		throw new Error('--operations and --seed take whole numbers.');

	const subjects = await Promise.all([openPostgres(), openRedis()]);
	let operations = 0;
	try {
		for (let seed = firstSeed; operations < wanted; seed++) {
			for (const family of FAMILIES)
				operations += await checkModel(subjects, family, seed, SEQUENCES_FOR_A_SEED);
			console.log(`Seed ${seed}: ${operations.toLocaleString('en-US')} operations so far`);
		}
	} finally {
		for (const subject of subjects) await subject.close();
	}
	console.log('Both stores did what the model does.');
});
