import { closest, distance } from 'fastest-levenshtein';
import type { IDisplayOptions, INodeProperties } from 'n8n-workflow';

import { foldName } from '../../core/ids';
import { toKey } from '../../core/keys/key';
import { Problem, quote, quoteList } from '../../core/problem';
import { toScope, type Scope } from '../../core/scope';
import { isEditorTest } from '../../runtime/node/editorTest';
import type { NodeRun } from '../../runtime/node/nodeRun';
import { openStore } from '../../runtime/node/openStore';
import type { Store } from '../../stores';
import { entriesNamed } from '../fields/catalogs';
import { optionalReader } from '../fields/keyReader';
import { namedQueue } from '../fields/queueField';

export interface OpenQueue {
	store: Store;
	queue: Scope;
}

/** The queue for an operation that changes it. In the editor that is the test queue, unless the user says otherwise. */
export async function openQueue(run: NodeRun): Promise<OpenQueue & { isTest: boolean }> {
	const { store, queue } = await findQueue(run);
	if (!isEditorTest(run, 'useProductionQueue')) return { store, queue, isTest: false };
	run.warn(
		'This is a test run, so it acted on the test queue and the real one is unchanged. To act on the real one, turn on "Use Production Queue in Editor" in this node.',
	);
	return { store, queue: toScope(queue.name, 'test jobs'), isTest: true };
}

/** The production queue, which an operation that only reads may see from the editor too. */
export async function openQueueToRead(run: NodeRun): Promise<OpenQueue> {
	if (run.engine.isEditorRun) run.hint('This is from the real queue, which has no test jobs.');
	return await findQueue(run);
}

async function findQueue(run: NodeRun): Promise<OpenQueue> {
	const typed = namedQueue(run.settings);
	const store = await openStore(run);
	const [queue, other] = (await entriesNamed(store, 'queues', typed.name)) as Array<
		Scope | undefined
	>;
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
			(await store.queues.list()).map(({ label }) => foldName(label)),
		);
	return { store, queue: queue ?? typed };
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

export function tenantField(description: string, show?: IDisplayOptions['show']): INodeProperties {
	return {
		displayName: 'Tenant',
		name: 'tenant',
		type: 'string',
		default: '',
		hint: 'Optional',
		description,
		displayOptions: { show },
	};
}

/** Gives nothing if the field was left empty. An expression that gives nothing is refused. */
export function tenantReader(run: NodeRun): ((index: number) => string) | undefined {
	const read = optionalReader(run, 'tenant', { label: 'Tenant', allowPlainText: true });
	return read && ((index) => toKey(read(index), false).text);
}
