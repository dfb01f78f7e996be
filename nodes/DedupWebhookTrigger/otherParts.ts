// Reads the form for a sender that is not on the list.

import { Problem } from '../../core/problem';
import { structureIn } from '../../core/senders/body';
import type { EchoParts } from '../../core/senders/handshakes';
import type { Answer } from '../../core/senders/request';
import type { Check, Parts } from '../../core/senders/settings';
import type { TimePlace } from '../../core/senders/signatures';
import { HAS_TIME } from '../../core/senders/signedText';
import { labelOf, type Settings } from '../../n8n/settings';
import { readJobRules } from '../../runtime/queue/jobRules';
import { ALGORITHMS, SAME_CONTENT_FOR } from './otherFields';

export const HANDSHAKE_METHODS = ['GET', 'HEAD'];
const HANDSHAKES = ['none', 'ping', 'body', 'header', 'query'] as const;

function readHeaderName(settings: Settings, parameter: string): string {
	const name = settings.text(parameter).replace(/\s*:$/, '');
	if (/^[\w.-]+$/.test(name)) return name;
	// Not quoted, since people paste the secret here too.
	throw new Problem(
		'invalid_setting',
		`"${labelOf(parameter).replace(' To ', ' to ')}" is not the name of a header`,
		'Type only its name, such as "X-Signature". The secret belongs in the credential.',
	);
}

/** Takes a path as it is copied from an expression too, such as "{{ $json.body.entry[0].events }}". */
function readPath(settings: Settings, parameter: string): string {
	const raw = settings.raw(parameter);
	return (typeof raw === 'string' ? raw : '')
		.replace(/^=|[{}]|\[[\d*]*\]/g, '')
		.trim()
		.replace(/^(\$json\.)?body(\.|$)|^\$(json)?(\.|$)/, '');
}

function readTime(settings: Settings): TimePlace {
	if (settings.choice('timeIn', ['header', 'signature'], 'header') === 'header')
		return { header: readHeaderName(settings, 'timeHeader') };
	return { prefix: settings.text('timePrefix', 't=').replace(/\w$/, '$&=') };
}

function readCheck(settings: Settings): Check | undefined {
	const kind = settings.choice('check', ['hmac', 'token', 'none'], 'hmac');
	if (kind === 'none') return undefined;
	const header = readHeaderName(settings, 'header');
	if (kind === 'token') return { kind, header };
	const signedText = settings.text('signedText') || '{body}';
	return {
		kind,
		header,
		algorithm: settings.choice('algorithm', ALGORITHMS, 'sha256'),
		encoding: settings.choice('encoding', ['hex', 'base64'], 'hex'),
		prefix: settings.text('prefix'),
		signedText,
		time: new RegExp(HAS_TIME).test(signedText) ? readTime(settings) : undefined,
	};
}

function readEcho(settings: Settings): EchoParts | undefined {
	const from = settings.choice('handshake', HANDSHAKES, 'none');
	if (from === 'none' || from === 'ping') return undefined;
	if (from === 'header') return { from, name: readHeaderName(settings, 'headerToSendBack') };
	const name =
		from === 'body'
			? readPath(settings, 'bodyToSendBack')
			: settings.text('queryToSendBack').replace(/^\?|=.*/g, '');
	return { from, name, asJson: settings.choice('sendBackAs', ['text', 'json'], 'text') === 'json' };
}

function readAnswer(settings: Settings): Answer | undefined {
	const [text, status] = ['options.answerText', 'options.answerStatus'];
	if (settings.raw(text) === undefined && settings.raw(status) === undefined) return undefined;
	const body = settings.text(text);
	const type = structureIn(body) ? 'application/json' : /^<[^]*>$/.test(body) && 'text/xml';
	return {
		status: settings.number(status, 200, 200, 299),
		...(type && { headers: { 'Content-Type': type } }),
		...(body && { body }),
	};
}

function readSameContentMs(settings: Settings): Parts['sameContentMs'] {
	const ms = settings.duration('duplicateWithin', SAME_CONTENT_FOR, 1000);
	const { keepMs } = readJobRules(settings, false, 'options.');
	return keepMs && ms >= keepMs ? null : ms;
}

export function readParts(settings: Settings): Parts {
	const identifyBy = settings.choice('identifyBy', ['id', 'content', 'nothing'], 'id');
	const isList = settings.choice('holds', ['one', 'list'], 'one') === 'list';
	return {
		check: readCheck(settings),
		echo: readEcho(settings),
		splitAt: isList ? readPath(settings, 'listField') : undefined,
		isAlwaysNew: identifyBy === 'nothing',
		sameContentMs: identifyBy === 'content' ? readSameContentMs(settings) : undefined,
		answer: readAnswer(settings),
	};
}

/** The method that brings events, and then those of the handshake. */
export function readMethods(settings: Settings): string[] {
	const handshake = settings.choice('handshake', HANDSHAKES, 'none');
	const more = handshake === 'none' ? [] : HANDSHAKE_METHODS;
	return [...new Set([settings.text('httpMethod', 'POST'), ...more])];
}
