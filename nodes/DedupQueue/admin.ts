import { closest, distance } from 'fastest-levenshtein';
import type { IDisplayOptions, INodeProperties } from 'n8n-workflow';

import { foldName } from '../../core/ids';
import { deadPages } from '../../core/jobs/deadPages';
import type { JobQuery, Match, QueueAdmin } from '../../core/jobs/store';
import { toKey } from '../../core/keys/key';
import { Problem, quote, quoteList } from '../../core/problem';
import type { Scope } from '../../core/scope';
import type { NodeRun } from '../shared/execution/nodeRun';
import { entriesNamed } from '../shared/fields/catalogs';
import { templateReader } from '../shared/fields/keyReader';
import { wholeNumber } from '../shared/fields/settings';
import { namedQueue, queueField } from '../shared/queue/queueField';
import { openStore } from '../shared/store/openStore';

export interface OpenQueue {
	admin: QueueAdmin;
	queue: Scope;
}

/** Operations that inspect or repair act on production, even in the editor. */
export async function openQueue(run: NodeRun): Promise<OpenQueue> {
	const typed = namedQueue(run.settings);
	const { jobs, queues } = await openStore(run);
	const entries = await queues.list();
	const [queue, other] = entriesNamed(entries, typed.name) as Array<Scope | undefined>;
	if (other) {
		throw new Problem(
			'ambiguous_queue',
			`More than one queue is called ${quote(typed.name)}`,
			'Pick the one that you mean from the list, or rename one of their workflows.',
		);
	}
	if (!queue)
		objectToUnknown(
			run,
			typed.name,
			entries.map(({ label }) => foldName(label)),
		);
	return { admin: jobs, queue: queue ?? typed };
}

function objectToUnknown(run: NodeRun, typed: string, names: string[]): void {
	const nearest = closest(typed, names) as string | undefined;
	const isTypo = nearest !== undefined && distance(typed, nearest) <= Math.min(2, typed.length / 3);
	const others = names.length > 0 ? `It has ${quoteList(names)}. ` : '';
	const problem = new Problem(
		'unknown_queue',
		`There is no queue called ${quote(typed)} in this store${isTypo ? `; did you mean ${quote(nearest)}?` : ''}`,
		`${others}Check "Queue" and the credential. A queue exists once its trigger is published or something is enqueued.`,
	);
	// A scheduled check may well run before the queue's first job.
	if (isTypo || run.engine.isEditorRun) throw problem;
	run.alert(problem.withRemedy, problem.message);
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
	const keyField = (findBy: string, displayName: string, placeholder: string): INodeProperties => ({
		displayName,
		name: 'key',
		type: 'string',
		default: '',
		required: true,
		placeholder,
		description: 'As it was when the job was enqueued',
		displayOptions: { show: { operation: [operation], findBy: [findBy] } },
	});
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
		keyField('event', 'Event ID', 'e.g. evt_1042'),
		keyField('group', 'Group', 'e.g. customer-7'),
	];
}

export async function findJobs(
	run: NodeRun,
	{ admin, queue }: OpenQueue,
	withPayloads: boolean,
): Promise<Array<Match & { index: number }>> {
	const findBy = run.settings.choice('findBy', ['id', 'event', 'group'], 'id');
	const find = async (queries: JobQuery[]): Promise<Match[]> =>
		await admin.find(queue.id, queries, withPayloads);
	if (findBy === 'id') {
		const asked = await run.readEach((index) => ({ index, id: readJobId(run, index) }));
		const matches = await find(asked.map(({ id }) => ({ id })));
		return asked.map(({ index }, position) => ({ index, ...matches[position] }));
	}

	const [kind, label] =
		findBy === 'event' ? (['event', 'Event ID'] as const) : (['group', 'Group'] as const);
	const readKey = templateReader(run, 'key', { allowPlainText: true, label });
	const asked = await run.readEach((index) => {
		const text = readKey(index);
		return { index, exact: toKey(text, false).digest, caseless: toKey(text, true).digest };
	});
	const findAll = async (digests: string[]): Promise<Match[]> =>
		await find(digests.map((digest) => (kind === 'event' ? { event: digest } : { group: digest })));
	const matches = await findAll(asked.map(({ exact }) => exact));

	// Dedup Enqueue may have ignored letter case. If it did not, that job is another event's.
	const missed = [...asked.entries()].filter(
		([position, { exact, caseless }]) => !matches[position].job && exact !== caseless,
	);
	const others = await findAll(missed.map(([, { caseless }]) => caseless));
	for (const [at, [position]] of missed.entries())
		if (others[at].job?.labels.caseless?.includes(kind)) matches[position] = others[at];
	return asked.map(({ index }, position) => ({ index, ...matches[position] }));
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
	];
}

/** Applies `act`, which returns the IDs that were dead, to the jobs that the user chose. */
export async function actOnDead(
	run: NodeRun,
	status: string,
	act: (target: OpenQueue, ids: number[]) => Promise<Set<number>>,
): Promise<void> {
	const target = await openQueue(run);
	const queue = target.queue.name;
	if (run.settings.choice('jobs', ['each', 'all'], 'each') === 'all') {
		let count = 0;
		// No more than are dead now, or a job that keeps dying would be met again and again.
		const { dead: limit } = await target.admin.count(target.queue.id);
		for await (const page of deadPages(target.admin, target.queue.id, { limit })) {
			const ids = page.map(({ id }) => id);
			count += (await act(target, ids)).size;
		}
		for (const index of run.items.keys())
			run.send(0, index, () => ({ status, queue, count }), true);
		return;
	}
	const asked = await run.readEach((index) => ({ index, jobId: readJobId(run, index) }));
	const wereDead = await act(
		target,
		asked.map(({ jobId }) => jobId),
	);
	for (const { index, jobId } of asked) {
		if (!wereDead.has(jobId)) run.warn('Some of these jobs are not dead, and were left alone.');
		run.send(
			0,
			index,
			() => ({ status: wereDead.has(jobId) ? status : 'not_dead', queue, jobId }),
			true,
		);
	}
}
