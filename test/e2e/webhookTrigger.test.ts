import { behindProxy, cluster, onSite } from '../support/jest/sites';
import { sized } from '../support/sized';
import {
	changedSecretCountsAtOnce,
	commandsOutlastOutage,
	requestsArriveAsSent,
	testEventRunsInEditor,
} from '../support/webhookScenarios';

describe('Dedup Webhook Trigger', () => {
	it.concurrent('gets requests as they were sent', onSite('postgres', requestsArriveAsSent));

	it.concurrent('runs a test event', onSite('redis', testEventRunsInEditor));

	it.concurrent('follows a changed secret at once', onSite('redis', changedSecretCountsAtOnce));
});

describe('while the store is down', () => {
	it(
		'requests are kept through a kill of the main process, and then run once and in order',
		behindProxy('redis', (site, proxy) =>
			commandsOutlastOutage(site, proxy, sized(5, 200), () => cluster.restartMain()),
		),
	);
});
