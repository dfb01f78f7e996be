// What a webhook is set to, as plain JSON, so that a process without n8n can verify its requests.

import { unwrapAt } from './batches';
import { echo, type EchoParts } from './handshakes';
import type { Answer } from './request';
import { SENDERS, type Sender, type SenderName } from './senders';
import { headerToken, hmacSignature, type SignatureParts } from './signatures';

export type Check = ({ kind: 'hmac' } & SignatureParts) | { kind: 'token'; header: string };

/** What the user has said of a sender that is not on the list. */
export interface Parts {
	check?: Check;
	echo?: EchoParts;
	/** The path of the list of events, which is '' if the body is that list. */
	splitAt?: string;
	/** Whether every request is a new event. */
	isAlwaysNew?: boolean;
	sameContentMs?: Sender['sameContentMs'];
	answer?: Answer;
}

export interface SenderSettings {
	sender: SenderName;
	/** The HTTP methods that the sender calls with. For Other, the first brings events and the rest handshakes. */
	methods: string[];
	/** Replaces the sender's own. */
	toleranceMs?: number;
	/** For the sender Other. */
	parts?: Parts;
}

export interface Secrets {
	/** The present one first. */
	secrets: string[];
	verifyToken: string;
}

export const NO_SECRETS: Secrets = { secrets: [], verifyToken: '' };

export function senderFor({ sender, parts }: SenderSettings): Sender {
	if (!parts) return SENDERS[sender];
	const { check, splitAt, isAlwaysNew, sameContentMs, answer } = parts;
	return {
		...SENDERS[sender],
		signature: check && (check.kind === 'token' ? headerToken(check.header) : hmacSignature(check)),
		unsignedHandshake: parts.echo && echo(parts.echo),
		split: splitAt === undefined ? undefined : unwrapAt(splitAt),
		emptyList: splitAt,
		isAlwaysNew: () => isAlwaysNew,
		sameContentMs,
		answer,
		// A header names the request, and the next batch may hold some of the same events.
		...(splitAt !== undefined && {
			isUnique: undefined,
			tellingHeaders: /(^|-)(event|event-(name|type)|topic)$/,
		}),
	};
}
