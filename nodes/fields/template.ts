import { ExpressionParser } from 'n8n-workflow';

import { emptyKey } from '../../core/keys/key';
import { compileTemplate } from '../../core/keys/template';
import { Problem, quote } from '../../core/problem';
import { isExpression, type Settings } from '../../n8n/settings';

export interface TemplateRules {
	/** What the editor calls the key here. */
	label?: string;
	/** Whether fixed text is a sensible key here, as it is for a lock or a look-up. */
	allowPlainText: boolean;
	/** What to do instead of typing fixed text. */
	remedy?: string;
}

/** Gives the text for one item. `evaluate` has n8n evaluate an expression for that item. */
export type Template = (json: unknown, evaluate: (expression: string) => unknown) => string;

/** Reads a text parameter that identifies something. Each of its parts is evaluated by itself. */
export function readTemplate(
	settings: Settings,
	parameter: string,
	{ allowPlainText, label = 'Key', remedy }: TemplateRules,
): Template {
	const raw = settings.raw(parameter) ?? '';
	const typed = typeof raw === 'string' ? raw : JSON.stringify(raw);
	const chunks = isExpression(raw)
		? ExpressionParser.splitExpression(typed.slice(1))
		: [{ type: 'text' as const, text: typed }];

	if (chunks.every(({ type }) => type === 'text')) {
		const text = chunks.map((chunk) => chunk.text).join('');
		if (text.trim() === '') throw emptyKey(`"${label}"`);
		// Braces in fixed text are an expression that was not switched on, even in a lock.
		if (!allowPlainText || /\{\{\s*\$/.test(text)) throw plainText(text, label, remedy);
	}

	const read = compileTemplate(chunks, label);
	return (json, evaluate) =>
		read(json, (text) =>
			evaluate(ExpressionParser.joinExpression([{ type: 'code', text, hasClosingBrackets: true }])),
		);
}

function plainText(text: string, label: string, remedy?: string): Problem {
	return new Problem(
		'plain_text_key',
		`"${label}" is the plain text ${quote(text.trim())}, so it would be the same for every item`,
		remedy ??
			`Drag a field into "${label}", or switch it to Expression and type {{ $json.id }}. If you do mean one key for all items, take it from "Constant".`,
	);
}
