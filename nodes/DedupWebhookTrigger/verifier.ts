import type { INodeProperties } from 'n8n-workflow';

import { Problem } from '../../core/problem';
import type { WebhookRequest } from '../../core/senders/request';
import { SENDERS, type SenderName, type Sender } from '../../core/senders/senders';
import {
	NO_SECRETS,
	senderFor,
	type Check,
	type SenderSettings,
} from '../../core/senders/settings';
import { Verifier } from '../../core/senders/verifier';
import type { Settings } from '../../n8n/settings';
import type { CredentialSource } from '../../runtime/node/openStore';
import { shownIf } from '../fields/options';
import { readSecrets, SECRET } from './secrets';

const ALGORITHMS = ['sha1', 'sha256', 'sha384', 'sha512'];

/** For a sender that is not on the list. */
export const checkFields: INodeProperties[] = [
	...shownIf(
		{ sender: ['other'] },
		{
			displayName: 'Check',
			name: 'check',
			type: 'options',
			noDataExpression: true,
			options: [
				{
					name: 'HMAC Signature',
					value: 'hmac',
					description: 'A header holds a signature of the body',
				},
				{ name: 'Header Token', value: 'token', description: 'A header holds the secret itself' },
				{ name: 'None', value: 'none', description: 'Anybody who knows the URL can send events' },
			],
			default: 'hmac',
			description: 'How a request proves that it comes from the sender',
		},
	),
	...shownIf(
		{ sender: ['other'], check: ['hmac', 'token'] },
		{
			displayName: 'Header',
			name: 'header',
			type: 'string',
			noDataExpression: true,
			default: '',
			required: true,
			placeholder: 'e.g. X-Signature',
			description: 'The name of the header that holds the signature or the token',
		},
	),
	...shownIf(
		{ sender: ['other'], check: ['hmac'] },
		{
			displayName: 'Algorithm',
			name: 'algorithm',
			type: 'options',
			noDataExpression: true,
			options: ALGORITHMS.map((value) => ({ name: value.replace('sha', 'SHA-'), value })),
			default: 'sha256',
		},
		{
			displayName: 'Encoding',
			name: 'encoding',
			type: 'options',
			noDataExpression: true,
			options: [
				{ name: 'Hex', value: 'hex' },
				{ name: 'Base64', value: 'base64' },
			],
			default: 'hex',
		},
		{
			displayName: 'Prefix',
			name: 'prefix',
			type: 'string',
			noDataExpression: true,
			default: '',
			placeholder: 'e.g. sha256=',
			description: 'Any text that stands before the signature in the header',
		},
	),
];

function readCheck(settings: Settings): Check | undefined {
	const check = settings.choice('check', ['hmac', 'token', 'none'], 'hmac');
	if (check === 'none') return undefined;
	const header = settings.text('header').replace(/\s*:$/, '');
	if (!/^[\w.-]+$/.test(header)) {
		// Not quoted, since people paste the secret here too.
		throw new Problem(
			'invalid_setting',
			'"Header" is not the name of a header',
			'Type only its name, such as "X-Signature". The secret belongs in the credential.',
		);
	}
	if (check === 'token') return { kind: check, header };
	return {
		kind: check,
		header,
		algorithm: settings.choice('algorithm', ALGORITHMS, 'sha256'),
		encoding: settings.choice('encoding', ['hex', 'base64'], 'hex'),
		prefix: settings.text('prefix'),
	};
}

export function readSenderSettings(settings: Settings): SenderSettings {
	const sender = settings.choice('sender', Object.keys(SENDERS) as SenderName[], 'stripe');
	const tolerance = 'options.signatureTolerance';
	return {
		sender,
		methods: SENDERS[sender].usesGet ? ['POST', 'GET'] : [settings.text('httpMethod', 'POST')],
		toleranceMs: settings.raw(tolerance) ? settings.duration(tolerance, '') : undefined,
		parts: sender === 'other' ? { check: readCheck(settings) } : undefined,
	};
}

export function readSender(settings: Settings): Sender {
	return senderFor(readSenderSettings(settings));
}

export async function readVerifier(
	context: CredentialSource,
	settings: Settings,
): Promise<Verifier> {
	const chosen = readSenderSettings(settings);
	const { signature } = senderFor(chosen);
	return new Verifier(
		chosen,
		signature ? readSecrets(await context.getCredentials(SECRET)) : NO_SECRETS,
	);
}

/** For a request that is refused whatever the secret is, so that a flood of them reads no credential. */
export function verifierOfUnsigned(
	settings: Settings,
	request: WebhookRequest,
): Verifier | undefined {
	const verifier = new Verifier(readSenderSettings(settings), NO_SECRETS);
	const { signature } = verifier.sender;
	// Notion's requests about its token have no signature, and need the secret.
	if (!signature || verifier.settings.sender === 'notion') return undefined;
	const verdict = verifier.judge(request);
	return 'refusal' in verdict && verdict.refusal === 'no_signature' ? verifier : undefined;
}
