import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';

import { ExpressionParser } from 'n8n-workflow';

import { foldName } from '../../../core/ids';
import { keyFromFields, keyFromItem, parseFieldList } from '../../../core/keys/fields';
import { emptyKey, toKey, type Key } from '../../../core/keys/key';
import { keyFromSender, SENDERS, type Sender } from '../../../core/keys/senders';
import { compileTemplate } from '../../../core/keys/template';
import { keyFromTimeSlot } from '../../../core/keys/timeSlot';
import { Problem, quote } from '../../../core/problem';
import type { NodeRun } from '../execution/nodeRun';
import { tracer } from '../execution/pairing';
import { isExpression } from './settings';

type TextReader = (index: number) => string | Promise<string>;

export interface KeyRules {
	/** What the editor calls the key here. */
	label?: string;
	ignoreCase: boolean;
	/** Whether fixed text is a sensible key here, as it is for a lock or a look-up. */
	allowPlainText: boolean;
	/** The time on the store's clock. */
	now: () => Promise<number>;
}

/** Returns a function that gives an item's key, from whichever source the user chose. */
export async function keyReader(
	run: NodeRun,
	rules: KeyRules,
): Promise<(index: number) => Promise<Key>> {
	const readText = await textReader(run, rules);
	return async (index) => toKey(await readText(index), rules.ignoreCase);
}

async function textReader(run: NodeRun, rules: KeyRules): Promise<TextReader> {
	const { settings, items } = run;
	const sources = ['expression', 'constant', 'sender', 'fields', 'item', 'timeSlot'] as const;
	switch (settings.choice('keySource', sources, 'expression')) {
		case 'expression':
			return templateReader(run, 'key', rules);
		case 'constant':
			return templateReader(run, 'key', { ...rules, allowPlainText: true });
		case 'sender':
			return senderReader(run, 'sender');
		case 'fields': {
			const paths = parseFieldList(settings.value('keyFields') ?? '');
			return (index) => keyFromFields(items[index].json, paths);
		}
		case 'item': {
			const excluded = parseFieldList(settings.value('excludedFields') ?? '');
			if (
				items.some(({ json }) => json.headers && json.webhookUrl) &&
				!excluded.some((path) => foldName(path) === 'headers')
			)
				run.warn(
					'The key includes the headers of the request, so a resend with any other header is not a duplicate. Type "headers" into "Excluded Fields".',
				);
			return async (index) => {
				const item = { json: items[index].json, fileDigests: await fileDigests(run, index) };
				return keyFromItem(item, excluded, rules.ignoreCase);
			};
		}
		case 'timeSlot':
			return await slotReader(run, rules);
	}
}

/** Reads a text parameter that identifies something, evaluating each of its parts by itself. */
export function templateReader(
	run: NodeRun,
	parameter: string,
	{ allowPlainText, label = 'Key' }: Pick<KeyRules, 'allowPlainText' | 'label'>,
): (index: number) => string {
	const raw = run.settings.raw(parameter) ?? '';
	const typed = typeof raw === 'string' ? raw : JSON.stringify(raw);
	const chunks = isExpression(raw)
		? ExpressionParser.splitExpression(typed.slice(1))
		: [{ type: 'text' as const, text: typed }];

	if (chunks.every(({ type }) => type === 'text')) {
		const text = chunks.map((chunk) => chunk.text).join('');
		if (text.trim() === '') throw emptyKey(`"${label}"`);
		// Braces in fixed text are an expression that was not switched on, even in a lock.
		if (!allowPlainText || /\{\{\s*\$/.test(text)) throw plainText(text, label);
	}

	const read = compileTemplate(chunks);
	return (index) =>
		read(run.items[index].json, (text) => {
			const source = ExpressionParser.joinExpression([
				{ type: 'code', text, hasClosingBrackets: true },
			]);
			return run.context.evaluateExpression(source, index);
		});
}

/** Reads the event ID of the sender that a parameter names. */
export function senderReader(run: NodeRun, parameter: string): (index: number) => string {
	const sender = run.settings.choice(parameter, Object.keys(SENDERS) as Sender[], 'stripe');
	// A job's item may have come from the sender's trigger in another workflow.
	const triggers = [`n8n-nodes-base.${sender}Trigger`, '.dedupQueueTrigger'];
	const trace = tracer(run, ({ type }) => triggers.some((trigger) => type.endsWith(trigger)));
	const isFromTrigger = (index: number): boolean =>
		trace(index).origins.some(({ json }) => isDeepStrictEqual(json, run.items[index].json));
	return (index) => keyFromSender(run.items[index].json, sender, () => isFromTrigger(index));
}

function plainText(text: string, label: string): Problem {
	return new Problem(
		'plain_text_key',
		`"${label}" is the plain text ${quote(text.trim())}, so it would be the same for every item`,
		`Drag a field into "${label}", or switch it to Expression and type {{ $json.id }}. If you do mean one key for all items, take it from "Constant".`,
	);
}

async function slotReader(run: NodeRun, { now }: KeyRules): Promise<TextReader> {
	const lengths = ['minute', 'hour', 'day', 'week', 'month'] as const;
	const length = run.settings.choice('slotLength', lengths, 'day');
	const zone = run.context.getTimezone();
	if (run.settings.raw('options.slotTime')) {
		return (index) =>
			keyFromTimeSlot(run.context.getNodeParameter('options.slotTime', index), length, zone);
	}
	const slot = keyFromTimeSlot(new Date(await now()), length, zone);
	return () => slot;
}

async function fileDigests(run: NodeRun, index: number): Promise<Record<string, string>> {
	const digests: Array<[string, string]> = [];
	for (const name of Object.keys(run.items[index].binary ?? {})) {
		digests.push([
			name,
			hash('sha256', await run.context.helpers.getBinaryDataBuffer(index, name)),
		]);
	}
	return Object.fromEntries(digests);
}
