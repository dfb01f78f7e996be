// What a webhook is set to, as plain JSON, so that a process without n8n can verify its requests.

import { SENDERS, type Sender, type SenderName } from './senders';
import { bodyHmac, headerToken, type BodyHmac } from './signatures';

export type Check = ({ kind: 'hmac' } & BodyHmac) | { kind: 'token'; header: string };

export interface SenderSettings {
	sender: SenderName;
	/** The HTTP methods that the sender calls with. */
	methods: string[];
	/** Replaces the sender's own. */
	toleranceMs?: number;
	/** For the sender Other. */
	parts?: { check?: Check };
}

export interface Secrets {
	/** The present one first. */
	secrets: string[];
	verifyToken: string;
}

export const NO_SECRETS: Secrets = { secrets: [], verifyToken: '' };

export function senderFor({ sender, parts }: SenderSettings): Sender {
	const check = parts?.check;
	if (!check) return SENDERS[sender];
	const signature = check.kind === 'token' ? headerToken(check.header) : bodyHmac(check);
	return { ...SENDERS[sender], signature };
}
