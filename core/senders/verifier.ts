import { randomToken } from '../ids';
import { quote } from '../problem';
import { isEmptyBatch } from './handshakes';
import { withoutSecrets, type Answer, type Delivery, type WebhookRequest } from './request';
import { REFUSALS, type RefusalReason } from './requestCounts';
import { refuseWrongSecrets } from './secretForms';
import { SENDERS, type Sender } from './senders';
import { senderFor, type Secrets, type SenderSettings } from './settings';
import { verify } from './signatures';

const RECEIVED = { status: 200, body: { received: true } };

/** Hides the value of each JSON field of this name. */
function withoutField(bytes: Buffer, field: string): Buffer {
	// As text, so that every other byte stays as it was sent.
	const entry = new RegExp(String.raw`("${field}"\s*:\s*)"(?:[^"\\]|\\.){0,1000}"`, 'g');
	return Buffer.from(bytes.toString('latin1').replace(entry, '$1"[redacted]"'), 'latin1');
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
		refuseWrongSecrets(this.sender, credential.secrets);
	}

	/** For a request whose events are stored, duplicates or filtered out. */
	get answer(): Answer {
		return this.sender.answer ?? RECEIVED;
	}

	judge(request: WebhookRequest): Verdict {
		const { signature, unsignedHandshake, handshake, emptyList } = this.sender;
		const { toleranceMs, parts, methods } = this.settings;
		const { secrets, verifyToken } = this.credential;
		const unsigned = unsignedHandshake?.(request, verifyToken ? [verifyToken] : secrets);
		if (unsigned) return { answer: unsigned, isWrongGuess: unsigned.status === 401 };
		// The sender sees whether the address exists, and so does any crawler.
		if (parts && methods.indexOf(request.method) > 0) return { answer: { status: 200 } };
		if (signature) {
			const checked = verify(signature, request, { secrets, toleranceMs });
			if ('refusal' in checked) return checked;
			const answer = handshake?.(request, checked.secret);
			if (answer) return { answer };
		}
		if (emptyList !== undefined && isEmptyBatch(request, emptyList)) return { answer: this.answer };
		const delivery = withoutSecrets(request, secrets, signature?.header?.toLowerCase());
		if (signature?.field) delivery.bytes = withoutField(delivery.bytes, signature.field);
		return { delivery: { ...delivery, receipt: randomToken(), receivedAt: Date.now() } };
	}

	/** What the user can do about a refusal. */
	remedyFor(reason: RefusalReason, request: WebhookRequest): string {
		const { signature, secretIs } = this.sender;
		if (!signature) return REFUSALS[reason].remedy;
		if (reason === 'wrong_signature') {
			const address = signature.coversUrl
				? ` The sender must also call the address that n8n has for itself, on ${new URL(request.url).origin}. If not, set WEBHOOK_URL.`
				: '';
			return `${this.aboutParts(request)}The Secret must be ${secretIs}.${address}`;
		}
		if (reason !== 'no_signature') return REFUSALS[reason].remedy;
		const signedBy = Object.values(SENDERS)
			.filter((each) => each.signature?.header && each.signature.isOn(request))
			.map(({ name }) => name);
		if (signedBy.length > 0)
			return `It is signed as ${signedBy.join(' or ')} does, so check "Sender".`;
		const place = signature.header
			? `header ${quote(signature.header)}`
			: `field ${quote(signature.field!)}`;
		return `It needs the ${place}. Check that the sender has been given a secret.`;
	}

	/** With the user's own parts, the secret is only one of the things that can be wrong. */
	private aboutParts(request: WebhookRequest): string {
		const check = this.settings.parts?.check;
		if (check?.kind !== 'hmac') return '';
		const { time } = this.sender.signature!;
		if (time?.read(request) === '') return 'The request has no time where "Time Is In" says. ';
		const hasTime =
			Object.keys(request.headers).some((name) => name.includes('timestamp')) ||
			/(^|[,; ])ts?=\d/.test(request.headers[check.header.toLowerCase()] ?? '');
		if (hasTime && !time)
			return 'The request comes with a time, which is likely signed too: try {time}.{body} as "Signed Text". ';
		return 'Compare "Algorithm", "Encoding", "Prefix" and "Signed Text" with the sender\'s manual. ';
	}
}
