import { behindProxy, onSite } from '../support/jest/sites';
import {
	failedExecutionHoldsRequest,
	requestsArriveAsSent,
	testEventRunsInEditor,
} from '../support/webhookScenarios';

describe('Dedup Webhook Trigger', () => {
	it.concurrent(
		'W3, W11: gets requests as they were sent',
		onSite('postgres', requestsArriveAsSent),
	);

	it.concurrent('W14: runs a test event', onSite('redis', testEventRunsInEditor));

	it.concurrent(
		'W7: keeps a request that it cannot store',
		behindProxy('redis', failedExecutionHoldsRequest),
	);
});
