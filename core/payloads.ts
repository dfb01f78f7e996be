import { excessOf, MAX_KEPT_INPUT_BYTES, MAX_RESULT_BYTES, tooDeep } from './limits';
import { Problem } from './problem';

/** JSON text. Stores never parse it, so whatever JSON can spell comes back as it went in. */
export type Payload = string;

/** The input to keep with a claim. One that is too large is left out, so that the claim still succeeds. */
export function encodeInput(input: unknown): Payload | undefined {
	if (excessOf(input, MAX_KEPT_INPUT_BYTES)) return undefined;
	const payload = JSON.stringify(input);
	return Buffer.byteLength(payload) <= MAX_KEPT_INPUT_BYTES ? payload : undefined;
}

export function encodeResult(result: unknown): Payload | undefined {
	if (result === undefined || result === '') return undefined;
	const excess = excessOf(result, MAX_RESULT_BYTES);
	if (excess === 'too_deep') throw tooDeep('The result');
	const payload = excess ? '' : JSON.stringify(result);
	if (excess || Buffer.byteLength(payload) > MAX_RESULT_BYTES) {
		throw new Problem(
			'result_too_large',
			'The result is over the limit of 1 MiB',
			'Store only what a duplicate needs, such as an ID or a link.',
		);
	}
	return payload;
}

export function decode(payload: Payload | undefined): unknown {
	return payload === undefined ? undefined : JSON.parse(payload);
}
