import type { ClaimRecord } from '../../core/claims/store';
import { judge, type Verdict } from '../../core/claims/verdict';
import { impose } from '../../core/jobs/assignment';
import type { Problem } from '../../core/problem';
import { itemJobs, type ItemJobs } from '../shared/itemJobs';
import type { NodeRun } from '../shared/nodeRun';
import { verdictDetails } from './details';
import { passGate, type Entrant, type Gate } from './gate';
import { logCounts } from './log';
import {
	CONNECT_INTERRUPTED,
	interrupted,
	objectionTo,
	partlyDone,
	wasDoneByEarlierAttempt,
} from './objections';
import { DUPLICATE, INTERRUPTED, NEW } from './roles';
import { workLeftBy } from './skippedWork';
import type { InterruptedBranch } from './wiring';

const OUTPUTS = { new: NEW, duplicate: DUPLICATE, interrupted: INTERRUPTED };

interface Routing {
	stopIfRunning?: boolean;
	interruptedBranch: InterruptedBranch;
}

interface Judged {
	entrant: Entrant;
	verdict: Verdict;
}

/** Sorts items into New, Duplicate and Interrupted, for Claim and for Mark Seen. */
export async function sortItems(run: NodeRun, gate: Gate, routing: Routing): Promise<void> {
	const { stopIfRunning, interruptedBranch: branch } = routing;
	const jobs = itemJobs(run);
	const choices = ['ignore', 'duplicate', 'stop'] as const;
	const onOtherContent = run.settings.choice('options.onOtherContent', choices, 'ignore');

	await passGate(run, { ...gate, compareContent: onOtherContent !== 'ignore' }, async (passage) => {
		const verdictOf = judge(passage.records, passage.token, gate.runAgainAfter ?? []);
		const judged = passage.entrants.map((entrant) => ({ entrant, verdict: verdictOf(entrant) }));
		const unheard = unheardInterruptions(judged, branch, jobs);
		const findings = new Map([
			...unheard,
			...(jobs ? await partlyDoneJobs(run, judged, jobs) : []),
		]);
		// Failing would hold up the New items.
		const mayOnlyWarn = judged.some(({ verdict }) => verdict.status === 'new');
		const rules = {
			stopIfRunning,
			stopOnOtherContent: onOtherContent === 'stop',
			forerunners: jobs?.assignment.forerunners ?? [],
			lease: passage.lease,
		};

		for (const { entrant, verdict } of judged) {
			if (
				verdict.status === 'interrupted' &&
				!gate.markDone &&
				(verdict.held || unheard.has(entrant))
			) {
				passage.hold(entrant, { adopted: branch.kind !== 'work', notTaken: !verdict.held });
			}
			if (verdict.status === 'interrupted' && branch.kind === 'review' && branch.warning)
				run.alert(branch.warning, branch.warning);
			const finding = findings.get(entrant);
			if (finding && mayOnlyWarn) run.alert(finding.withRemedy, finding.message);
			const objection =
				finding && (!mayOnlyWarn || run.errorOutput !== undefined)
					? finding
					: objectionTo(verdict, entrant.text, rules);
			if (objection) {
				run.reject(entrant.index, objection);
				continue;
			}
			if (unheard.has(entrant) && (gate.markDone || branch.kind === 'unsafe')) continue;
			if (verdict.status === 'new') passage.hold(entrant);
			run.send(OUTPUTS[verdict.status], entrant.index, () =>
				verdictDetails(run, verdict, entrant, passage.terms.scope),
			);
		}
		const counts = { new: 0, duplicate: 0, interrupted: 0 };
		for (const { verdict } of judged) counts[verdict.status]++;
		logCounts(run, counts, passage.terms.scope);
	});
}

/** The interrupted items that no branch takes care of. Their jobs fail. */
function unheardInterruptions(
	judged: Judged[],
	branch: InterruptedBranch,
	jobs?: ItemJobs,
): Map<Entrant, Problem> {
	if (branch.kind === 'review' || branch.kind === 'work') return new Map();
	const remedy = branch.kind === 'unsafe' ? branch.remedy : CONNECT_INTERRUPTED;
	const found = judged.flatMap(({ entrant, verdict }): Array<[Entrant, ClaimRecord]> =>
		verdict.status === 'interrupted' ? [[entrant, verdict.record]] : [],
	);
	if (found.length === 0) return new Map();
	for (const [{ index, text }, record] of found) {
		const message = `${interrupted([text], record, remedy).message}.`;
		for (const job of jobs?.of(index) ?? [])
			impose(job, { outcome: 'failed', reason: 'unresolved', message });
	}
	const problem = interrupted(
		found.map(([{ text }]) => text),
		found[0][1],
		remedy,
	);
	return new Map(found.map(([entrant]) => [entrant, problem]));
}

/** The duplicates whose jobs would end as done with work left undone. Those jobs go dead. */
async function partlyDoneJobs(
	run: NodeRun,
	judged: Judged[],
	jobs: ItemJobs,
): Promise<Map<Entrant, Problem>> {
	const { graph, node } = run.engine;
	const problems = new Map<Entrant, Problem>();
	const skippedBy = new Map<string, string[]>();
	for (const { entrant, verdict } of judged) {
		if (verdict.status !== 'duplicate' || verdict.reason !== 'done') continue;
		for (const job of jobs.of(entrant.index)) {
			if (!wasDoneByEarlierAttempt(verdict.record!, job, jobs)) continue;
			const { executionId } = verdict.record!.holder;
			const skipped = skippedBy.get(executionId) ?? (await workLeftBy(run, executionId, jobs));
			skippedBy.set(executionId, skipped);
			if (skipped.length === 0) continue;
			const problem = partlyDone(entrant.text, node.name, skipped);
			impose(job, { outcome: 'dead', reason: 'partly_done', message: problem.withRemedy });
			problems.set(entrant, problem);
		}
	}
	// In a loop, failing would also keep the later batches from running.
	if (problems.size === 0 || !graph.reach(node, undefined).includes(node)) return problems;
	for (const problem of problems.values()) run.warn(problem.withRemedy);
	return new Map();
}
