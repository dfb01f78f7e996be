// Takes secrets out of texts and items, and puts them back into an item.

import { isFields, type Fields } from '../keys/canonical';
import { isSecret, secretsInText, WITH_SCHEME } from './secretNames';

export const REDACTED = '[redacted]';
/** A shorter one would be found in texts that have nothing to do with it. */
const SHORTEST_SOUGHT = 8;

export type Path = string[];

/** A text as it was, and where in its item. This is a stored format. */
export type Redaction = [path: Path, original: string];

/** Gives a function that replaces these secrets in a text, also as an address or JSON spells them. */
export function redactorOf(secrets: Iterable<string>): (text: string) => string {
	const spellings = [...secrets]
		.map((secret) => secret.trim().replace(WITH_SCHEME, ''))
		.filter((secret) => secret.length >= SHORTEST_SOUGHT && secret !== REDACTED)
		.flatMap((secret) => [
			secret,
			new URLSearchParams({ '': secret }).toString().slice(1),
			encodeURIComponent(Buffer.from(secret).toString()),
			JSON.stringify(secret).slice(1, -1),
			secret.replaceAll('/', '\\/'),
		]);
	// Longest first, since one may be a part of another.
	const sought = [...new Set(spellings)].sort((a, b) => b.length - a.length);
	return (text) => sought.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
}

/** For errors, which may also quote a secret that nobody has told us of. */
export function redactMessage(message: string, secrets: Iterable<string>): string {
	return redactorOf([...secrets, ...secretsInText(message)])(message);
}

export function isPlain(value: unknown): value is Fields {
	const isObject = Object.prototype.toString.call(value) === '[object Object]';
	return Array.isArray(value) || (isObject && typeof (value as Fields).toJSON !== 'function');
}

/** Changes each text in a value. It copies only what changes, since an item can be large. */
export function mapTexts<Value>(
	value: Value,
	change: (text: string, path: Path) => string,
	path: Path = [],
): Value {
	if (typeof value === 'string') return change(value, path) as Value;
	if (!isPlain(value)) return value;
	let copy: Fields | undefined;
	for (const name of Object.keys(value)) {
		path.push(name);
		const child = mapTexts(value[name], change, path);
		path.pop();
		if (Object.is(child, value[name])) continue;
		copy ??= (Array.isArray(value) ? [...value] : { ...value }) as Fields;
		copy[name] = child;
	}
	return (copy ?? value) as Value;
}

export const valueAt = (item: unknown, path: Path): unknown =>
	path.reduce((parent, name) => (parent as Fields)[name], item);

/** The secrets in the headers and the query of a webhook's request, which may be the item or lie just inside it. */
export function requestSecretsIn(
	item: unknown,
	known: string[] = [],
	path: Path = [],
): Redaction[] {
	if (!isFields(item) || !isPlain(item)) return [];
	if (!isFields(item.headers) || !isFields(item.query)) {
		return path.length >= 2
			? []
			: Object.keys(item).flatMap((name) => requestSecretsIn(item[name], known, [...path, name]));
	}
	const found: Redaction[] = [];
	mapTexts({ headers: item.headers, query: item.query }, (text, place) => {
		const isNamed = place.slice(1).some((name) => isSecret(name, text));
		if (text !== REDACTED && (isNamed || known.includes(text)))
			found.push([[...path, ...place], text]);
		return text;
	});
	return found;
}

/** An item without the secrets of its request, nor the `known` ones, wherever they have been copied to. */
export function redactItem<Item>(
	item: Item,
	known: string[] = [],
): { redacted: Item; redactions: Redaction[] } {
	const own = requestSecretsIn(item, known);
	const redactions: Redaction[] = [];
	if (own.length + known.length === 0) return { redacted: item, redactions };
	const redact = redactorOf([...known, ...own.map(([, secret]) => secret)]);
	const redacted = mapTexts(item, (text, path) => {
		const isOwn = own.some(([place, secret]) => secret === text && place.join() === path.join());
		const shown = isOwn ? REDACTED : redact(text);
		if (shown !== text) redactions.push([[...path], text]);
		return shown;
	});
	return { redacted, redactions };
}

/** Changes the item. */
export function restore<Item>(item: Item, redactions: Redaction[]): Item {
	for (const [path, original] of redactions)
		(valueAt(item, path.slice(0, -1)) as Fields)[path.at(-1)!] = original;
	return item;
}
