import type { Held } from '../../../core/claims/holdings';
import type { Hold } from '../../../core/claims/holds';
import type { ClaimStore } from '../../../core/claims/store';
import { groupBy } from '../../../core/groupBy';
import { impose, putOff } from '../../../core/jobs/assignment';
import { decode } from '../../../core/payloads';
import { holdingsOf } from '../../shared/holdings';
import { itemJobs } from '../../shared/itemJobs';
import type { NodeRun } from '../../shared/nodeRun';
import { optionsOf, type Operation } from '../../shared/operation';
import { firstWork, isEnabled, reachInPass } from '../../shared/work';
import { logCounts } from '../log';
import { releaseNotice, warnOfDroppedEvents } from '../releasing';
import { guardsOfStep, NEW, operationOf } from '../roles';
import { claimsOf, stepDetails, stepOptions, subjectReader } from '../steps';

export const release: Operation = {
	option: {
		name: 'Release',
		value: 'release',
		action: 'Release a claim or lock',
		description:
			"Free each item's key, so that it is New if it is sent again. It does not redo the work.",
	},
	outputs: [''],
	fields: [releaseNotice('release'), optionsOf('release', stepOptions)],

	async execute(run) {
		const holdings = await holdingsOf(run);
		const readSubject = subjectReader(run);
		const items = await run.readEach((index) => ({ index, subject: readSubject(index) }));
		const claims = claimsOf(items);
		const inputs = await inputsOfInterrupted(holdings.store, claims);
		const kept = await holdings.release(claims);
		logCounts(run, { released: claims.length - kept.size }, claims[0]?.terms.scope);

		const dropped: number[] = [];
		for (const { index, subject } of items) {
			const isKept = subject.claims.some(({ hold }) => kept.has(hold));
			const hold = isKept ? undefined : subject.claims.find((each) => inputs.has(each.hold))?.hold;
			const details = stepDetails(isKept ? 'not_held' : 'released', subject);
			run.send(
				0,
				index,
				() => ({ ...details, input: hold && inputs.get(hold) }),
				hold !== undefined,
			);
			if (hold) dropped.push(index);
		}
		if (dropped.length > 0 && !leadsToWork(run)) keepEvents(run, dropped);
	},
};

/** What the interrupted claims among these have kept, which releasing deletes. */
async function inputsOfInterrupted(store: ClaimStore, claims: Held[]): Promise<Map<Hold, unknown>> {
	const inputs = new Map<Hold, unknown>();
	const adopted = claims.filter(({ hold }) => hold.adopted);
	for (const [scope, group] of groupBy(adopted, ({ terms }) => terms.scope.id)) {
		const { records } = await store.inspect(
			scope,
			group.map(({ hold }) => hold.digest),
		);
		for (const { hold } of group) inputs.set(hold, decode(records.get(hold.digest)?.input));
	}
	return inputs;
}

function leadsToWork({ engine: { graph, node } }: NodeRun): boolean {
	const guards = guardsOfStep(graph, node).filter((guard) => operationOf(guard) === 'claim');
	const work = guards.flatMap((guard) => [guard, ...firstWork(graph, guard, NEW)]);
	return reachInPass(graph, node, 0).some(
		(each) => work.includes(each) || isEnabled(each, 'dedupEnqueue'),
	);
}

/** A job can bring its event again. Otherwise only the sender can. */
function keepEvents(run: NodeRun, indexes: number[]): void {
	const jobs = itemJobs(run);
	if (!jobs) return warnOfDroppedEvents(run, indexes.length);
	run.hint('The jobs of the released keys go back into their queue, and are New next time.');
	for (const job of indexes.flatMap(jobs.of)) impose(job, putOff(jobs.assignment));
}
