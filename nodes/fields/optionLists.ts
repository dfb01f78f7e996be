// Sorts a node's options into Options and the lists beside it.

import type { IDisplayOptions, INodeProperties } from 'n8n-workflow';

import { OPTION_LISTS } from '../../n8n/optionPlaces';
import { isAdded } from './editorMarks';
import { optionsField } from './options';

type Conditions = NonNullable<IDisplayOptions['show']>;

const LISTS: Record<keyof typeof OPTION_LISTS, Partial<INodeProperties>> = {
	duplicates: { displayName: 'Duplicates', placeholder: 'Add rule for duplicates' },
	order: { displayName: 'Order and Timing', placeholder: 'Add delay, priority or rule for order' },
	retries: { displayName: 'Retries', placeholder: 'Add rule for retries' },
	limits: { displayName: 'Limits', placeholder: 'Add limit on jobs' },
	tuning: {
		displayName: 'Tuning',
		placeholder: 'Add advanced setting',
		isNodeSetting: true,
	},
};

/** Hides a field while Options has the same setting, since that one counts. */
export function unlessInOptions(field: INodeProperties, name = field.name): INodeProperties {
	const { show, hide } = field.displayOptions ?? {};
	const isThere = isAdded(`options.${name}`);
	return { ...field, displayOptions: { ...(show && { show }), hide: { ...hide, ...isThere } } };
}

function only(conditions: Conditions = {}, keeps: (path: string) => boolean): Conditions {
	return Object.fromEntries(Object.entries(conditions).filter(([path]) => keeps(path)));
}

/** n8n drops a value that the form does not show. So Options shows such a one, but does not offer to add it. */
export function shownOnlyIfSet(field: INodeProperties): INodeProperties {
	const { show, hide } = field.displayOptions ?? {};
	return {
		...field,
		displayOptions: {
			show: {
				...only(show, (path) => /^(@|\/sender)/.test(path)),
				[field.name]: [{ _cnd: { exists: true } }, ''],
			},
			...(hide && { hide }),
		},
	};
}

/** n8n 1 cannot load a list with a condition on a neighbour that is not in it. */
function withoutStrangers(fields: INodeProperties[]): INodeProperties[] {
	const isKnown = (path: string): boolean =>
		/^[@/]/.test(path) || fields.some(({ name }) => name === path);
	return fields.map((field) => {
		const hide = field.displayOptions?.hide;
		if (!hide) return field;
		return { ...field, displayOptions: { ...field.displayOptions, hide: only(hide, isKnown) } };
	});
}

/** Gives Options, and each other list that any of these belongs to. */
export function optionLists(
	options: INodeProperties[],
	show?: Record<string, number[]>,
): INodeProperties[] {
	const elsewhere = Object.values(OPTION_LISTS).flat();
	const first = options.map((each) =>
		elsewhere.includes(each.name) ? shownOnlyIfSet(each) : each,
	);
	const others = Object.entries(OPTION_LISTS).map(([list, names]): INodeProperties => ({
		...optionsField([], show),
		...LISTS[list as keyof typeof LISTS],
		name: list,
		options: withoutStrangers(
			names
				.flatMap((name) => options.filter((each) => each.name === name))
				.map((each) => unlessInOptions(each)),
		),
	}));
	return [
		optionsField(withoutStrangers(first), show),
		...others.filter((list) => list.options!.length > 0),
	];
}
