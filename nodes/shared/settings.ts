import type { IExecuteFunctions } from 'n8n-workflow';

import { foldName } from '../../core/ids';
import { Problem, quote, quoteList } from '../../core/problem';

export function isExpression(raw: unknown): raw is string {
	return typeof raw === 'string' && raw.startsWith('=');
}

/** Reads the parameters that hold for a whole run of a node, each once. */
export class Settings {
	private readonly values = new Map<string, unknown>();

	constructor(private readonly context: IExecuteFunctions) {}

	/** The parameter as it was typed, or `undefined` for an option that was not added. */
	raw(name: string): unknown {
		return this.context.getNodeParameter(name, 0, null, { rawExpressions: true }) ?? undefined;
	}

	text(name: string, fallback = ''): string {
		const value = this.value(name) ?? fallback;
		return (typeof value === 'string' ? value : JSON.stringify(value)).trim();
	}

	flag(name: string, fallback: boolean): boolean {
		return this.choice(name, ['true', 'false'], String(fallback)) === 'true';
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
				`${label(name)} is ${quote(typed)}, which is not one of its choices`,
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
		const [first, ...others] = this.context
			.getInputData()
			.map((_item, index): unknown => this.context.getNodeParameter(name, index));
		if (first === undefined || first === null || first === '') {
			throw new Problem(
				'invalid_setting',
				`The expression in ${label(name)} gave nothing`,
				'Check its field names, or remove the setting to use the default.',
			);
		}
		// Going by the first item would put one tenant's keys in another's scope.
		if (others.some((other) => JSON.stringify(other) !== JSON.stringify(first))) {
			throw new Problem(
				'invalid_setting',
				`${label(name)} differs between the items of one batch`,
				'Use one value for all items. What tells items apart belongs in the key.',
			);
		}
		return first;
	}
}

/** "options.scopeName" as the editor shows it, near enough: "Scope Name". */
function label(name: string): string {
	const words = name.replace('options.', '').replace(/[A-Z]/g, ' $&');
	return quote(words[0].toUpperCase() + words.slice(1));
}
