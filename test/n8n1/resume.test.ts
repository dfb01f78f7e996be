import { onBothStores } from '../support/jest/sites';
import {
	fileOutlivesExecution,
	killedNodeAloneRepeats,
	waitIsNotRepeated,
} from '../support/resumeScenarios';

describe('a job that resumes in n8n 1, on both stores', () => {
	it.concurrent(
		'R7: has its file after the first execution is deleted',
		onBothStores(fileOutlivesExecution),
	);

	it.concurrent('R8: repeats neither a sub-workflow nor a Wait', onBothStores(waitIsNotRepeated));
});

describe('a job whose worker is killed in n8n 1, on both stores', () => {
	it(
		'R2: repeats only the node that was running, with the same key',
		onBothStores(killedNodeAloneRepeats),
	);
});
