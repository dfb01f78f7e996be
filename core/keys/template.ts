import { Problem, quote } from '../problem';
import { isFields, isRounded, roundedNumber, scalarsIn } from './canonical';
import { fieldReadsIn, type FieldRead } from './fieldReads';
import { emptyKey, identifyingText } from './key';
import { refuseChangingHeaders } from './requestHeaders';

/** A piece of a key expression: literal text, or the code between a pair of braces. */
export interface TemplatePart {
	type: 'text' | 'code';
	text: string;
}

/** Has n8n evaluate code for one item. */
type Evaluate = (code: string) => unknown;

const LONG_NUMBER = /\d{16}|\de\+\d/;
const JOINS_TEXT = /[+`]|\.concat\(|String\(/;
// The short words must stand alone, since random IDs contain them now and then.
const TRACE_OF_NOTHING = /undefined|\[object Object\]|(?<![a-zA-Z\d])(NaN|null)(?![a-zA-Z\d])/g;

/**
 * Joins the parts itself, because n8n would render a missing one as nothing and an object as
 * "[object Object]", and either makes different items look alike.
 */
export function compileTemplate(
	parts: TemplatePart[],
	label = 'Key',
): (json: unknown, evaluate: Evaluate) => string {
	const lead = label === 'Key' ? "The key's part" : `In "${label}",`;
	const readers = parts.map(({ type, text }) =>
		type === 'text' ? () => text : codeReader(text, lead),
	);
	return (json, evaluate) => readers.map((read) => read(json, evaluate)).join('');
}

function codeReader(code: string, lead: string): (json: unknown, evaluate: Evaluate) => string {
	const subject = `${lead} {{ ${code.trim()} }}`;
	const shortcut = shortcutFor(code);
	let reads: FieldRead[] | undefined;
	return (json, evaluate) => {
		const simple = shortcut(json);
		if (simple !== undefined) return identifyingText(simple, subject);
		const value = evaluate(code);
		refuseChangingHeaders(value);
		const text = identifyingText(value, subject);
		if (typeof value === 'string' && JOINS_TEXT.test(code)) refuseTraces(text, code, subject);

		// Checks the fields that the code reads too, because the result hides a missing or rounded one.
		reads ??= fieldReadsIn(code).filter((read) => read.code !== code.trim());
		for (const read of reads) {
			if (read.isFirstChoice)
				refuseBadPart(read, shortcutFor(read.code)(json) ?? evaluate(read.code), lead);
		}
		if (LONG_NUMBER.test(text)) {
			refuseRoundedIn(
				text,
				reads.map((read) => valueIfAny(read.code, evaluate)),
			);
		}
		return text;
	};
}

function refuseBadPart(
	{ code, isPart, isJoined, isWhole }: FieldRead,
	value: unknown,
	lead: string,
): void {
	if (isWhole) refuseChangingHeaders(value);
	for (const part of isJoined && Array.isArray(value) ? (value as unknown[]) : [value]) {
		if (isRounded(part)) throw roundedNumber(part, code);
		if (isPart && (typeof part === 'string' ? part.trim() : (part ?? '')) === '')
			throw emptyKey(isJoined ? `An entry of the list ${code}` : `${lead} ${code}`);
	}
}

function refuseRoundedIn(text: string, sources: unknown[]): void {
	const scalars = scalarsIn(sources);
	// Some senders give an ID twice, as a number and as text.
	const cameFromNumber = (digits: string): boolean =>
		text.includes(digits) &&
		!scalars.some((each) => typeof each === 'string' && each.includes(digits));
	const rounded = scalars
		.filter(isRounded)
		.find((number) => [number, BigInt(number)].map(String).some(cameFromNumber));
	if (rounded !== undefined) throw roundedNumber(rounded, '');
}

/** A read inside a condition may throw, for example if it names a node that has not run. */
function valueIfAny(code: string, evaluate: Evaluate): unknown {
	try {
		return evaluate(code);
	} catch {
		return undefined;
	}
}

function refuseTraces(text: string, code: string, subject: string): void {
	const trace = text.match(TRACE_OF_NOTHING)?.find((word) => !code.includes(`'${word}'`));
	if (trace !== undefined) {
		throw new Problem(
			'missing_key',
			`${subject} gave ${quote(text)}, where "${trace}" stands for a value that is missing`,
			'Check the field names. If the text is right, give each field braces of its own: {{ $json.a }}-{{ $json.b }}.',
		);
	}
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
