import type { IHookFunctions, INodeType } from 'n8n-workflow';

import type { InstalledHost } from '../../n8n/host';
import { refuseCopy } from '../../runtime/node/copies';
import type { StoreName } from '../../stores/credentials';
import { storeOf } from '../../runtime/node/openStore';

type Context = InstalledHost &
	Pick<IHookFunctions, 'getMode' | 'getCredentials' | 'getNodeParameter' | 'getNodeWebhookUrl'>;

/** Tells the store where the published dashboard is, so that alerts can link to it. */
export async function announceAddress(context: Context): Promise<void> {
	if (context.getMode() === 'manual') return;
	const store = await storeOf(context, context.getNodeParameter('store') as StoreName);
	await refuseCopy(context, store);
	await store.dashboardAddress.write(context.getNodeWebhookUrl('setup')!);
}

const nothingToDo = (): Promise<boolean> => Promise.resolve(true);

export const webhookMethods: INodeType['webhookMethods'] = {
	setup: {
		/** n8n calls this on publishing. The page itself says so if the store is down, and announces it again. */
		async checkExists(this: IHookFunctions) {
			await announceAddress(this).catch(() => undefined);
			return true;
		},
		create: nothingToDo,
		delete: nothingToDo,
	},
};
