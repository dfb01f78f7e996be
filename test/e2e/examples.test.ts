import {
	oneClientIsHeldAlone,
	outboxConfirmsSavedOrders,
	reminderComesOnce,
	syncCopiesOnlyChanges,
} from '../support/exampleScenarios';
import { onSite } from '../support/jest/sites';

describe('the example', () => {
	it.concurrent('outbox', onSite('postgres', outboxConfirmsSavedOrders));

	it.concurrent('sync-changes', onSite('redis', syncCopiesOnlyChanges));

	it.concurrent('many-clients', onSite('redis', oneClientIsHeldAlone));

	it.concurrent('reminders', onSite('postgres', reminderComesOnce));
});
