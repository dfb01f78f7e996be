import { foldName } from '../ids';
import { refuseTooLargeToDigest } from '../limits';
import { Problem, quote, quoteList } from '../problem';
import { canonical, canonicalText, isBlank, isFields, type Fields } from './canonical';
import { contentDigest, emptyKey, identifyingText } from './key';
import { refuseChangingHeaders } from './requestHeaders';

/** Reads "id, customer.email" or a list of such paths. */
export function parseFieldList(typed: unknown): string[] {
	const paths = Array.isArray(typed) ? typed.map(String) : String(typed).split(/[,\n]/);
	return paths.map((path) => path.trim()).filter(Boolean);
}

/** The field that a typed name means: the exact one, else the only one spelled like it. */
function nameIn(fields: object, typed: string): string | undefined {
	if (Object.hasOwn(fields, typed)) return typed;
	const names = Object.keys(fields).filter((name) => foldName(name) === foldName(typed));
	if (names.length > 1) {
		throw new Problem(
			'ambiguous_field',
			`The field name ${quote(typed)} could mean ${quoteList(names)}`,
			'Type the name with its exact letter case.',
		);
	}
	return names[0];
}

/** The real names along a path such as "lines[0].sku". A name may itself contain dots. */
function locate(value: unknown, path: string): string[] | undefined {
	if (typeof value !== 'object' || value === null) return undefined;
	const whole = nameIn(value, path);
	if (whole !== undefined) return [whole];
	const [first, ...rest] = path.replace(/\[(\d+)\]/g, '.$1').split('.');
	const name = nameIn(value, first);
	if (name === undefined) return undefined;
	const below = locate((value as Fields)[name], rest.join('.'));
	return below && [name, ...below];
}

export function fieldAt(value: unknown, path: string): unknown {
	return locate(value, path)?.reduce((parent, name) => (parent as Fields)[name], value);
}

function without(value: unknown, [name, ...below]: string[]): unknown {
	const kept = Object.entries(value as object).flatMap(
		([each, child]): Array<[string, unknown]> => {
			if (each !== name) return [[each, child]];
			return below.length > 0 ? [[each, without(child, below)]] : [];
		},
	);
	return isFields(value) ? Object.fromEntries(kept) : kept.map(([, child]) => child);
}

export function keyFromFields(json: Fields, paths: string[]): string {
	if (paths.length === 0) throw emptyKey('The list of key fields');
	const parts = paths.map((path) => {
		const text = identifyingText(fieldAt(json, path), `The key field ${quote(path)}`);
		return [foldName(path), text];
	});
	// Sorted pairs, so that reordering the list keeps the history.
	return parts.length === 1 ? parts[0][1] : canonicalText(parts.sort());
}

export function keyFromItem(
	item: { json: Fields; fileDigests: Record<string, string> },
	excludedPaths: string[],
	ignoreCase: boolean,
): string {
	const json = excludedPaths.reduce<unknown>((rest, path) => {
		const names = locate(rest, path);
		return names ? without(rest, names) : rest;
	}, item.json);
	refuseChangingHeaders(json);
	refuseTooLargeToDigest(json, 'The item');
	const content = [canonical(json), item.fileDigests];
	if (isBlank(content)) throw emptyKey('The item, less its excluded fields,');
	return `item:${contentDigest(content, ignoreCase)}`;
}
