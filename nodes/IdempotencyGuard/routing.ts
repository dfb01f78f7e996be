import { outcomeReader, type ClaimOutcome } from '../../core/claims/outcome';
import type { ClaimRecord } from '../../core/claims/store';
import type { Problem } from '../../core/problem';
import type { NodeRun } from '../../runtime/node/nodeRun';
import { failAtEnd } from '../../runtime/session/lateFailure';
import { Sender } from '../../runtime/session/sender';
import { DUPLICATE, INTERRUPTED, NEW } from '../../runtime/wiring/guards';
import { claimItems, type ClaimOptions, type ClaimResult, type KeyedItem } from './claimItems';
import { outcomeDetails } from './details';
import { earlierFailure, interruptedError, interruptedMessage } from './interruptedError';
import { logCounts } from './log';
import { readOnOtherContent } from './options';
import { refusalOf, staysInterrupted } from './refusals';
import { readRevisionRules } from './revisions';
import { isInLoop, type InterruptedBranch } from './wiring';

const OUTPUTS = { new: NEW, duplicate: DUPLICATE, interrupted: INTERRUPTED };

interface Routing {
	stopIfRunning?: boolean;
	interruptedBranch: InterruptedBranch;
}

interface ItemOutcome {
	item: KeyedItem;
	outcome: ClaimOutcome;
}

/** Sorts items into New, Duplicate and Interrupted, for Claim and for Mark Seen. */
export async function sortItems(
	run: NodeRun,
	options: ClaimOptions,
	routing: Routing,
): Promise<void> {
	const compareContent = readOnOtherContent(run.settings) !== 'ignore';
	await claimItems(
		run,
		{ ...options, compareContent, revisions: readRevisionRules(run) },
		async (result) => await route(run, result, options, routing),
	);
}

async function route(
	run: NodeRun,
	result: ClaimResult,
	options: ClaimOptions,
	{ stopIfRunning, interruptedBranch: branch }: Routing,
): Promise<void> {
	const sender = Sender.of(run);
	const outcomeOf = outcomeReader(result.records, result.token, options.runAgainAfter ?? []);
	const outcomes = result.items.map((item) => ({
		item,
		outcome: result.skipped?.get(item) ?? outcomeOf(item),
	}));
	const unhandled = await unhandledInterruptions(run, outcomes, branch, sender);
	const findings = new Map([
		...unhandled,
		...(sender ? await halfDone(run, outcomes, sender) : []),
	]);
	// Failing now would hold up the New items, or the later batches of a loop.
	const goesOn =
		outcomes.some(({ outcome }) => outcome.status === 'new') ||
		(!sender && isInLoop(run) && outcomes.some(({ outcome }) => outcome.status === 'duplicate'));
	// A sender reports the failure itself.
	const report = (problem: Problem): void =>
		sender ? run.alert(problem.withRemedy, problem.message) : failAtEnd(run, problem);
	const rules = {
		stopIfRunning,
		stopOnOtherContent: readOnOtherContent(run.settings) === 'stop',
		earlierExecutions: sender?.earlierExecutions ?? [],
		lease: result.lease,
	};

	for (const { item, outcome } of outcomes) {
		if (
			outcome.status === 'interrupted' &&
			!options.markDone &&
			(outcome.held || unhandled.has(item))
		) {
			result.track(item, { adopted: branch.kind !== 'work', notTaken: !outcome.held });
		}
		if (outcome.status === 'interrupted' && branch.kind === 'review' && branch.joinsAt)
			report(staysInterrupted(item.text, branch.joinsAt));
		const finding = findings.get(item);
		if (finding && goesOn && run.errorOutput === undefined) report(finding);
		const refusal =
			finding && (!goesOn || run.errorOutput !== undefined)
				? finding
				: refusalOf(outcome, item.text, rules);
		if (refusal) {
			run.reject(item.index, refusal);
			continue;
		}
		if (unhandled.has(item) && (options.markDone || branch.kind === 'unsafe')) continue;
		if (outcome.status === 'new') result.track(item);
		run.send(OUTPUTS[outcome.status], item.index, () =>
			outcomeDetails(run, outcome, item, result.policy.scope),
		);
	}
	const counts = { new: 0, duplicate: 0, interrupted: 0 };
	for (const { outcome } of outcomes) counts[outcome.status]++;
	logCounts(run, counts, result.policy.scope);
}

/** The interrupted items that no branch handles. */
async function unhandledInterruptions(
	run: NodeRun,
	outcomes: ItemOutcome[],
	branch: InterruptedBranch,
	sender?: Sender,
): Promise<Map<KeyedItem, Problem>> {
	if (branch.kind === 'review' || branch.kind === 'work') return new Map();
	const found = outcomes.flatMap(({ item, outcome }): Array<[KeyedItem, ClaimRecord]> =>
		outcome.status === 'interrupted' ? [[item, outcome.record]] : [],
	);
	if (found.length === 0) return new Map();
	for (const [{ index, text }, record] of found)
		sender?.reportUnresolved(index, `${interruptedMessage([text], record)}.`);
	const [[first, record]] = found;
	const problem = interruptedError(
		found.map(([{ text }]) => text),
		record,
		{
			// A job keeps its first failure itself.
			failure: sender ? undefined : await earlierFailure(run, first, record),
			remedy: branch.kind === 'unsafe' ? branch.remedy : undefined,
		},
	);
	return new Map(found.map(([item]) => [item, problem]));
}

/** The duplicates whose work would be left half done. */
async function halfDone(
	run: NodeRun,
	outcomes: ItemOutcome[],
	sender: Sender,
): Promise<Map<KeyedItem, Problem>> {
	const problems = new Map<KeyedItem, Problem>();
	for (const { item, outcome } of outcomes) {
		if (outcome.status !== 'duplicate' || outcome.reason !== 'done') continue;
		const problem = await sender.reportDone(item.index, item.text, outcome.record!);
		if (problem) problems.set(item, problem);
	}
	// In a loop, failing would also keep the later batches from running.
	if (problems.size === 0 || !isInLoop(run)) return problems;
	for (const problem of problems.values()) run.warn(problem.withRemedy);
	return new Map();
}
