import { Problem, quote } from '../problem';
import { isFields } from './canonical';
import { identifyingText } from './key';

/** A piece of a key expression: literal text, or code with the value that it gave. */
export type TemplatePart = { text: string } | { code: string; value: unknown };

const JOINS_TEXT = /[+`]|\.concat\(|String\(/;
// The short words must stand alone, since random IDs contain them now and then.
const TRACE_OF_NOTHING = /undefined|\[object Object\]|(?<![a-zA-Z\d])(NaN|null)(?![a-zA-Z\d])/g;

/**
 * Joins the parts itself, because n8n would render a missing one as nothing and an object as
 * "[object Object]", and either makes different items look alike.
 */
export function keyFromTemplate(parts: TemplatePart[]): string {
	return parts.map((part) => ('text' in part ? part.text : codeText(part))).join('');
}

function codeText({ code, value }: { code: string; value: unknown }): string {
	const subject = `The key's part {{ ${code.trim()} }}`;
	const text = identifyingText(value, subject);
	if (typeof value !== 'string' || !JOINS_TEXT.test(code)) return text;
	const trace = text.match(TRACE_OF_NOTHING)?.find((word) => !code.includes(`'${word}'`));
	if (trace !== undefined) {
		throw new Problem(
			'missing_key',
			`${subject} gave ${quote(text)}, where "${trace}" stands for a value that is missing`,
			'Check the field names. If the text is right, give each field braces of its own: {{ $json.a }}-{{ $json.b }}.',
		);
	}
	return text;
}

/**
 * For code as simple as `$json.body.id`, a function that reads the text or number there. It gives
 * `undefined` for anything else, which n8n must evaluate. That can take longer than the whole claim.
 */
export function shortcutFor(code: string): (json: unknown) => string | number | undefined {
	const names = /^\$json((?:\.[A-Za-z]\w*)+)$/.exec(code.trim())?.[1].slice(1).split('.');
	return (json) => {
		const value = names?.reduce(
			(parent, name) =>
				isFields(parent) && Object.hasOwn(parent, name) ? parent[name] : undefined,
			json,
		);
		return typeof value === 'string' || typeof value === 'number' ? value : undefined;
	};
}
