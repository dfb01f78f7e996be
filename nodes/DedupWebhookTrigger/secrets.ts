import type {
	ICredentialDataDecryptedObject,
	ICredentialsDecrypted,
	INodeCredentialDescription,
	INodeCredentialTestResult,
} from 'n8n-workflow';

import { Problem } from '../../core/problem';
import type { Secrets } from '../../core/senders/settings';
import { testByReading } from '../fields/credentialTests';

export const SECRET = 'idempotencyWebhookSecret';

export const secretCredential: INodeCredentialDescription = {
	name: SECRET,
	displayName: 'Secret',
	required: true,
	testedBy: 'testIdempotencyWebhookSecret',
	// Without a condition to show it, the editor offers the stores' credentials here instead of secrets.
	displayOptions: { show: { '@version': [1] }, hide: { check: ['none'] } },
};

export function readSecrets(data: ICredentialDataDecryptedObject = {}): Secrets {
	// A pasted secret often brings a space or a line break along.
	const [secret, previous, verifyToken] = [data.secret, data.previousSecret, data.verifyToken].map(
		(value) => (typeof value === 'string' || typeof value === 'number' ? String(value).trim() : ''),
	);
	if (secret === '') {
		throw new Problem(
			'invalid_credential',
			'"Secret" in the webhook\'s credential is empty',
			"Paste the secret from the sender's webhook settings.",
		);
	}
	return { secrets: [secret, previous].filter(Boolean), verifyToken };
}

export function testIdempotencyWebhookSecret({
	data,
}: ICredentialsDecrypted): Promise<INodeCredentialTestResult> {
	return testByReading(
		() => readSecrets(data),
		'Saved. Only a request from the sender can show that it is right.',
	);
}
