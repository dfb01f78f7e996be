import { onBothStores } from '../support/jest/sites';
import { longJobOutlivesMain, nothingIsResent } from '../support/scenarios';

describe('a queue in n8n 1, on both stores', () => {
	it('Q1: every event finishes after a worker is killed', onBothStores(nothingIsResent));

	it(
		'Q13: a long job runs once although the main process is killed',
		onBothStores(longJobOutlivesMain),
	);
});
