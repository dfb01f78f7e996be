// A verified request that could not be stored gets an execution of its own, which tries again and
// otherwise fails. For a sender that gives up after a 503, that execution is the only copy.

import type { IDataObject, IWebhookFunctions } from 'n8n-workflow';

import { Problem, quoteList } from '../../core/problem';
import { eventsIn } from '../../core/senders/events';
import {
	fromPortable,
	toPortable,
	type Delivery,
	type PortableDelivery,
} from '../../core/senders/request';
import type { Sender } from '../../core/senders/senders';
import { detourItem } from '../../n8n/detours';
import type { Settings } from '../../n8n/settings';
import type { NodeRun } from '../../runtime/node/nodeRun';
import { openStore } from '../../runtime/node/openStore';
import { warnerOf } from '../../runtime/queue/health';
import { jobsIn, storeJobs } from './intake';
import { mayStartExecution } from './reports';
import { readSender } from './verifier';

const EXECUTIONS_A_MINUTE = { ifSentAgain: 10, otherwise: 100 };

function idsIn(delivery: Delivery, sender: Sender): string[] {
	return eventsIn(delivery, sender).map(({ id }) => id);
}

/** Logs the request's event IDs, and gives the input of its execution unless there have been too many. */
export function reportUnstored(
	context: IWebhookFunctions,
	settings: Settings,
	delivery: Delivery,
	cause: Problem,
): IDataObject | undefined {
	const sender = readSender(settings);
	const most = EXECUTIONS_A_MINUTE[sender.givesUp ? 'otherwise' : 'ifSentAgain'];
	const isKept = mayStartExecution(context, 'unstored', most);
	warnerOf(context)(
		`Answered 503 to the events ${JSON.stringify(idsIn(delivery, sender))}. ${isKept ? 'An execution holds the request' : 'No execution holds the request, since many have failed this minute'}. ${cause.withRemedy}`,
	);
	return isKept ? detourItem({ kind: 'unstored', request: toPortable(delivery) }) : undefined;
}

/** Runs in that execution, and again when the user retries it. */
export async function storeAgain(run: NodeRun, request: PortableDelivery): Promise<void> {
	const { context, settings } = run;
	const delivery = fromPortable(request);
	try {
		const { jobs } = jobsIn(context, settings, delivery);
		await storeJobs(context, settings, await openStore(run), jobs);
	} catch (error) {
		if (!(error instanceof Problem)) throw error;
		const sender = readSender(settings);
		const next = sender.givesUp
			? 'The sender may not send it again'
			: `${sender.name} will send it again for a while`;
		throw new Problem(
			'not_stored',
			`The webhook event ${quoteList(idsIn(delivery, sender))} was not stored. ${error.message}`,
			`${error.remedy} ${next}, and this execution holds a copy: retry the execution to store that. The event runs once either way.`,
		);
	}
}
