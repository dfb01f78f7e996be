// A Guard's run is a call like any other: once it has finished, a later attempt does not make it again.
// That attempt takes the run's open claims back instead.

import type { INode, NodeOutput } from 'n8n-workflow';

import { openClaims, type ClaimTracker } from '../../core/claims/claimTracker';
import { unshare } from '../../core/checkpoints/encoding';
import type { Ending } from '../../core/ending';
import { digestOf, randomToken } from '../../core/ids';
import { Problem, quote } from '../../core/problem';
import { Engine } from '../../n8n/engine';
import type { Invocation } from '../../n8n/interceptNodes';
import {
	guardNameIn,
	openBatches,
	openIndexes,
	placeOf,
	withOpen,
	type StoredBatch,
} from '../node/executionState';
import { NodeRun, useToken } from '../node/nodeRun';
import { claimTrackerOf, existingClaimTracker } from '../session/claimTrackers';
import { sessionOf, type ExecutionSession } from '../session/executionSession';
import { operationOf } from '../wiring/guards';
import { continuesOnError, doesWork } from '../wiring/work';
import type { CallScope } from './callScope';
import type { JobHooks } from './jobHooks';
import { copyOf } from './nodeWork';

const SEED = 'token seed';
const CLAIMING = ['claim', 'markSeen', 'lock', 'recover'];
const READING = ['lock', 'confirm', 'get', 'list', 'count'];

/** The Guards of one execution of a job, or of one of its sub-workflows. */
export class GuardRuns {
	/** The calls of a sub-workflow's Guards, by their claims. The job's own claims are in its saved run. */
	private readonly callIds = new Map<StoredBatch, string>();
	/** Where the log stood when each lock was acquired in this execution. */
	private readonly marks = new Map<StoredBatch, number>();

	constructor(
		private readonly scope: CallScope,
		private readonly job: JobHooks,
	) {}

	async run(invocation: Invocation): Promise<NodeOutput> {
		const { context, node, runIndex, sources } = invocation;
		const { scope } = this;
		const { log } = scope.rules;
		const operation = operationOf(node)!;
		const run = new NodeRun(context, new Engine(context), 0);
		if (run.engine.detour) {
			const output = await invocation.run();
			if (run.engine.detour.kind === 'resume') await this.reclaim(run);
			return output;
		}

		const items = scope.lineage.inputOf(node.name, runIndex, sources);
		const id = scope.idsFor(node)(items.join());
		if (scope.caller) sessionOf(run).beforeEnd ??= this.endOfSubWorkflow(sessionOf(run));
		const earlier = scope.caller && log.get(id)?.output;
		if (earlier) return (await this.restore(run, id)) ? (unshare(earlier) as NodeOutput) : [[]];

		if (CLAIMING.includes(operation)) useToken(context, await this.tokenFor(node, items));
		const { mark } = log;
		const output = await invocation.run();
		const batch = scope.state.claims[placeOf(node.name, runIndex)];
		if (batch?.terms.doneBy === 'nothing') this.marks.set(batch, mark);
		const wrote = !READING.includes(operation) || undefined;
		const record = { outcome: 'done', wrote, place: { node: node.name } } as const;
		log.set(id, record);
		if (operation === 'release' && this.job.isPostponed) this.forgetAdoptions();
		if (operation === 'lock' && this.job.isPostponed) this.job.onBusyLock(node.name);
		// A Guard that has put the job off must run again.
		if (!scope.caller || this.job.isPutOff) return output;
		log.set(id, { ...record, output: copyOf(output) });
		scope.caller.call.inner.include(id);
		if (batch) {
			log.setNote(`claims ${id}`, structuredClone(batch));
			this.callIds.set(batch, id);
		}
		this.noteOpenClaims();
		return output;
	}

	/** Has each Guard that runs again decide anew about the keys that it had. */
	changeTokens(): void {
		this.scope.rules.log.setNote(SEED, undefined);
	}

	/**
	 * Frees the locks of an attempt that ends early, if nothing has been written under them. What was read under
	 * them is then read again. `goBack` gives what puts the job before a Lock, if that can be done.
	 */
	async freeLocks(
		{ claimTrackers }: ExecutionSession,
		goBack: (place: string) => (() => Promise<void>) | undefined,
	): Promise<void> {
		const { state, rules } = this.scope;
		const locks = openBatches(state).filter(([, { terms }]) => terms.doneBy === 'nothing');
		const mark = locks.length > 0 ? this.marks.get(locks[0][1]) : undefined;
		const carryOut = mark !== undefined && goBack(locks[0][0]);
		if (!carryOut || !rules.log.forgetReadsSince(mark)) return;
		await carryOut();
		for (const [, lock] of locks)
			await claimTrackers.get(lock.storeId)?.release(openClaims([lock]));
	}

	/**
	 * The same in each attempt, so that a run that is made again finds the keys its own. It also stays
	 * when the run gets more items, which an earlier Guard had held back.
	 */
	private async tokenFor(node: INode, items: string[]): Promise<string> {
		const { scope } = this;
		const [{ log }, idOf] = [scope.rules, scope.idsFor(node)];
		const prefix = `first run ${idOf('')} `;
		const first = items.map((item) => log.note<{ id: string }>(prefix + item)).find(Boolean);
		const id = first?.id ?? idOf(items.join());
		if (!first && scope.mayRunAgain) log.setNote(prefix + items[0], { id });
		if (!log.note(SEED)) {
			log.setNote(SEED, { seed: randomToken() });
			await log.flush();
		}
		return digestOf(log.note<{ seed: string }>(SEED)!.seed, id);
	}

	/** Has a sub-workflow's Guards run again that gave it interrupted keys, which are New once they are released. */
	private forgetAdoptions(): void {
		for (const [{ holds }, id] of this.callIds)
			if (Object.values(holds).some(({ adopted }) => adopted))
				this.scope.rules.log.set(id, undefined);
	}

	private noteOpenClaims(): void {
		for (const [batch, id] of this.callIds) {
			const open = openIndexes(batch);
			this.scope.rules.log.setNote(`open ${id}`, open.length > 0 ? open : undefined);
			if (open.length === 0) this.callIds.delete(batch);
		}
	}

	/** Gives a sub-workflow the claims of a finished run. Returns whether it can go on. */
	private async restore(run: NodeRun, id: string): Promise<boolean> {
		const { state, rules } = this.scope;
		const saved = rules.log.note<StoredBatch>(`claims ${id}`);
		if (!saved) return true;
		const tracker = await claimTrackerOf(run);
		const batch = withOpen(saved, rules.log.note(`open ${id}`));
		state.claims[placeOf(run.engine.node.name, run.engine.runIndex)] = batch;
		this.callIds.set(batch, id);
		await tracker.inherit([batch]);
		return await this.reclaim(run);
	}

	/** Deals with the claims and locks that were lost between two attempts. Returns whether the job can go on. */
	private async reclaim(run: NodeRun): Promise<boolean> {
		const { scope, job } = this;
		const tracker = existingClaimTracker(run)!;
		const note = `lost ${scope.idsFor(run.engine.node)('')}`;
		const lock = this.lostLockWithReads(tracker);
		const left = [...(await tracker.reclaim([]))];
		const [taken] = left.find(([, record]) => record?.state !== 'running') ?? [];
		const problem = lock ? lockWasFree(lock) : taken && keyWasTaken(taken.key);
		// Only once, so that a redrive goes on.
		if (problem && !scope.rules.log.note(note)) {
			scope.rules.log.setNote(note, {});
			job.giveUp(problem);
			run.engine.due.failAt(run.engine.node, problem);
			return false;
		}
		if (left.some(([, record]) => record?.state === 'running')) {
			job.putOff();
			run.engine.due.keepOnly(() => false);
			return false;
		}
		scope.rules.log.setNote(note, undefined);
		return true;
	}

	/** The key of a lock that has been lost, if nodes have worked under it. */
	private lostLockWithReads({ lost }: ClaimTracker): string | undefined {
		const { engine, state, caller } = this.scope;
		// The worker died just after the Release node had done its work.
		if (!caller && engine.due.next && operationOf(engine.due.next) === 'release') return undefined;
		const hasWorked = (node: INode): boolean =>
			doesWork(node) && (caller !== undefined || node.name in engine.runData);
		const [, lock] =
			openBatches(state).find(
				([place, { terms }]) =>
					terms.doneBy === 'nothing' &&
					lost.some(({ policy }) => policy === terms) &&
					engine.graph.reach(engine.graph.named(guardNameIn(place))!, 0).some(hasWorked),
			) ?? [];
		return lock && lost.find(({ policy }) => policy === lock.terms)!.claim.key;
	}

	/** A sub-workflow that fails leaves its claims to the job, unless its caller goes on without it. */
	private endOfSubWorkflow(session: ExecutionSession): (ending: Ending) => Promise<void> {
		const { node } = this.scope.caller!.call.plan;
		session.alsoAtEnd.push(() => this.noteOpenClaims());
		return async (ending) => {
			const comesAgain =
				ending.kind === 'unfinished'
					? node.retryOnFail || !continuesOnError(node)
					: ending.kind === 'success' && this.job.isPutOff;
			if (!comesAgain) return;
			await this.freeLocks(session, () => async () => await this.scope.rules.log.flush());
			for (const tracker of session.claimTrackers.values()) this.job.keep(tracker, ending);
			session.claimTrackers.clear();
		};
	}
}

function lockWasFree(key: string): Problem {
	return new Problem(
		'partly_done',
		`The lock ${quote(key)} has been free since the job's last attempt, so what the job read under it may be out of date`,
		'To go on with that data, redrive the job. To read it again, redrive it with Start Over, which repeats all its calls.',
	);
}

function keyWasTaken(key: string): Problem {
	return new Problem(
		'partly_done',
		`Something else has worked on the key ${quote(key)} since the job's last attempt, so going on could do that work twice`,
		'Look the key up in the dashboard or with Get. If its work is done, delete the job. To go on all the same, redrive it.',
	);
}
