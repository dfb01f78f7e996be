// Refuses what cannot be a webhook's secret. No message quotes it.

import { Problem } from '../problem';
import type { Sender } from './sender';

const PUBLIC_KEY = /^(v1a?,)?whpk_|^-----BEGIN [A-Z ]*PUBLIC KEY/;

/** No sender signs with these. */
const NEVER: Array<[RegExp, string]> = [
	[/[•●…]|\*{4}/, 'has the wrong form: it has the dots or stars that hide a secret on a screen'],
	[/^(v1a?,)?whsk_|^-----BEGIN [A-Z ]*PRIVATE KEY/, "is the sender's private key"],
];

/** Hardly ever meant, though a secret that the user makes up can be any text. */
const UNLIKELY: Array<[RegExp, string]> = [
	[/^https?:\/\//i, 'is an address'],
	[/^(["']).*\1$/, 'is in quotation marks'],
	[/^we_\w{24}$/, "is the ID of Stripe's endpoint"],
	// Paystack does sign with a key such as this, which has 40 hex digits.
	[/^[spr]k_(live|test)_(?![\da-f]{40}$)/, 'looks like an API key'],
	[
		/^(shpat_|xox[bp]-|xapp-|gh[pos]_|github_pat_|glpat-|sk-proj-|tfp_|ntn_|lin_api_|SG\.)/,
		'looks like an API key',
	],
	[/^(pdl_\w+_apikey_|pat-[a-z]+\d-|EAA\w{60}|\d{6,}:[\w-]{35}$)/, 'looks like an API key'],
	[/^(v1,)?whsec_(.{0,15}|.*\s.*)$/, 'begins with "whsec_", but is cut short or has a space'],
];

const flawAmong = (forms: Array<[RegExp, string]>, secret: string): string | undefined =>
	forms.find(([form]) => form.test(secret))?.[1];

/** For the credential's test, which does not know the sender. */
export function refuseUnlikelySecret(label: string, secret: string): void {
	const flaw = flawAmong([...NEVER, ...UNLIKELY], secret);
	if (!flaw) return;
	throw new Problem(
		'invalid_credential',
		`"${label}" ${flaw}`,
		"Copy the signing secret from the sender's webhook settings. The node says which that is, under Sender.",
	);
}

/** `secrets` begins with the present one. */
export function refuseWrongSecrets(sender: Sender, secrets: string[]): void {
	const { name, isApiKey, isSecret, takesPublicKey, secretIs } = sender;
	for (const [index, secret] of secrets.entries()) {
		const flaw =
			flawAmong(NEVER, secret) ||
			(isApiKey?.test(secret) && 'is an API key') ||
			// As the key of an HMAC, it would let anybody sign.
			(!takesPublicKey && PUBLIC_KEY.test(secret) && 'is a public key') ||
			// A previous one that fits nothing does no harm, and must not turn good requests away.
			(index === 0 && isSecret?.(secret) === false && 'has the wrong form');
		if (!flaw) continue;
		throw new Problem(
			'invalid_credential',
			`A secret in the webhook's credential ${flaw}, so ${name === 'Other' ? 'the sender' : name} does not sign with it`,
			`Use ${secretIs}, and leave "Previous Secret" empty unless you are changing it.`,
		);
	}
}
