// Notion sends its secret in its first request, and wants the user to paste it back. It may not reach
// a log or an item, so it is kept encrypted, and shown at the webhook's address to whoever knows the
// Secret that the credential has meanwhile. Anybody can send such a request, so it replaces nothing.

import basicAuth from 'basic-auth';

import { decrypt, encrypt, isSameSecret } from '../secrets';
import { notionTokenIn } from './handshakes';
import type { WebhookRequest } from './request';
import type { Verdict, Verifier } from './verifier';

const LOG_IN = {
	status: 401,
	headers: { 'WWW-Authenticate': 'Basic realm="Notion verification token", charset="UTF-8"' },
	body: "Give any user name, and the Secret from the node's credential as the password.",
};

export interface TokenKeeper {
	/** Called only for a request that is about the token. */
	open(): Promise<{ read(): Promise<string | undefined>; write(text: string): Promise<void> }>;
	/** Counts one write, and says whether there have been few enough lately. */
	mayWrite(): boolean;
}

/** Comes before `judge`. Gives nothing for another sender, or a request that is not about the token. */
export async function answerAboutToken(
	{ settings, credential }: Verifier,
	request: WebhookRequest,
	keeper: TokenKeeper,
): Promise<Verdict | undefined> {
	if (settings.sender !== 'notion') return undefined;
	const sent = notionTokenIn(request);
	if (sent === undefined && request.method !== 'GET') return undefined;

	const [secret] = credential.secrets;
	if (sent !== undefined) {
		if (!keeper.mayWrite()) return { answer: { status: 429 } };
		await (await keeper.open()).write(encrypt(sent, secret));
		return { answer: { status: 200 } };
	}
	const password = basicAuth.parse(request.headers.authorization ?? '')?.pass ?? '';
	if (!isSameSecret(password.trim(), secret))
		return { answer: LOG_IN, isWrongGuess: password !== '' };
	const kept = await (await keeper.open()).read();
	const token = kept && decrypt(kept, secret);
	const body = token
		? `${token}\n\nPaste this token into Notion. Once Notion has accepted it, make it the Secret in the node's credential.`
		: 'No token has come since the Secret was last changed. Have Notion send it again, then reload this page.';
	return { answer: { status: 200, headers: { 'Cache-Control': 'no-store' }, body } };
}
