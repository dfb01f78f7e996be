import type { IHookFunctions, INodeType } from 'n8n-workflow';

import type { InstalledHost } from '../../n8n/host';
import { refuseCopy } from '../../runtime/node/copies';
import type { StoreName } from '../../stores/credentials';
import { storeOf } from '../../runtime/node/openStore';

type Context = InstalledHost &
	Pick<IHookFunctions, 'getMode' | 'getCredentials' | 'getNodeParameter' | 'getNodeWebhookUrl'>;

/** Tells the store where the published dashboard is, or was, so that alerts link to one that answers. */
export async function announceAddress(
	context: Context,
	change: 'write' | 'remove' = 'write',
): Promise<void> {
	if (context.getMode() === 'manual') return;
	const store = await storeOf(context, context.getNodeParameter('store') as StoreName);
	await refuseCopy(context, store);
	await store.dashboardAddress[change](context.getNodeWebhookUrl('setup')!);
}

export const webhookMethods: INodeType['webhookMethods'] = {
	setup: {
		/** n8n calls this on publishing. The page itself says so if the store is down, and announces it again. */
		async checkExists(this: IHookFunctions) {
			await announceAddress(this).catch(() => undefined);
			return true;
		},
		create: () => Promise.resolve(true),
		/** An error here would keep n8n from unpublishing. */
		async delete(this: IHookFunctions) {
			await announceAddress(this, 'remove').catch(() => undefined);
			return true;
		},
	},
};
