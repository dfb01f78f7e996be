import { judge, type Verdict } from '../../core/claims/verdict';
import { Problem, quote, quoteList } from '../../core/problem';
import { ledgerOf } from '../shared/ledger';
import type { NodeRun } from '../shared/nodeRun';
import { holderOf } from '../shared/stint';
import { verdictDetails } from './details';
import { passGate, type Entrant, type Gate, type Passage } from './gate';
import { logCounts } from './log';
import { DUPLICATE, INTERRUPTED, NEW } from './roles';

const OUTPUTS = { new: NEW, duplicate: DUPLICATE, interrupted: INTERRUPTED };

interface Routing {
	stopIfRunning?: boolean;
	interruptedIsConnected?: boolean;
}

/** Sorts items into New, Duplicate and Interrupted, for Claim and for Mark Seen. */
export async function sortItems(run: NodeRun, gate: Gate, routing: Routing): Promise<void> {
	const forerunners = new Set(ledgerOf(run.context).jobs?.forerunners);
	const choices = ['ignore', 'duplicate', 'stop'] as const;
	const onOtherContent = run.settings.choice('options.onOtherContent', choices, 'ignore');

	await passGate(run, { ...gate, compareContent: onOtherContent !== 'ignore' }, (passage) => {
		const verdictOf = judge(passage.records, passage.token, gate.runAgainAfter ?? []);
		const judged = passage.entrants.map((entrant) => ({ entrant, verdict: verdictOf(entrant) }));
		const unheard = judged.filter(
			({ verdict }) => verdict.status === 'interrupted' && !routing.interruptedIsConnected,
		);
		const interruption =
			unheard.length > 0 && interrupted(unheard.map(({ entrant }) => entrant.text));
		// Failing would hold up the New items.
		const mayOnlyWarn = judged.some(({ verdict }) => verdict.status === 'new');
		if (interruption && mayOnlyWarn) announce(run, interruption);

		for (const { entrant, verdict } of judged) {
			// Recorded even if it is not held, so that the job which it came from is not taken for done.
			if (verdict.status === 'interrupted' && (verdict.held || !routing.interruptedIsConnected)) {
				passage.hold(entrant, { adopted: true });
			}
			if (verdict.status === 'interrupted' && interruption) {
				if (!mayOnlyWarn || run.errorOutput !== undefined) {
					run.reject(entrant.index, interruption);
					continue;
				}
				if (gate.markDone) continue;
			}
			const objection = objectionTo(verdict, entrant, passage, {
				...routing,
				forerunners,
				stopOnOtherContent: onOtherContent === 'stop',
			});
			if (objection) {
				run.reject(entrant.index, objection);
				continue;
			}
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

function announce(run: NodeRun, { message, remedy }: Problem): void {
	run.warn(`${message}. ${remedy}`);
	run.context.logger.warn(`Idempotency Guard: ${message}`, { ...holderOf(run.context) });
}

function interrupted(keys: string[]): Problem {
	return new Problem(
		'interrupted',
		`An earlier attempt did not finish for the ${keys.length === 1 ? 'key' : 'keys'} ${quoteList(keys)}`,
		'Its effect may or may not have happened. Connect the Interrupted output of a Claim, check with the provider there, and end with Complete or Release. If the work is safe to repeat, change "After an Unfinished Attempt".',
	);
}

/** Why the user's settings forbid treating an item as a duplicate, if they do. */
function objectionTo(
	verdict: Verdict,
	{ text }: Entrant,
	{ lease }: Passage,
	{
		stopIfRunning,
		stopOnOtherContent,
		forerunners,
	}: Routing & { stopOnOtherContent: boolean; forerunners: Set<string> },
): Problem | undefined {
	if (verdict.status !== 'duplicate') return undefined;
	if (verdict.reason === 'content_differs' && stopOnOtherContent) {
		return new Problem(
			'content_differs',
			`The key ${quote(text)} was first seen with other content`,
			'The sender reused a key, or the key does not identify the item. Check both, or change "If Content Differs".',
		);
	}
	if (verdict.reason !== 'in_progress' || verdict.record?.lease === lease) return undefined;
	const { executionId } = verdict.record!.holder;
	// Skipping it would finish the job, and leave nobody to try again if that attempt fails.
	if (forerunners.has(executionId)) {
		return new Problem(
			'in_progress',
			`An earlier attempt of this job, execution ${executionId}, is still working on the key ${quote(text)}`,
			'The job is tried again after its backoff. If this happens often, raise "Lease" in the trigger.',
		);
	}
	if (!stopIfRunning) return undefined;
	return new Problem(
		'in_progress',
		`The key ${quote(text)} is being worked on by execution ${executionId}`,
		'Send it again later. To treat it as a duplicate instead, change "If Still Running".',
	);
}
