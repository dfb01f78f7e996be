import { Problem, quote, quoteList } from '../../core/problem';
import { skipResponders } from '../../n8n/responders';
import {
	executionStateOf,
	guardsWithOpenWork,
	jobBatchBehind,
} from '../../runtime/node/executionState';
import type { NodeRun } from '../../runtime/node/nodeRun';
import { openStore } from '../../runtime/node/openStore';
import { checkWiring, detailsAtStart, takeAndHold, takeDetour } from '../../runtime/queue/take';
import { runBefore, withDetails } from '../../runtime/queue/runSoFar';
import { hasNothingToRun, sayFoundNothing, sayNothingFollows } from '../../runtime/queue/wakeUps';
import { resume } from '../../runtime/resume/resume';
import { doesWork, isEnabled } from '../../runtime/wiring/work';
import { readWorkOptions } from '../fields/triggerOptions';
import { answerIfUnfinished, keepAnswer } from './answers';
import { begin } from './begin';
import { finishAtEnding, stoppingAtPages } from './pages';
import { queueOf, runsEachItem, withDefaults } from './settings';
import { checkItems } from './storeRun';

export async function execute(run: NodeRun): Promise<void> {
	const { engine, context } = run;
	const state = executionStateOf(context);
	if (state.toPassOn) {
		const { indexes, details } = state.toPassOn;
		state.toPassOn = undefined;
		for (const index of indexes) run.send(0, index, () => details);
		return;
	}
	if (!engine.source && !engine.isEditorRun)
		return await stoppingAtPages(run, async () => await goOn(run));

	refuseOnlyDuplicate(run);
	if (state.keeper) {
		refuseOwnJobs(
			run,
			'inside a job',
			'Use Dedup Enqueue to make further jobs, or an Idempotency Guard to skip duplicates.',
		);
		return passThrough(run, 'This run is durable already, so the items only pass through.');
	}
	refuseMisplaced(run);
	if (engine.isEditorRun) {
		await checkItems(run, withDefaults(run.settings));
		return passThrough(
			run,
			'In the editor the items only pass through. Runs of the published workflow are stored and retried.',
		);
	}
	if (engine.graph.isConnected(engine.node, 0) && !hasNothingToRun(run)) return await begin(run);
	passThrough(
		run,
		'No node follows the output "Run", so there is nothing to retry. Connect your work to it.',
	);
}

export async function detour(run: NodeRun): Promise<void> {
	if (run.engine.detour?.kind !== 'afterWait') return await takeDetour(run);
	if (executionStateOf(run.context).hasCaller) {
		answerIfUnfinished(run);
		await takeDetour(run);
	} else await stoppingAtPages(run, async () => await takeDetour(run));
	keepAnswer(run);
	finishAtEnding(run);
}

/** In an execution that the queue has started: takes a job, and puts its execution back as it was. */
async function goOn(run: NodeRun): Promise<void> {
	if (hasNothingToRun(run)) return sayNothingFollows(run);
	const settings = withDefaults(run.settings);
	const options = readWorkOptions(settings);
	const queue = await queueOf(run.context, settings).in(await openStore(run));
	const held = await takeAndHold(run, { queue, isTest: false }, options);
	if (!held) return sayFoundNothing(run);
	const [job] = held.jobs;
	skipResponders(run.context);
	keepAnswer(run);
	const before = runBefore(run, job);
	held.tracker.jobBatch.checkpoints!.beginsAfter = before.beginsAfter;
	run.leavesNoRun = true;
	await resume(run, held.store, held.tracker, job, {
		...held,
		policy: options.policy,
		renew: (saved) => withDetails(run, saved, detailsAtStart(job, held)),
		async begin() {
			executionStateOf(run.context).toPassOn = {
				indexes: before.indexes,
				details: detailsAtStart(job, held),
			};
			return await before.restore();
		},
	});
}

function passThrough(run: NodeRun, why: string): void {
	run.hint(why);
	for (const index of run.items.keys()) run.send(0, index, () => ({ status: 'passed' }));
}

/** Without a node after "Run" nothing is stored, so no item would ever leave by "Duplicate". */
function refuseOnlyDuplicate({ engine: { graph, node } }: NodeRun): void {
	if (graph.isConnected(node, 0) || !graph.isConnected(node, 1)) return;
	throw new Problem(
		'unsafe_wiring',
		`Only the output "Duplicate" of ${quote(node.name)} is connected, so no work would ever run`,
		'Connect your work to the output "Run".',
	);
}

function refuseMisplaced(run: NodeRun): void {
	const { engine, context } = run;
	const { graph, node } = engine;
	const state = executionStateOf(context);
	const jobs = jobBatchBehind(context, engine.parentExecutionId);
	if (jobs && !jobs.isTest && !jobs.checkpoints)
		throw misplaced(
			'is in a job that starts over',
			'Remove it, and set the trigger\'s "On Retry" to "Resume Where It Stopped".',
		);
	if (context.getMode() === 'integrated' && !engine.isEditorRun)
		throw misplaced(
			'is in a sub-workflow, so a retry could not go on in the workflow that called it',
			'Move it to that workflow, right after its trigger. It covers sub-workflows from there.',
		);
	const guards = guardsWithOpenWork(state);
	if (guards.length > 0 && !jobs)
		throw misplaced(
			`comes after ${quoteList(guards)}, whose keys would not go with the run`,
			'Put it before that node. To skip duplicates, its "Event ID" is enough.',
		);
	if (graph.reach(node, undefined).includes(node))
		refuseOwnJobs(
			run,
			'in a loop',
			'Move it before the loop, or put it in the place of the loop with "Once for Each Item".',
		);
	checkWiring(run);
	const uncovered = graph.nodes.filter(
		(each) =>
			doesWork(each) &&
			!isEnabled(each, 'durableRun') &&
			engine.runData[each.name]?.[0]?.source.some(Boolean),
	);
	if (uncovered.length > 0)
		run.hint(
			`${quoteList(uncovered.map(({ name }) => name))} ran before this node, and would not be retried. Put Durable Run first to cover all.`,
		);

	function misplaced(how: string, remedy: string): Problem {
		return new Problem('unsafe_wiring', `${quote(node.name)} ${how}`, remedy);
	}
}

/** An execution holds one job, so where it has one already, no setting that asks for another can be kept. */
function refuseOwnJobs({ settings, engine }: NodeRun, where: string, remedy: string): void {
	const isSet = (name: string): boolean => (settings.raw(name) ?? '') !== '';
	const asked =
		['eventId', 'options.group', 'options.delay', 'options.runAt'].some(isSet) ||
		runsEachItem(settings);
	if (!asked) return;
	throw new Problem(
		'unsafe_wiring',
		`${quote(engine.node.name)} is ${where}, where it cannot have an Event ID, a Group or a time, or run once for each item`,
		remedy,
	);
}
