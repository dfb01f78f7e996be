import { LRUCache } from 'lru-cache';
import type { ICredentialDataDecryptedObject, IWebhookFunctions } from 'n8n-workflow';

import { readCredential } from '../../n8n/requestCredential';
import type { CredentialSource } from '../../runtime/node/openStore';

type Read = Promise<ICredentialDataDecryptedObject>;

const KEEP_MS = 5000;

const underWay = new Map<string, Read>();
const kept = new LRUCache<string, Read>({ max: 1000, ttl: KEEP_MS });

function keyOf(context: IWebhookFunctions, type: string): string {
	return `${context.getWorkflow().id} ${type} ${context.getNode().credentials?.[type]?.id}`;
}

/**
 * The node's credentials as they are now, so that a changed secret counts at once and no event goes to a
 * store that was left. n8n asks its database for each read, so requests share one that is under way.
 */
export function credentialsOf(context: IWebhookFunctions): CredentialSource {
	return {
		async getCredentials(type) {
			const key = keyOf(context, type);
			const read =
				underWay.get(key) ?? readCredential(context, type).finally(() => underWay.delete(key));
			underWay.set(key, read);
			kept.set(key, read);
			return await read;
		},
	};
}

/** The same as they were up to a few seconds ago, for counting refusals, which anybody can cause without end. */
export function keptCredentialsOf(context: IWebhookFunctions): CredentialSource {
	return {
		getCredentials: async (type) =>
			await (kept.get(keyOf(context, type)) ?? credentialsOf(context).getCredentials(type)),
	};
}
