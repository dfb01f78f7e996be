import { excessOf, MAX_KEPT_INPUT_BYTES, MAX_RESULT_BYTES, tooDeep } from './limits';
import { Problem } from './problem';
import { redactItem, restore, type Redaction } from './redaction/redact';

/**
 * JSON text. Stores never parse it, so whatever JSON can spell comes back as it went in. A second line
 * has the secrets that were taken out of the first. Only the work reads that, and history drops it.
 */
export type Payload = string;

export interface File {
	content: Buffer;
	/** Its name, MIME type and the like. It has an `id` if the item's JSON refers to it by that. */
	about: Record<string, string | undefined>;
}

export function withSecretsApart<Item>(
	item: Item,
	secrets?: string[],
	toJson: (item: Item) => string = JSON.stringify,
): Payload {
	const { redacted, redactions } = redactItem(item, secrets);
	const firstLine = toJson(redacted);
	return redactions.length > 0 ? `${firstLine}\n${JSON.stringify(redactions)}` : firstLine;
}

export function withoutSecrets(payload: Payload): Payload {
	return payload.split('\n', 1)[0];
}

export function redactionsIn(payload: Payload): Redaction[] {
	return JSON.parse(payload.slice(withoutSecrets(payload).length) || '[]') as Redaction[];
}

/** Stands in a claim for an input that was too large to keep, which no item can be taken for. It is a stored format. */
export const INPUT_TOO_LARGE: Payload = 'null';

/** The input to keep with a claim. One that is too large is left out, so that the claim still succeeds. */
export function encodeInput(input: unknown, secrets?: string[]): Payload | undefined {
	if (excessOf(input, MAX_KEPT_INPUT_BYTES)) return undefined;
	if (Buffer.byteLength(JSON.stringify(input)) > MAX_KEPT_INPUT_BYTES) return undefined;
	return withSecretsApart(input, secrets);
}

/** A result outlives its work, so it keeps no secrets. */
export function encodeResult(result: unknown, secrets?: string[]): Payload | undefined {
	if (result === undefined || result === '') return undefined;
	const excess = excessOf(result, MAX_RESULT_BYTES);
	if (excess === 'too_deep') throw tooDeep('The result');
	const payload = excess ? '' : JSON.stringify(redactItem(result, secrets).redacted);
	if (excess || Buffer.byteLength(payload) > MAX_RESULT_BYTES) {
		throw new Problem(
			'result_too_large',
			'The result is over the limit of 1 MiB',
			'Store only what a duplicate needs, such as an ID or a link.',
		);
	}
	return payload;
}

/** Without secrets, which an earlier release left in the first line. */
export function decode(payload: Payload | undefined): unknown {
	return payload === undefined
		? undefined
		: redactItem<unknown>(JSON.parse(withoutSecrets(payload))).redacted;
}

/** For whoever does the work. */
export function decodeWithSecrets(payload: Payload): unknown {
	return restore<unknown>(JSON.parse(withoutSecrets(payload)), redactionsIn(payload));
}
