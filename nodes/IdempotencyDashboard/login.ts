import { createHmac } from 'node:crypto';

import basicAuth from 'basic-auth';
import type { ICredentialsDecrypted, INodeCredentialTestResult } from 'n8n-workflow';

import { foldName } from '../../core/ids';
import { Problem } from '../../core/problem';
import { isSameSecret } from '../../core/secrets';
import { testByReading } from '../shared/store/credentialTests';

export const LOGIN = 'idempotencyDashboardLogin';

const SHORTEST_PASSWORD = 12;
const FORM_LIFE_MS = 12 * 3_600_000;

function secretOf(user: string, password: string): string {
	return `${foldName(user)}:${password.normalize('NFC')}`;
}

/** Who may see a dashboard. There is no way to make one that lets everybody in. */
export class Login {
	private readonly secret: string;

	constructor({ user, password }: { user?: unknown; password?: unknown } = {}) {
		if (typeof user !== 'string' || !/^[^:]+$/.test(user.trim())) {
			throw new Problem(
				'invalid_credential',
				'"User" in the dashboard\'s login is empty or has a colon',
				'Type a name, such as "ops".',
			);
		}
		if (typeof password !== 'string' || password.trim().length < SHORTEST_PASSWORD) {
			throw new Problem(
				'invalid_credential',
				'"Password" in the dashboard\'s login is too short',
				`Use at least ${SHORTEST_PASSWORD} characters, since anyone who reaches your webhooks can try to guess it.`,
			);
		}
		this.secret = secretOf(user, password);
	}

	admits(authorization = ''): boolean {
		const given = basicAuth.parse(authorization);
		return given !== undefined && isSameSecret(secretOf(given.name, given.pass), this.secret);
	}

	/**
	 * What each form carries. A browser sends the login with another site's requests too, and in
	 * n8n's sandbox our own have no origin to tell them by; but another site cannot read this.
	 */
	formToken(expiresAt = Date.now() + FORM_LIFE_MS): string {
		return `${expiresAt}.${createHmac('sha256', this.secret).update(`form ${expiresAt}`).digest('hex')}`;
	}

	issued(formToken: string): boolean {
		const expiresAt = parseInt(formToken);
		return expiresAt > Date.now() && isSameSecret(formToken, this.formToken(expiresAt));
	}
}

export function testIdempotencyDashboardLogin({
	data,
}: ICredentialsDecrypted): Promise<INodeCredentialTestResult> {
	return testByReading(() => new Login(data), 'This login can be used');
}
