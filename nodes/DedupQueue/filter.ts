import type { IDisplayOptions, INodeProperties } from 'n8n-workflow';

import { foldName } from '../../core/ids';
import { STATUSES, type JobFilter, type Status } from '../../core/jobs/jobFilter';
import { parseFieldList } from '../../core/keys/fields';
import { parseMoment } from '../../core/moment';
import { Problem, quote, quoteList } from '../../core/problem';
import { labelOf, Settings } from '../../n8n/settings';
import type { NodeRun } from '../../runtime/node/nodeRun';

const textField = (name: string, description: string): INodeProperties => ({
	displayName: labelOf(name),
	name,
	type: 'string',
	default: '',
	description,
});

export function filterField(show?: IDisplayOptions['show']): INodeProperties {
	return {
		displayName: 'Filter',
		name: 'filter',
		type: 'collection',
		placeholder: 'Add condition',
		default: {},
		description: 'A job must meet every condition',
		displayOptions: { show },
		options: [
			textField(
				'errorContains',
				"A part of the last attempt's reason or message, such as a node's name",
			),
			{
				...textField('from', 'The earliest that a job finished or died, or else was enqueued'),
				type: 'dateTime',
			},
			textField('group', 'The whole group, as it was when the job was enqueued'),
			textField('keyContains', 'A part of the key, event ID, group or tenant, in any letter case'),
			{
				...textField(
					'search',
					"A value in the job's item, or a part of its key or its event's type, in any letter case",
				),
				placeholder: 'e.g. 1001 or ann@example.com',
			},
			{
				displayName: 'Status',
				name: 'status',
				type: 'multiOptions',
				options: STATUSES.map((value) => ({ name: labelOf(value), value })),
				default: [],
			},
			textField('tenant', 'The whole tenant, in any letter case'),
			{
				...textField('until', 'The latest that a job finished or died, or else was enqueued'),
				type: 'dateTime',
			},
		],
	};
}

/** One item's filter. It has only the conditions that the user added. */
export function readFilter({ context }: NodeRun, index: number): Partial<JobFilter> {
	const settings = Settings.ofItem(context, index);
	const read = <T>(name: string, parse: (value: unknown) => T): T | undefined => {
		const path = `filter.${name}`;
		if (settings.raw(path) === undefined) return undefined;
		if (!['', '[]'].includes(settings.text(path))) return parse(settings.value(path));
		throw new Problem(
			'invalid_setting',
			`The condition "${labelOf(name)}" is empty, so every job would meet it`,
			'Fill it in, or remove it.',
		);
	};
	const text = (name: string): string | undefined =>
		read(name, () => settings.text(`filter.${name}`));
	const time = (name: string): number | undefined =>
		read(name, (value) =>
			parseMoment(
				value,
				context.getTimezone(),
				`"${labelOf(name)}"`,
				'remove the condition',
			).toMillis(),
		);
	return {
		statuses: read('status', (value) => parseFieldList(value).map(toStatus)),
		text: text('keyContains'),
		search: text('search'),
		group: text('group'),
		tenant: text('tenant'),
		error: text('errorContains'),
		from: time('from'),
		until: time('until'),
	};
}

function toStatus(typed: string): Status {
	const status = STATUSES.find((each) => each === foldName(typed));
	if (status) return status;
	throw new Problem(
		'invalid_setting',
		`${quote(typed)} is not a status of a job`,
		`Use one of ${quoteList([...STATUSES])}.`,
	);
}
