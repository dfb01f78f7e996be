import type { IDisplayOptions, INodeProperties } from 'n8n-workflow';

import { deadPages } from '../../core/jobs/deadPages';
import type { JobQuery, Match, QueueAdmin } from '../../core/jobs/store';
import { toKey } from '../../core/keys/key';
import type { Scope } from '../../core/scope';
import { templateReader } from '../shared/keyReader';
import type { NodeRun } from '../shared/nodeRun';
import { optionsOf } from '../shared/operation';
import { includeDetailsOption } from '../shared/options';
import { namedQueue, queueField } from '../shared/queue';
import { wholeNumber } from '../shared/settings';
import { openStore } from '../shared/store';

export interface Desk {
	admin: QueueAdmin;
	queue: Scope;
}

/** Operations that inspect or repair act on production, even in the editor. */
export async function openDesk(run: NodeRun): Promise<Desk> {
	const queue = namedQueue(run.settings);
	return { admin: (await openStore(run)).jobs, queue };
}

export function queueFieldOf(operation: string): INodeProperties {
	return { ...queueField, displayOptions: { show: { operation: [operation] } } };
}

function jobIdField(show: IDisplayOptions['show']): INodeProperties {
	return {
		displayName: 'Job ID',
		name: 'jobId',
		type: 'string',
		default: '={{ $json.idempotency.jobId }}',
		required: true,
		displayOptions: { show },
	};
}

function readJobId({ context }: NodeRun, index: number): number {
	return wholeNumber(
		context.getNodeParameter('jobId', index),
		'Job ID',
		1,
		Number.MAX_SAFE_INTEGER,
	);
}

/** The fields of an operation on one job in any state. */
export function findFields(operation: string): INodeProperties[] {
	return [
		queueFieldOf(operation),
		{
			displayName: 'Find By',
			name: 'findBy',
			type: 'options',
			noDataExpression: true,
			options: [
				{ name: 'Job ID', value: 'id' },
				{ name: 'Event ID', value: 'event' },
				{ name: 'Group', value: 'group', description: 'Its newest job' },
			],
			default: 'id',
			displayOptions: { show: { operation: [operation] } },
		},
		jobIdField({ operation: [operation], findBy: ['id'] }),
		{
			displayName: 'Key',
			name: 'key',
			type: 'string',
			default: '',
			required: true,
			placeholder: 'e.g. evt_1042',
			description: "The event ID or group, as it stands in the job's details",
			displayOptions: { show: { operation: [operation], findBy: ['event', 'group'] } },
		},
	];
}

export async function findJobs(
	run: NodeRun,
	{ admin, queue }: Desk,
	withPayloads: boolean,
): Promise<Array<Match & { index: number }>> {
	const readQuery = queryReader(run);
	const asked = await run.readEach((index) => ({ index, query: readQuery(index) }));
	const queries = asked.map(({ query }) => query);
	const matches = await admin.find(queue.id, queries, withPayloads);
	return asked.map(({ index }, position) => ({ index, ...matches[position] }));
}

function queryReader(run: NodeRun): (index: number) => JobQuery {
	const findBy = run.settings.choice('findBy', ['id', 'event', 'group'], 'id');
	if (findBy === 'id') return (index) => ({ id: readJobId(run, index) });
	const readKey = templateReader(run, 'key', { allowPlainText: true });
	return (index) => {
		const { digest } = toKey(readKey(index), false);
		return findBy === 'event' ? { event: digest } : { lane: digest };
	};
}

/** The fields of an operation on one dead job for each item, or on all. */
export function deadJobFields(operation: string): INodeProperties[] {
	return [
		queueFieldOf(operation),
		{
			displayName: 'Jobs',
			name: 'jobs',
			type: 'options',
			noDataExpression: true,
			options: [
				{ name: 'One for Each Item', value: 'each' },
				{ name: 'All Dead Jobs', value: 'all' },
			],
			default: 'each',
			displayOptions: { show: { operation: [operation] } },
		},
		jobIdField({ operation: [operation], jobs: ['each'] }),
		optionsOf(operation, [includeDetailsOption]),
	];
}

/** Applies `act`, which returns the IDs that were dead, to the jobs that the user chose. */
export async function actOnDead(
	run: NodeRun,
	status: string,
	act: (desk: Desk, ids: number[]) => Promise<Set<number>>,
): Promise<void> {
	const desk = await openDesk(run);
	const queue = desk.queue.name;
	if (run.settings.choice('jobs', ['each', 'all'], 'each') === 'all') {
		let count = 0;
		// No more than are dead now, or a job that keeps dying would be met again and again.
		const { dead: limit } = await desk.admin.count(desk.queue.id);
		for await (const page of deadPages(desk.admin, desk.queue.id, { limit })) {
			const ids = page.map(({ id }) => id);
			count += (await act(desk, ids)).size;
		}
		for (const index of run.items.keys()) run.send(0, index, () => ({ status, queue, count }));
		return;
	}
	const asked = await run.readEach((index) => ({ index, jobId: readJobId(run, index) }));
	const wereDead = await act(
		desk,
		asked.map(({ jobId }) => jobId),
	);
	for (const { index, jobId } of asked) {
		if (!wereDead.has(jobId)) run.warn('Some of these jobs are not dead, and were left alone.');
		run.send(0, index, () => ({ status: wereDead.has(jobId) ? status : 'not_dead', queue, jobId }));
	}
}
