import { onSite } from '../support/jest/sites';
import {
	answersReviewByLink,
	hidesEmptyWakeUps,
	tellsOfEachAttempt,
} from '../support/reportScenarios';

describe('the Executions list of n8n 1', () => {
	it.concurrent(
		'says which attempt has failed, and tells once',
		onSite('redis', tellsOfEachAttempt),
	);

	it.concurrent('links to the answer for a review', onSite('postgres', answersReviewByLink));

	it.concurrent('has no wake-ups that took no job', onSite('postgres', hidesEmptyWakeUps));
});
