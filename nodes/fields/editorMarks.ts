// n8n cannot validate a node's settings in the editor, but it marks a node, and refuses to publish it, while a
// required field is empty. So a mark is a field that cannot be filled, shown only while a setting is wrong.

import type { IDisplayOptions, INodeProperties, NodeHint } from 'n8n-workflow';

import { groupBy } from '../../core/groupBy';
import { placesOf } from '../../n8n/optionPlaces';

type Conditions = NonNullable<IDisplayOptions['show']>;

interface Mark {
	name: string;
	/** What is missing. n8n says that it "is required". */
	needs: string;
	remedy: string;
	hint?: string;
	show: Conditions;
	hide?: IDisplayOptions['hide'];
}

export function editorMark({ name, needs, remedy, hint, show, hide }: Mark): INodeProperties {
	return {
		displayName: needs,
		name,
		type: 'options',
		noDataExpression: true,
		required: true,
		options: [{ name: remedy, value: '' }],
		default: '',
		// In a workflow that was saved without the mark, it has no value, and would only say "Select".
		placeholder: remedy,
		hint,
		// n8n 1 cannot load a workflow whose node has a rule that is undefined.
		displayOptions: { show, ...(hide && { hide }) },
	};
}

/**
 * n8n goes through a node's fields for each request and execution, and spends milliseconds on each pattern.
 * It does so without the node's Options, which the editor has, so this condition spares it the patterns.
 */
const onlyInEditor = ({ displayOptions, ...mark }: INodeProperties): INodeProperties => ({
	...mark,
	displayOptions: { ...displayOptions, show: { ...isAdded('options'), ...displayOptions?.show } },
});

/** The field or list that a mark's last condition looks at. */
const subjectOf = ({ displayOptions }: INodeProperties): string | undefined =>
	Object.keys(displayOptions?.show ?? {})
		.at(-1)
		?.match(/\w+/)?.[0];

/** Puts each mark right below what it is about, for a node that has Options. At the end of a long form nobody would see it. */
export function withMarks(fields: INodeProperties[], marks: INodeProperties[]): INodeProperties[] {
	const below = groupBy(
		marks,
		(mark) => fields.findLast(({ name }) => name === subjectOf(mark)) ?? fields.at(-1),
	);
	return fields.flatMap((field) => [field, ...(below.get(field) ?? []).map(onlyInEditor)]);
}

// These ask for a member of the value, because n8n shows a field whenever a value that it depends on is an expression.
export const hasText = (path: string): Conditions => ({
	[`/${path}.length`]: [{ _cnd: { gt: 0 } }],
});
export const hasNumber = (path: string): Conditions => ({
	[`/${path}.toFixed`]: [{ _cnd: { exists: true } }],
});

/** Also with an empty value. */
export const isAdded = (path: string): Conditions => ({
	[`/${path}.constructor`]: [{ _cnd: { exists: true } }],
});

export const matches = (path: string, ...patterns: string[]): Conditions => ({
	[`/${path}`]: [{ _cnd: { regex: patterns.join('|') } }],
});

/** For `hide`, which needs only one of its conditions to hold. */
export const isAnywhere = (name: string, ...values: NonNullable<Conditions[string]>): Conditions =>
	Object.fromEntries(placesOf(name).map((path) => [`/${path}`, values]));

export const isSet = (name: string): Conditions => isAnywhere(name, { _cnd: { exists: true } });

/** The editor keeps a number within these bounds by itself. */
export const fromOneTo = (maxValue: number): INodeProperties['typeOptions'] => ({
	minValue: 1,
	maxValue,
	numberPrecision: 0,
});

/** For a trigger's panel. An expression sees no wires, and can find another node only by its name. */
export const responderHint: NodeHint = {
	message:
		'A Respond to Webhook node after this one is skipped, because nobody waits for a job. If the sender needs the result, use the Webhook node and an Idempotency Guard.',
	displayCondition: `={{ $('Respond to Webhook').params !== undefined && (() => { try { return $('Webhook').params.responseMode !== 'responseNode'; } catch (error) { return true; } })() }}`,
	type: 'warning',
	location: 'ndv',
	whenToDisplay: 'beforeExecution',
};
