import { claimDetails } from '../../../admin/claimDetails';
import { unfinishedPages, type Cursor, type List } from '../../../core/claims/unfinished';
import { Problem, quote } from '../../../core/problem';
import type { NodeRun } from '../../../runtime/node/nodeRun';
import { openStore } from '../../../runtime/node/openStore';
import { limitFields, readLimit } from '../../fields/limit';
import type { Operation } from '../../fields/operation';
import { optionsField } from '../../fields/options';
import { chosenScopes, readOlderThanMs, unfinishedFields } from '../unfinishedFields';

const LISTS = {
	interrupted: ['interrupted'],
	running: ['running'],
	any: ['interrupted', 'running'],
} satisfies Record<string, List[]>;

export const list: Operation = {
	option: {
		name: 'List Unfinished',
		value: 'list',
		action: 'List unfinished claims',
		description: 'Give each key whose work is interrupted or still running, oldest first',
	},
	fields: [
		...unfinishedFields('list'),
		{
			displayName: 'State',
			name: 'state',
			type: 'options',
			options: [
				{ name: 'Interrupted', value: 'interrupted' },
				{ name: 'Running', value: 'running' },
				{ name: 'Both', value: 'any' },
			],
			default: 'interrupted',
		},
		...limitFields,
		optionsField([
			{
				displayName: 'Start After',
				name: 'startAfter',
				type: 'string',
				default: '',
				description: 'For the next page, the "cursor" in the details of the last item of this one',
			},
			{
				displayName: 'Include Input',
				name: 'includeInput',
				type: 'boolean',
				default: false,
				description: 'Whether the details have the item that each claim kept',
			},
		]),
	],

	async execute(run) {
		const { settings, context } = run;
		const lists = LISTS[settings.choice('state', ['interrupted', 'running', 'any'], 'interrupted')];
		const query = {
			olderThanMs: readOlderThanMs(run),
			withInput: settings.flag('options.includeInput', false),
		};
		let limit = readLimit(settings);
		const store = await openStore(run);
		const sections = (await chosenScopes(run, store)).flatMap((scope) =>
			lists.map((list) => ({ scope, list, name: `${scope.id}-${list}` })),
		);
		const start = readStart(
			run,
			sections.map(({ name }) => name),
		);

		for (const [position, { scope, list, name }] of sections.slice(start?.section).entries()) {
			const after = position === 0 ? start?.after : undefined;
			for await (const page of unfinishedPages(store.claims, scope.id, {
				...query,
				list,
				after,
				limit,
			})) {
				for (const { at, digest, key, record } of page) {
					const details = claimDetails(context, scope, { text: key, digest }, record);
					run.emit(
						0,
						{ json: {} },
						0,
						() => ({ ...details, scopeLabel: scope.label, cursor: `${name}.${at}.${digest}` }),
						true,
					);
				}
				limit -= page.length;
			}
			if (limit === 0) return;
		}
	},
};

function readStart(
	{ settings }: NodeRun,
	sections: string[],
): { section: number; after: Cursor } | undefined {
	const typed = settings.text('options.startAfter');
	if (typed === '') return undefined;
	const [, name, at, digest] = /^([\w-]+)\.(\d{1,13})\.([\da-f]{32})$/.exec(typed) ?? [];
	if (sections.includes(name))
		return { section: sections.indexOf(name), after: { at: Number(at), digest } };
	throw new Problem(
		'invalid_setting',
		`"Start After" is ${quote(typed)}, which is not a cursor of this list`,
		'Use the "cursor" of an item that was listed with the same "Scope" and "State".',
	);
}
