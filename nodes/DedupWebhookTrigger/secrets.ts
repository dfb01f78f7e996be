import type {
	ICredentialDataDecryptedObject,
	ICredentialsDecrypted,
	INodeCredentialDescription,
	INodeCredentialTestResult,
} from 'n8n-workflow';

import { Problem } from '../../core/problem';
import { refuseUnlikelySecret } from '../../core/senders/secretForms';
import type { Secrets } from '../../core/senders/settings';
import { testByReading } from '../fields/credentialTests';

export const SECRET = 'idempotencyWebhookSecret';

export const secretCredential: INodeCredentialDescription = {
	name: SECRET,
	displayName: 'Secret',
	required: true,
	testedBy: 'testIdempotencyWebhookSecret',
	// Without a condition to show it, the editor offers the stores' credentials here instead of secrets.
	displayOptions: { show: { '@version': [1] }, hide: { check: ['none'], sender: ['mollie'] } },
};

function textOf(value: unknown): string {
	// A pasted secret often brings a space or a line break along.
	return typeof value === 'string' || typeof value === 'number' ? String(value).trim() : '';
}

/** The secret for the Test URL counts only there, so that a test event cannot start real work. */
export function readSecrets(data: ICredentialDataDecryptedObject = {}, isTest = false): Secrets {
	const [forTests, secret, previous] = [
		isTest && data.testSecret,
		data.secret,
		data.previousSecret,
	].map(textOf);
	if (!forTests && !secret) {
		throw new Problem(
			'invalid_credential',
			'"Secret" in the webhook\'s credential is empty',
			"Paste the secret from the sender's webhook settings.",
		);
	}
	return {
		secrets: [forTests, secret, previous].filter(Boolean),
		verifyToken: textOf(data.verifyToken),
	};
}

function checkForms(data: ICredentialDataDecryptedObject = {}): void {
	readSecrets(data);
	refuseUnlikelySecret('Secret', textOf(data.secret));
	refuseUnlikelySecret('Secret for the Test URL', textOf(data.testSecret));
	refuseUnlikelySecret('Previous Secret', textOf(data.previousSecret));
}

export function testIdempotencyWebhookSecret({
	data,
}: ICredentialsDecrypted): Promise<INodeCredentialTestResult> {
	return testByReading(
		() => checkForms(data),
		'Saved. Only a request from the sender can show that it is right.',
	);
}
