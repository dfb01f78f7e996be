import type {
	ICredentialDataDecryptedObject,
	ICredentialsDecrypted,
	INodeCredentialTestResult,
} from 'n8n-workflow';

import { toScope } from '../../core/claims/scope';
import { randomToken } from '../../core/ids';
import { Problem } from '../../core/problem';
import { connect } from '../../stores';
import { RemoteClaimStore } from '../../stores/claimStore';
import type { Connection } from '../../stores/connection';
import { toStoreSettings, type StoreName } from './credentials';

/** Takes, renews and frees a lock of its own, which needs the rights that real work needs. */
async function probe(connection: Connection): Promise<void> {
	const store = new RemoteClaimStore(connection);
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
		markDone: false,
		ephemeral: true,
	});
	await store.renew(scope, lease);
	await store.release(scope, [{ digest: token, token }]);
}

async function test(
	store: StoreName,
	data: ICredentialDataDecryptedObject = {},
): Promise<INodeCredentialTestResult> {
	let connection: Connection | undefined;
	try {
		connection = connect(toStoreSettings(store, data));
		const warnings = await connection.ready();
		await probe(connection);
		if (warnings.length === 0) return { status: 'OK', message: 'Connected' };
		return {
			// The editor shows the message of a failed test only. The credential is saved either way.
			status: warnings.some(({ severe }) => severe) ? 'Error' : 'OK',
			message: `Connected, with a warning. ${warnings.map(({ message }) => message).join(' ')}`,
		};
	} catch (error) {
		if (!(error instanceof Problem)) throw error;
		return { status: 'Error', message: `${error.message}. ${error.remedy}` };
	} finally {
		await connection?.close();
	}
}

export const credentialTest = {
	testIdempotencyPostgres: async ({ data }: ICredentialsDecrypted) => await test('postgres', data),
	testIdempotencyRedis: async ({ data }: ICredentialsDecrypted) => await test('redis', data),
};
