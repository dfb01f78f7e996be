import type { ICredentialDataDecryptedObject } from 'n8n-workflow';

import { CREDENTIAL_TYPES } from '../../core/credentialTypes';
import type { Settings } from '../../n8n/settings';
import { sharedStore, type Store } from '../../stores';
import { refuseCopy } from './copies';
import { toStoreSettings, type StoreName } from '../../stores/credentials';
import type { NodeRun } from './nodeRun';
import { storeIdOf } from './storeId';

export interface CredentialSource {
	getCredentials(type: string): Promise<ICredentialDataDecryptedObject>;
}

export async function storeOf(context: CredentialSource, name: StoreName): Promise<Store> {
	return sharedStore(toStoreSettings(name, await context.getCredentials(CREDENTIAL_TYPES[name])));
}

export function storeNameIn(settings: Settings): StoreName {
	return settings.choice('store', ['postgres', 'redis'], 'postgres');
}

// By execution, because n8n reads and decrypts a credential anew each time that it is asked.
const opened = new WeakMap<object, Map<string, Store>>();

// Each new connection makes new warning objects, so this logs a warning once for each connection.
const logged = new WeakSet<object>();

/** Connects to the node's store, so that a wrong credential shows before any operation is sent. */
export async function openStore(run: NodeRun): Promise<Store> {
	const { sessionKey, node } = run.engine;
	const stores = opened.get(sessionKey) ?? new Map<string, Store>();
	const store =
		stores.get(storeIdOf(node)) ?? (await storeOf(run.context, storeNameIn(run.settings)));
	opened.set(sessionKey, stores.set(storeIdOf(node), store));
	const warnings = await store.connection.ready();
	await refuseCopy(run.context, store);
	for (const warning of warnings.filter(({ severe }) => severe)) {
		if (logged.has(warning)) run.warn(warning.message);
		else run.alert(warning.message, warning.message);
		logged.add(warning);
	}
	return store;
}
