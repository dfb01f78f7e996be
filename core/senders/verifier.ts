import { Problem, quote } from '../problem';
import { withoutSecrets, type Answer, type Delivery, type WebhookRequest } from './request';
import { REFUSALS, type RefusalReason } from './requestCounts';
import { SENDERS, type Sender } from './senders';
import { senderFor, type Secrets, type SenderSettings } from './settings';
import { verify } from './signatures';

const RECEIVED = { status: 200, body: { received: true } };

function refuseImplausible({ name, isApiKey, isSecret, secretIs }: Sender, secret: string): void {
	const flaw = isApiKey?.test(secret)
		? 'is an API key'
		: isSecret?.test(secret) === false && 'has the wrong form';
	if (!flaw) return;
	throw new Problem(
		'invalid_credential',
		`A secret in the webhook's credential ${flaw}, so ${name} does not sign with it`,
		`Use ${secretIs}, and leave "Previous Secret" empty unless you are changing it.`,
	);
}

/** A request is refused, is a handshake that has its answer, or has events to store. */
export type Verdict =
	{ refusal: RefusalReason } | { answer: Answer; isWrongGuess?: boolean } | { delivery: Delivery };

/** Tells the sender's requests from all others. It refuses a secret of the wrong form when it is made. */
export class Verifier {
	readonly sender: Sender;

	constructor(
		readonly settings: SenderSettings,
		readonly credential: Secrets,
	) {
		this.sender = senderFor(settings);
		for (const secret of credential.secrets) refuseImplausible(this.sender, secret);
	}

	/** For a request whose events are stored, duplicates or filtered out. */
	get answer(): Answer {
		return this.sender.answer ?? RECEIVED;
	}

	judge(request: WebhookRequest): Verdict {
		const { sender } = this;
		const [{ signature }, { toleranceMs }] = [sender, this.settings];
		const { secrets, verifyToken } = this.credential;
		const unsigned = sender.unsignedHandshake?.(request, verifyToken ? [verifyToken] : secrets);
		if (unsigned) return { answer: unsigned, isWrongGuess: unsigned.status === 401 };
		if (signature) {
			const checked = verify(signature, request, { secrets, toleranceMs });
			if ('refusal' in checked) return checked;
			const answer = sender.handshake?.(request, checked.secret);
			if (answer) return { answer };
		}
		return { delivery: withoutSecrets(request, secrets, signature?.header.toLowerCase()) };
	}

	/** What the user can do about a refusal. */
	remedyFor(reason: RefusalReason, request: WebhookRequest): string {
		if (reason === 'wrong_signature') {
			const address = this.sender.signature?.coversUrl
				? ` The sender must also call the address that n8n has for itself, on ${new URL(request.url).origin}. If not, set WEBHOOK_URL.`
				: '';
			return `The Secret must be ${this.sender.secretIs}.${address}`;
		}
		if (reason !== 'no_signature') return REFUSALS[reason].remedy;
		const signedBy = Object.values(SENDERS)
			.filter(({ signature }) => signature?.given(request).some(Boolean))
			.map(({ name }) => name);
		return signedBy.length > 0
			? `It is signed as ${signedBy.join(' or ')} does, so check "Sender".`
			: `It needs the header ${quote(this.sender.signature!.header)}. Check that the sender has been given a secret.`;
	}
}
