// Text and forms, in the character set that the request declares. Each throws for bytes that are not text in it.

import { parse as parseQuery } from 'node:querystring';
import { TextDecoder } from 'node:util';

import { make as multipartParser, type PartInfo } from 'multipasta';

import { groupBy } from '../groupBy';
import type { Fields } from '../keys/canonical';
import type { File } from '../payloads';

export function decode(bytes: Uint8Array, charset = 'utf-8'): string {
	const decoder = new TextDecoder(charset, { fatal: true });
	// As a stream, because some versions of Node.js otherwise take Windows-1252 for Latin-1, and lose "€".
	return decoder.decode(bytes, { stream: true }) + decoder.decode();
}

/** Browsers and PayPal name a form's character set in one of its fields. */
function charsetAmong(fields: Array<[string, Uint8Array]>): string | undefined {
	const [, label] = fields.find(([name]) => name === '_charset_' || name === 'charset') ?? [];
	try {
		return label && new TextDecoder(decode(label)).encoding;
	} catch {
		return undefined;
	}
}

/** A name that comes several times has a list. */
function collect(fields: Array<[string, string]>): Fields {
	return Object.fromEntries(
		[...groupBy(fields, ([name]) => name)].map(([name, all]) => [
			name,
			all.length === 1 ? all[0][1] : all.map(([, value]) => value),
		]),
	);
}

export function parseForm(bytes: Buffer, declared?: string): Fields {
	// One character for each byte, until the character set is known.
	const decodeURIComponent = (part: string): string =>
		part.replace(/%([\da-f]{2})/gi, (_escape, hex: string) =>
			String.fromCharCode(parseInt(hex, 16)),
		);
	const toBytes = (text = ''): Buffer => Buffer.from(text, 'latin1');
	const raw = parseQuery(bytes.toString('latin1'), '&', '=', { maxKeys: 0, decodeURIComponent });
	const fields = Object.entries(raw).flatMap(([name, values]) =>
		[values].flat().map((value): [string, Buffer] => [name, toBytes(value)]),
	);
	const charset = declared ?? charsetAmong(fields);
	return collect(
		fields.map(([name, value]) => [decode(toBytes(name), charset), decode(value, charset)]),
	);
}

function partsIn(bytes: Buffer, contentType: string): Array<[PartInfo, Uint8Array]> {
	const parts: Array<[PartInfo, Uint8Array]> = [];
	let isComplete = false;
	const parser = multipartParser({
		headers: { 'content-type': contentType },
		maxFieldSize: Infinity,
		// Files come as fields too, in one piece.
		isFile: () => false,
		onFile: () => () => undefined,
		onField: (info, content) => parts.push([info, content]),
		onDone: () => (isComplete = true),
		onError({ _tag }) {
			throw new Error(_tag);
		},
	});
	parser.write(bytes);
	parser.end();
	if (!isComplete) throw new Error('The form has no end');
	return parts;
}

export function parseMultipart(
	bytes: Buffer,
	contentType: string,
	declared?: string,
): { value: Fields; files: Map<string, File> } {
	const parts = partsIn(bytes, contentType);
	const texts = parts.filter(([{ filename }]) => filename === undefined);
	const uploads = parts.filter(([{ filename }]) => filename !== undefined);
	const files = new Map<string, File>();
	for (const [name, named] of groupBy(uploads, ([info]) => info.name)) {
		for (const [index, [info, content]] of named.entries()) {
			let free = named.length === 1 ? name : `${name}${index}`;
			while (files.has(free)) free += '_';
			const about = { fileName: info.filename, mimeType: info.contentType };
			files.set(free, { content: Buffer.from(content), about });
		}
	}
	const usual = declared ?? charsetAmong(texts.map(([{ name }, content]) => [name, content]));
	const value = collect(
		texts.map(([{ name, contentTypeParameters }, content]) => [
			name,
			decode(content, contentTypeParameters.charset ?? usual),
		]),
	);
	return { value, files };
}
