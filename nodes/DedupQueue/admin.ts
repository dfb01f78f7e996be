import type { IDisplayOptions, INodeProperties } from 'n8n-workflow';

import type { Job, JobQuery, Match, QueueAdmin } from '../../core/jobs/store';
import { toKey } from '../../core/keys/key';
import type { Scope } from '../../core/scope';
import { templateReader } from '../shared/keyReader';
import type { NodeRun } from '../shared/nodeRun';
import { optionsOf } from '../shared/operation';
import { includeDetailsOption } from '../shared/options';
import { namedQueue, queueField } from '../shared/queue';
import { wholeNumber } from '../shared/settings';
import { openStore } from '../shared/store';

const PAGE = 500;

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
				{ name: 'Event ID or Group', value: 'key', description: 'For a group, its newest job' },
			],
			default: 'id',
			displayOptions: { show: { operation: [operation] } },
		},
		jobIdField({ operation: [operation], findBy: ['id'] }),
		{
			displayName: 'Event ID or Group',
			name: 'key',
			type: 'string',
			default: '',
			required: true,
			placeholder: 'e.g. evt_1042',
			description: "As it stands in the job's details",
			displayOptions: { show: { operation: [operation], findBy: ['key'] } },
		},
	];
}

export async function findJobs(
	run: NodeRun,
	{ admin, queue }: Desk,
): Promise<Array<Match & { index: number }>> {
	const byKey = run.settings.choice('findBy', ['id', 'key'], 'id') === 'key';
	const readKey =
		byKey && templateReader(run, 'key', { label: 'Event ID or Group', allowPlainText: true });
	const queryOf = (index: number): JobQuery =>
		readKey ? { digest: toKey(readKey(index), false).digest } : { id: readJobId(run, index) };
	const asked = await run.readEach((index) => ({ index, query: queryOf(index) }));
	const matches = await admin.find(
		queue.id,
		asked.map(({ query }) => query),
	);
	return asked.map(({ index }, position) => ({ index, ...matches[position] }));
}

/** The queue's dead jobs, oldest first, a page at a time. */
export async function* deadPages({ admin, queue }: Desk, limit = Infinity): AsyncGenerator<Job[]> {
	for (let afterId = 0, left = limit; left > 0;) {
		const page = await admin.listDead(queue.id, afterId, Math.min(left, PAGE));
		if (page.length === 0) return;
		yield page;
		afterId = page[page.length - 1].id;
		left -= page.length;
	}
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
		for await (const page of deadPages(desk))
			count += (
				await act(
					desk,
					page.map(({ id }) => id),
				)
			).size;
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
