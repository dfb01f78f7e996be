import type {
	ICredentialDataDecryptedObject,
	ICredentialsDecrypted,
	INodeCredentialTestResult,
} from 'n8n-workflow';

import { randomToken } from '../../core/ids';
import { Problem } from '../../core/problem';
import { toScope } from '../../core/scope';
import { toStoreSettings, type StoreName } from '../../stores/credentials';
import { createStore, type Store } from '../../stores';

/** Takes, renews and frees a lock of its own, which needs the rights that real work needs. */
async function probe({ claims: store }: Store): Promise<void> {
	const scope = toScope('credential test', 'test locks').id;
	const token = randomToken();
	const lease = { lease: token, leaseMs: 1000 };
	await store.claim(scope, {
		...lease,
		token,
		keys: [{ digest: token, text: token }],
		holder: { executionId: '', workflowId: '' },
		takeOver: [],
		extendOnSight: false,
		countDuplicates: false,
		ephemeral: true,
	});
	await store.renew(scope, lease);
	await store.release(scope, [{ digest: token, token }]);
}

async function test(
	name: StoreName,
	data: ICredentialDataDecryptedObject = {},
): Promise<INodeCredentialTestResult> {
	let store: Store | undefined;
	try {
		store = createStore(toStoreSettings(name, data));
		const warnings = await store.connection.ready();
		await probe(store);
		if (warnings.length === 0) return { status: 'OK', message: 'Connected' };
		return {
			// The editor shows the message of a failed test only. The credential is saved either way.
			status: 'Error',
			message: `Connected, but work could be lost. ${warnings.map(({ message }) => message).join(' ')}`,
		};
	} catch (error) {
		if (!(error instanceof Problem)) throw error;
		return { status: 'Error', message: error.withRemedy };
	} finally {
		await store?.close();
	}
}

/** The test of a credential that has nothing to connect to. `read` throws a Problem for a wrong one. */
export function testByReading(
	read: () => unknown,
	message: string,
): Promise<INodeCredentialTestResult> {
	try {
		read();
		return Promise.resolve({ status: 'OK', message });
	} catch (error) {
		return Promise.resolve({ status: 'Error', message: (error as Problem).withRemedy });
	}
}

export const credentialTest = {
	testIdempotencyPostgres: async ({ data }: ICredentialsDecrypted) => await test('postgres', data),
	testIdempotencyRedis: async ({ data }: ICredentialsDecrypted) => await test('redis', data),
};
