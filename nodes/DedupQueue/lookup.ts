import type { IDisplayOptions, INodeProperties } from 'n8n-workflow';

import { findByIds, findByKeys, sharedByTenants, whoseEvent } from '../../admin/findJobs';
import type { Match } from '../../core/jobs/admin';
import { toKey } from '../../core/keys/key';
import { Problem, quote } from '../../core/problem';
import { wholeNumber } from '../../n8n/settings';
import type { NodeRun } from '../../runtime/node/nodeRun';
import { templateReader } from '../fields/keyReader';
import { shownIf } from '../fields/options';
import { queueField } from '../fields/queueField';
import { tenantField, tenantReader, type OpenQueue } from './admin';
import { bulkFields, FILTER_CHOICE } from './bulk';

export function jobIdField(show: IDisplayOptions['show']): INodeProperties {
	return {
		displayName: 'Job ID',
		name: 'jobId',
		type: 'string',
		default: '={{ $json.idempotency.jobId }}',
		required: true,
		displayOptions: { show },
	};
}

export function readJobId({ context }: NodeRun, index: number): number {
	return wholeNumber(
		context.getNodeParameter('jobId', index),
		'Job ID',
		1,
		Number.MAX_SAFE_INTEGER,
	);
}

/** The fields of an operation on one job in any state, or also on all that match a filter. */
export function findFields({ withFilter = false, withGroup = true } = {}): INodeProperties[] {
	const keyField = (findBy: string, displayName: string, placeholder: string): INodeProperties => ({
		displayName,
		name: 'key',
		type: 'string',
		default: '',
		required: true,
		placeholder,
		description: 'As it was when the job was stored',
		displayOptions: { show: { findBy: [findBy] } },
	});
	const groupField = keyField('group', 'Group', 'e.g. customer-7');
	return [
		queueField,
		{
			displayName: 'Find By',
			name: 'findBy',
			type: 'options',
			noDataExpression: true,
			options: [
				{ name: 'Job ID', value: 'id' },
				{ name: 'Event ID', value: 'event' },
				...(withGroup ? [{ name: 'Group', value: 'group', description: 'Its newest job' }] : []),
				...(withFilter ? [FILTER_CHOICE] : []),
			],
			default: 'id',
		},
		jobIdField({ findBy: ['id'] }),
		keyField('event', 'Event ID', 'e.g. evt_1042'),
		...shownIf({ '@version': [1, 2], findBy: ['group'] }, groupField),
		// With the Event ID's name, it would be given that value when Find By is changed.
		...shownIf({ '@version': [3], findBy: ['group'] }, { ...groupField, name: 'group' }),
		tenantField('Whose group is meant. Needed to change a job that has a tenant.', {
			findBy: ['group'],
		}),
		tenantField('Whose event is meant, if several tenants can have its ID', { findBy: ['event'] }),
		...(withFilter ? bulkFields({ findBy: ['filter'] }) : []),
	];
}

export interface Found extends Match {
	index: number;
	/** Of the event ID or the group that was asked for. */
	digest?: string;
	tenant?: string;
}

export async function findJobs(
	run: NodeRun,
	{ store, queue }: OpenQueue,
	{ withPayloads = false, withHistory = false, onlyReads = false } = {},
): Promise<Found[]> {
	const findBy = run.settings.choice('findBy', ['id', 'event', 'group'], 'id');
	const search = { store, queue: queue.id, withPayloads, withHistory };
	if (findBy === 'id') {
		const asked = await run.readEach((index) => ({ index, id: readJobId(run, index) }));
		const matches = await findByIds(
			search,
			asked.map(({ id }) => id),
		);
		return asked.map(({ index }, position) => ({ index, ...matches[position] }));
	}

	const label = findBy === 'event' ? 'Event ID' : 'Group';
	const parameter = run.settings.raw('group') === undefined ? 'key' : 'group';
	const readKey = templateReader(run, parameter, { allowPlainText: true, label });
	const readTenant = tenantReader(run);
	const asked = await run.readEach((index) => ({
		index,
		text: toKey(readKey(index), false).text,
		tenant: readTenant?.(index),
	}));
	const matches = await findByKeys(search, findBy, asked);
	const found = asked.map((each, position) => ({ ...each, ...matches[position] }));
	const unnamed = found.filter(({ tenant }) => tenant === undefined);
	const events = findBy === 'event' ? unnamed.map(({ digest }) => digest) : [];
	const shared = await sharedByTenants(search, events);
	const isAmbiguous = ({ digest, job }: Found): boolean =>
		findBy === 'event' ? shared.has(digest!) : !onlyReads && job?.labels.tenant !== undefined;
	const refused = new Set(unnamed.filter(isAmbiguous));
	for (const { index, text } of refused)
		run.reject(index, findBy === 'event' ? whoseEvent(text) : whoseGroup(text));
	return found.filter((each) => !refused.has(each));
}

function whoseGroup(group: string): Problem {
	return new Problem(
		'invalid_setting',
		`The job in the group ${quote(group)} belongs to a tenant, but "Tenant" is empty, so it was left alone`,
		'Other tenants can have a group of that name. Fill in "Tenant" as it was when the job was enqueued.',
	);
}
