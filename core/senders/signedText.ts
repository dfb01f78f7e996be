// The template of what a sender signs, such as "v0:{time}:{body}".

import { Problem, quote } from '../problem';
import type { WebhookRequest } from './request';

type Piece = (request: WebhookRequest, time: () => string) => string | Buffer;

/** Senders' manuals also write "{{ body }}" and "${body}". */
const PLACEHOLDER = /\$?\{\{?([^{}]*)\}\}?/;
const REMEDY =
	'Type what the sender signs, such as {time}.{body}. It may hold {body}, {time}, {url}, {method}, {header:Name} and {query:name}.';

function pieceFor(placeholder: string): Piece {
	const [kind, name] = placeholder.split(':').map((each) => each.trim());
	if (/^(raw_?)?(body|payload)$/i.test(kind)) return ({ bytes }) => bytes;
	if (/^time(stamp)?$/i.test(kind)) return (_request, time) => time();
	if (/^url$/i.test(kind)) return ({ url }) => url;
	if (/^method$/i.test(kind)) return ({ method }) => method;
	if (/^query$/i.test(kind) && name)
		return ({ query }) => (typeof query[name] === 'string' ? query[name] : '');
	if (/^header$/i.test(kind) && name) {
		const names = name.toLowerCase().split('|');
		return ({ headers }) => String(names.map((each) => headers[each]).find(Boolean) ?? '');
	}
	throw new Problem(
		'invalid_setting',
		`"Signed Text" has ${quote(`{${placeholder}}`)}, which is no part of a request`,
		REMEDY,
	);
}

export function compileSignedText(
	template: string,
): (request: WebhookRequest, time: () => string) => Array<string | Buffer> {
	const parts = template.split(PLACEHOLDER);
	if (parts.length === 1) {
		throw new Problem('invalid_setting', '"Signed Text" has no part of the request in it', REMEDY);
	}
	const pieces = parts.map((part, index): Piece => {
		// The field has one line, so a line break is typed as \n.
		const text = part.replaceAll('\\n', '\n');
		return index % 2 === 1 ? pieceFor(part) : () => text;
	});
	return (request, time) => pieces.map((piece) => piece(request, time));
}

/** Matches a template that has the time in it. It is text, since the editor's conditions take that. */
export const HAS_TIME = String.raw`\{\s*[tT][iI][mM][eE]`;
