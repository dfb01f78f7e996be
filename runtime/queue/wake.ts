import type { ITriggerFunctions } from 'n8n-workflow';

import { lossSummary, QueueRepairer } from '../../core/jobs/queueRepairer';
import { Problem, quote } from '../../core/problem';
import type { Scope } from '../../core/scope';
import { graphOf } from '../../n8n/engine';
import { lately } from '../node/lately';
import { settleEndedJobs } from '../session/endedWaits';
import { SavedExecutions } from '../session/savedExecutions';
import { nodesOfQueue } from '../wiring/queues';
import { isEnabled, isJobTrigger } from '../wiring/work';
import { DeathWatch } from './deathWatch';
import { IDLE_MS, isUnattended, startWaking, whileBusy } from './dispatch';
import { warnerOf } from './health';
import { startMovingRows } from './outboxRows';
import { holdQueue, type Taker } from './ownership';
import { retryOnPublishing } from './publications';
import type { WakeOptions } from './queueOptions';
import type { Tasks } from './tasks';
import { followWaitingJobs } from './waitingJobs';

/** Refuses what no further try can mend. `queue` is the one that the trigger names, if any. */
export function checkWorkflow(context: ITriggerFunctions, queue?: Scope): void {
	if (queue && !isUnattended(context)) refuseEnqueueElsewhere(context, queue);
}

/** The main process's part: it starts executions for a queue's jobs, and looks after the queue. */
export async function wake(
	tasks: Tasks,
	taker: Taker,
	options: WakeOptions,
	label?: string,
): Promise<void> {
	const { context, store } = tasks;
	const [{ queue }, { limits, pollMs, historyLimits, mostAtOnce }] = [taker, options];
	await holdQueue(tasks, taker);
	await Promise.all([store.queues.add(queue, label), store.history.keep(queue.id, historyLimits)]);
	await tasks.require(
		async () =>
			await lately(store, `report ${queue.id}`, async () => await store.consumers.report(queue)),
	);
	const followWaiting = await followWaitingJobs(tasks, queue, options);
	const deaths = new DeathWatch(tasks, queue, pollMs);
	const followPublishing = retryOnPublishing(tasks, queue, pollMs);
	startWaking(tasks, { queue, limits, pollMs, mostAtOnce }, (found) => {
		deaths.note(found.lastDiedAt);
		followPublishing(found.startable > 0 || found.changesInMs !== undefined);
		if (found.hasWaiting) followWaiting();
		return found;
	});
	startMovingRows(tasks, queue);

	const executions = new SavedExecutions(context);
	const followWaits = async (signal: AbortSignal): Promise<void> =>
		deaths.include(await settleEndedJobs(store, executions, queue.id, signal));
	const repair = tasks.onDemand('repair', repairing(tasks, queue, label), true);
	whileBusy(tasks, queue, pollMs, tasks.onDemand('waits', followWaits, true));
	whileBusy(tasks, queue, pollMs, repair);
	tasks.repeat('history', IDLE_MS, async (signal) => {
		repair();
		while ((await store.history.keep(queue.id, historyLimits)) && !signal.aborted);
	});
}

/** Gives a task that repairs what Redis has lost of a queue, and logs each loss once. */
function repairing(
	{ context, store }: Tasks,
	queue: Scope,
	label = queue.name,
): () => Promise<void> {
	const repairer = new QueueRepairer(store.jobs, queue.id);
	const logged = new Map<string, number>();
	return async () => {
		for (const loss of await repairer.check()) {
			if (logged.get(loss.kind) !== loss.at) warnerOf(context)(lossSummary(label, loss));
			logged.set(loss.kind, loss.at);
		}
	};
}

/** The editor preselects a store, so the two ends of one queue easily end up in different ones. */
function refuseEnqueueElsewhere(context: ITriggerFunctions, queue: Scope): void {
	const graph = graphOf(context);
	const ofQueue = nodesOfQueue(graph, queue);
	const triggers = ofQueue.filter(isJobTrigger);
	// One that follows a trigger passes the jobs on to the other store on purpose.
	const passesOn = triggers.flatMap((trigger) => graph.reach(trigger, 0));
	const stray = ofQueue.find(
		(node) =>
			isEnabled(node, 'dedupEnqueue') &&
			!passesOn.includes(node) &&
			triggers.every(({ parameters }) => parameters.store !== node.parameters.store),
	);
	if (!stray) return;
	throw new Problem(
		'unsafe_wiring',
		`${quote(stray.name)} puts the jobs of ${quote(queue.name)} into another store than ${quote(context.getNode().name)} takes them from, so they would wait for ever`,
		'Give both nodes the same credential.',
	);
}
