import type { IWebhookFunctions } from 'n8n-workflow';

import { answerAboutToken } from '../../core/senders/notionToken';
import type { WebhookRequest } from '../../core/senders/request';
import type { Verdict, Verifier } from '../../core/senders/verifier';
import type { Settings } from '../../n8n/settings';
import { storeNameIn, storeOf } from '../../runtime/node/openStore';
import { WebhookQueue } from './queue';
import { mayReport } from './reports';

/** Gives nothing for a request that is not about Notion's token. */
export async function answerNotion(
	context: IWebhookFunctions,
	settings: Settings,
	verifier: Verifier,
	request: WebhookRequest,
): Promise<Verdict | undefined> {
	return await answerAboutToken(verifier, request, {
		async open() {
			const store = await storeOf(context, storeNameIn(settings));
			return store.webhooks.tokenOf((await new WebhookQueue(context, settings).in(store)).id);
		},
		mayWrite: () => mayReport(context, 'token', 10),
	});
}
