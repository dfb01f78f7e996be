import { checkModel } from '../model/check';
import { openPostgres, openRedis, type Subject } from '../model/subjects';
import { cleanUp } from '../support/process';

describe('postgres and redis, through random operations and as time passes', () => {
	let subjects: Subject[];
	beforeAll(
		async () => void (subjects = await Promise.all([openPostgres(), openRedis()])),
		600_000,
	);
	afterAll(async () => {
		for (const subject of subjects) await subject.close();
		await cleanUp();
	});

	it.each([
		['claims', 55, 1000],
		['jobs', 55, 1000],
		['registries', 30, 100],
	] as const)('do with %s what the model does', async (family, sequences, operations) => {
		expect(await checkModel(subjects, family, 20_261_229, sequences)).toBeGreaterThan(operations);
	});
});
