import type { IExecuteFunctions, INodeParameters, ITriggerFunctions } from 'n8n-workflow';

import { parseDurationMs } from '../core/duration';
import { foldName } from '../core/ids';
import { Problem, quote, quoteList } from '../core/problem';
import { pathOf, valueAt } from './optionPlaces';

export function isExpression(raw: unknown): raw is string {
	return typeof raw === 'string' && raw.startsWith('=');
}

/** A number, or a number as text. */
export function wholeNumber(typed: unknown, label: string, least: number, most: number): number {
	const number = typeof typed === 'string' && typed.trim() !== '' ? Number(typed) : typed;
	if (typeof number === 'number' && Number.isInteger(number) && number >= least && number <= most)
		return number;
	throw new Problem(
		'invalid_setting',
		`"${label}" is ${typed === undefined ? 'missing' : quote(JSON.stringify(typed).replace(/^"|"$/g, ''))}`,
		`Use a whole number from ${least} to ${most}.`,
	);
}

function placeFinder(context: Pick<IExecuteFunctions, 'getNode'>): (name: string) => string {
	let parameters: INodeParameters | undefined;
	return (name) => pathOf((parameters ??= context.getNode().parameters), name);
}

/** What a parameter gives for one item, which may be nothing. */
export function valueForItem(context: IExecuteFunctions, name: string, index: number): unknown {
	return context.getNodeParameter(placeFinder(context)(name), index);
}

/** Reads the parameters that hold for a whole run of a node, each once. */
export class Settings {
	private readonly values = new Map<string, unknown>();

	private constructor(
		/** The parameter as it was typed, or `undefined` for an option that was not added. */
		readonly raw: (name: string) => unknown,
		private readonly evaluateForEachItem: (name: string) => unknown[],
	) {}

	static of(context: IExecuteFunctions): Settings {
		const at = placeFinder(context);
		return new Settings(
			(name) => context.getNodeParameter(at(name), 0, null, { rawExpressions: true }) ?? undefined,
			(name) =>
				context.getInputData().map((_item, index) => context.getNodeParameter(at(name), index)),
		);
	}

	/** For parameters that may differ between items. */
	static ofItem(context: IExecuteFunctions, index: number): Settings {
		return new Settings(Settings.of(context).raw, (name) => [valueForItem(context, name, index)]);
	}

	static ofTrigger(context: Pick<ITriggerFunctions, 'getNode' | 'getNodeParameter'>): Settings {
		const at = placeFinder(context);
		return new Settings(
			(name) => context.getNodeParameter(at(name), null, { rawExpressions: true }) ?? undefined,
			(name) => [context.getNodeParameter(at(name))],
		);
	}

	/** For a node that is not running. Its expressions are not worked out. */
	static ofParameters(parameters: INodeParameters): Settings {
		const raw = (name: string): unknown => valueAt(parameters, pathOf(parameters, name));
		return new Settings(raw, (name) => [raw(name)]);
	}

	/** For settings that are not a node's. */
	static ofValues(values: Record<string, unknown>): Settings {
		return new Settings(
			(name) => values[name],
			(name) => [values[name]],
		);
	}

	/** The same, as if these had been typed. */
	with(typed: Record<string, unknown>): Settings {
		return new Settings((name) => typed[name] ?? this.raw(name), this.evaluateForEachItem);
	}

	text(name: string, fallback = ''): string {
		const value = this.value(name) ?? fallback;
		return (typeof value === 'string' ? value : JSON.stringify(value)).trim();
	}

	flag(name: string, fallback: boolean): boolean {
		return this.choice(name, ['true', 'false'], String(fallback)) === 'true';
	}

	number(name: string, fallback: number, least: number, most: number): number {
		return wholeNumber(this.value(name) ?? fallback, labelOf(name), least, most);
	}

	/** In milliseconds. */
	duration(name: string, fallback: string, shortestMs?: number): number {
		return parseDurationMs(this.text(name, fallback), labelOf(name), shortestMs);
	}

	choice<Choice extends string>(
		name: string,
		choices: readonly Choice[],
		fallback: string,
	): Choice {
		const typed = this.text(name, fallback);
		const choice = choices.find((each) => each === typed || foldName(each) === foldName(typed));
		if (choice === undefined) {
			throw new Problem(
				'invalid_setting',
				`"${labelOf(name)}" is ${quote(typed)}, which is not one of its choices`,
				`Use one of ${quoteList([...choices])}.`,
			);
		}
		return choice;
	}

	value(name: string): unknown {
		if (!this.values.has(name)) this.values.set(name, this.read(name));
		return this.values.get(name);
	}

	private read(name: string): unknown {
		const raw = this.raw(name);
		if (!isExpression(raw)) return raw;
		const [first, ...others] = this.evaluateForEachItem(name);
		if (first === undefined || first === null || first === '') {
			throw new Problem(
				'invalid_setting',
				`The expression in "${labelOf(name)}" gave nothing`,
				'Check its field names, or remove the setting to use the default.',
			);
		}
		// Using the first item's value for all would put one tenant's keys in another's scope.
		if (others.some((other) => JSON.stringify(other) !== JSON.stringify(first))) {
			throw new Problem(
				'invalid_setting',
				`"${labelOf(name)}" differs between the items of one batch`,
				'Use one value for all items. What tells items apart belongs in the key.',
			);
		}
		return first;
	}
}

const LABELS = new Map([
	['afterCrash', 'After an Unknown Outcome'],
	['backoff', 'Pause Between Attempts'],
	['longestBackoff', 'Longest Pause'],
	['lease', 'Worker Timeout'],
	['safeToRepeat', 'Safe to Repeat'],
]);

/** "options.scopeName" as the editor shows it, near enough: "Scope Name". */
export function labelOf(path: string): string {
	const name = path.replace(/\.value$/, '').replace(/^.*\./, '');
	const words = name.replace(/[A-Z]/g, ' $&');
	return LABELS.get(name) ?? words[0].toUpperCase() + words.slice(1);
}
