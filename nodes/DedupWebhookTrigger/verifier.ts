import type { WebhookRequest } from '../../core/senders/request';
import { SENDERS, type SenderName, type Sender } from '../../core/senders/senders';
import { NO_SECRETS, senderFor, type SenderSettings } from '../../core/senders/settings';
import { Verifier } from '../../core/senders/verifier';
import type { Settings } from '../../n8n/settings';
import type { CredentialSource } from '../../runtime/node/openStore';
import { readJobRules, type JobRules } from '../../runtime/queue/jobRules';
import { readMethods, readParts } from './otherParts';
import { readSecrets, SECRET } from './secrets';

function readName(settings: Settings): SenderName {
	return settings.choice('sender', Object.keys(SENDERS) as SenderName[], 'stripe');
}

export function readSenderSettings(settings: Settings): SenderSettings {
	const sender = readName(settings);
	const tolerance = 'options.signatureTolerance';
	const toleranceMs = settings.raw(tolerance) ? settings.duration(tolerance, '') : undefined;
	if (sender === 'other')
		return { sender, toleranceMs, methods: readMethods(settings), parts: readParts(settings) };
	return { sender, toleranceMs, methods: SENDERS[sender].usesGet ? ['POST', 'GET'] : ['POST'] };
}

export function readSender(settings: Settings): Sender {
	return senderFor(readSenderSettings(settings));
}

/** The rules for the production queue. */
export function readRules(settings: Settings): JobRules {
	const option = 'options.rememberFor';
	const rememberFor = settings.raw(option) ?? SENDERS[readName(settings)].rememberFor;
	return readJobRules(settings.with({ [option]: rememberFor }), false, 'options.');
}

/** `isTest` is for a request to the Test URL. */
export async function readVerifier(
	context: CredentialSource,
	settings: Settings,
	isTest = false,
): Promise<Verifier> {
	const chosen = readSenderSettings(settings);
	if (!senderFor(chosen).signature) return new Verifier(chosen, NO_SECRETS);
	return new Verifier(chosen, readSecrets(await context.getCredentials(SECRET), isTest));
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
