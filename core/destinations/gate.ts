// Decides for one job when each of its requests may leave, and what a failure at a destination means for it.

import { setTimeout as sleep } from 'node:timers/promises';

import type { Progress } from '../jobs/progress';
import type { Destinations } from './destinations';
import { covers, idOfLimit, marginMsOf, type CallLimit } from './limits';
import {
	afterSuccess,
	afterTrouble,
	holdOf,
	nameOf,
	SHORTEST_PAUSE_MS,
	type Destination,
	type Hold,
	type Trouble,
} from './state';

/** Why a job goes back to its queue, and for how long at most. */
export interface Wait {
	delayMs: number;
	/** Absent if it waits for a limit, and so for just that time. */
	destination?: Destination;
	message: string;
}

/** Lets one request leave. */
export interface Pass {
	/** Resolves at the request's time. */
	leave(): Promise<void>;
	/** Must be called once, with nothing if the destination is well. `null` says that the request never left. */
	report(trouble: Trouble | undefined | null, isHandled?: boolean): Promise<void>;
}

export interface GateTerms {
	/** Stands for the job. */
	job: string;
	hasTenant: boolean;
	limits: CallLimit[];
	/** The time on the destinations' clock. */
	now: () => number;
	/** Absent if the job starts over, and so can only wait in place. */
	progress?: Progress;
	/** How long the job's remaining attempts would last. */
	retryForMs: number;
	signal?: AbortSignal;
}

/** A request's time under its limits. */
interface Turn {
	at: number;
	limits: CallLimit[];
}

const MOST_MISSED_TURNS = 3;
const LONGEST_IN_PLACE_MS = 5000;
/** A request has this long to be recorded before its time under a limit. */
const LEAD_MS = 250;
/** An API that names times is obeyed for this long, however few attempts the job has. */
const SHORTEST_PATIENCE_MS = 3_600_000;

const ignore = (): undefined => undefined;

export class Gate {
	constructor(
		private readonly destinations: Destinations,
		private readonly terms: GateTerms,
	) {}

	/** `mayGoBack` is unset for a request that must wait in place, because its call has begun. */
	async admit(
		destination: Destination,
		url: URL | undefined,
		mayGoBack: boolean,
	): Promise<Pass | Wait> {
		const goesBack = mayGoBack && this.terms.progress !== undefined;
		const isProbe = await this.passHold(destination, goesBack);
		if (typeof isProbe === 'object') return isProbe;
		const limits = this.limitsFor(url);
		const at = await this.passLimits(destination, limits, goesBack && !isProbe);
		if (typeof at === 'object') return at;
		// A request can have stood in line for so long that a hold has begun meanwhile.
		const isHeld = !isProbe && holdOf(this.destinations.stateOf(destination.id), this.terms.now());
		const again = isHeld && at > 0 ? await this.passHold(destination, goesBack) : isProbe;
		return typeof again === 'object' ? again : this.passFor(destination, { at, limits }, again);
	}

	/** For a failure that ends the attempt. Gives nothing if the job is to use an attempt, as for any other. */
	async afterFailure(
		destination: Destination,
		trouble: Trouble,
	): Promise<Wait | 'timeIsUp' | undefined> {
		const { progress, now, job } = this.terms;
		const isNews = progress!.failedAt !== destination.id;
		progress!.failedAt = destination.id;
		const known = this.destinations.stateOf(destination.id);
		const state =
			trouble.cause === 'asked' || holdOf(known, now()) || (!isNews && trouble.cause === 'outage')
				? known
				: await this.destinations.change(destination.id, (each) =>
						afterTrouble(each, destination, trouble, { now: now(), job: isNews ? job : undefined }),
					);
		const hold =
			trouble.cause === 'asked'
				? (state?.hold ?? { ...trouble, since: now(), until: now() })
				: holdOf(state, now());
		if (hold && this.isPatient(hold)) return this.waitFor(destination, hold);
		return hold && progress!.waiting ? 'timeIsUp' : undefined;
	}

	/** A call has got through there, so the job has its whole time for the next wait. */
	stopWaitingFor(address: string): void {
		const { progress } = this.terms;
		if (progress?.waiting?.address === address) progress.waiting = undefined;
	}

	/** Returns whether the request is the one that probes. */
	private async passHold(destination: Destination, goesBack: boolean): Promise<Wait | boolean> {
		const { destinations, terms } = this;
		const { id } = destination;
		for (;;) {
			const hold = holdOf(destinations.stateOf(id), terms.now());
			if (!hold) return false;
			const leftMs = hold.until - terms.now();
			if (hold.cause === 'asked') {
				if (goesBack && leftMs > LONGEST_IN_PLACE_MS) return this.waitFor(destination, hold);
				await sleep(Math.min(leftMs, LONGEST_IN_PLACE_MS), undefined, { signal: terms.signal });
				continue;
			}
			if (!goesBack || !this.isPatient(hold)) return false;
			if (destinations.probes.has(id)) await destinations.probes.get(id)!.ended;
			else if (leftMs > 0) return this.waitFor(destination, hold);
			else if (await destinations.beginProbe(id)) return true;
		}
	}

	/** The shortest window last, so that waiting for another limit cannot bunch its calls up. */
	private limitsFor(url: URL | undefined): CallLimit[] {
		const all = [...this.terms.limits, ...this.destinations.limits(this.terms.now())];
		const byId = new Map(
			all.filter((limit) => url && covers(limit, url)).map((limit) => [idOfLimit(limit), limit]),
		);
		return [...byId.values()].sort((a, b) => b.windowMs - a.windowMs);
	}

	/** A request that a busy worker sends late would crowd the later ones, so it takes another time. */
	private async leaveAt(
		destination: Destination,
		{ at, limits }: Turn,
		isProbe: boolean,
	): Promise<void> {
		const { now } = this.terms;
		// Under a longer window it would wait that long in place, and be counted twice among its few calls.
		const limit = limits.findLast(({ windowMs }) => windowMs <= LONGEST_IN_PLACE_MS);
		await this.sleepUntil(at);
		for (let missed = 0; missed < MOST_MISSED_TURNS; missed++) {
			if (!limit || now() - at <= marginMsOf(limit) / 2) return;
			// The request is on record as begun, so a fault of the store must not stop it.
			at = (await this.destinations.reserve(limit, Infinity).catch(ignore))?.at ?? now();
			await this.sleepUntil(at);
			// The API may have asked for a pause meanwhile. Waiting for its end misses this turn too.
			if (!isProbe) await this.passHold(destination, false);
		}
	}

	/** Gives the request's time, or 0 if it has no limit. */
	private async passLimits(
		{ address }: Destination,
		limits: CallLimit[],
		goesBack: boolean,
	): Promise<Wait | number> {
		const { destinations, terms } = this;
		let latest = 0;
		for (const limit of limits) {
			// One at a time, so that a thousand items do not take the next minutes from all other workers.
			const { at, isCounted } = await destinations.inTurn(idOfLimit(limit), async () => {
				terms.signal?.throwIfAborted();
				const reserved = await destinations.reserve(
					limit,
					goesBack ? LONGEST_IN_PLACE_MS : Infinity,
				);
				if (reserved.isCounted && reserved.at - terms.now() <= LONGEST_IN_PLACE_MS)
					await this.sleepUntil(reserved.at - LEAD_MS);
				return reserved;
			});
			if (!isCounted)
				return {
					delayMs: Math.max(at - terms.now(), 0),
					message: `The job waits for the call limit of ${address}.`,
				};
			await this.sleepUntil(at - LEAD_MS);
			latest = Math.max(latest, at);
		}
		return latest;
	}

	private passFor(destination: Destination, turn: Turn, wasProbe: boolean): Pass {
		const { destinations, terms } = this;
		const { now, progress } = terms;
		let sentAt = Math.max(turn.at, now());
		const report = async (
			trouble: Trouble | undefined | null,
			isHandled = false,
		): Promise<void> => {
			if (trouble === null) return;
			// An API may limit each tenant by itself, and a workflow that handles the error holds just that one.
			const isForAll = trouble?.cause === 'asked' && !(isHandled && terms.hasTenant);
			// Any other trouble counts only if it ends an attempt, since a workflow may expect and handle it.
			if (trouble && (wasProbe || isForAll)) await this.hold(destination, trouble, wasProbe);
			if (trouble) return;
			// With a new token in its header, the job's request has another destination than the one that it waited for.
			const waited =
				progress?.waiting?.address === destination.address ? progress.waiting.id : undefined;
			for (const id of new Set([destination.id, waited ?? destination.id])) {
				const { hold, failedJobs } = destinations.stateOf(id) ?? {};
				if (hold ?? failedJobs)
					await destinations.change(id, (state) => afterSuccess(state, now(), sentAt, wasProbe));
			}
		};
		return {
			leave: async () => {
				await this.leaveAt(destination, turn, wasProbe);
				sentAt = now();
			},
			report: async (trouble, isHandled) => {
				// The request has been sent, so a fault of the store must not keep its answer from the node.
				await report(trouble, isHandled).catch(ignore);
				if (wasProbe) destinations.probes.get(destination.id)?.end();
			},
		};
	}

	private async hold(destination: Destination, trouble: Trouble, wasProbe: boolean): Promise<void> {
		await this.destinations.change(
			destination.id,
			(state) => afterTrouble(state, destination, trouble, { now: this.terms.now(), wasProbe }),
			// This process's clock may be behind, and a pause that the API has named would then end too soon.
			{ setsClock: trouble.pauseMs !== undefined },
		);
	}

	private deadlineFor({ cause }: Hold): number {
		const { progress, retryForMs, now } = this.terms;
		const patienceMs = cause === 'asked' ? Math.max(retryForMs, SHORTEST_PATIENCE_MS) : retryForMs;
		return (progress?.waiting?.since ?? now()) + (patienceMs < SHORTEST_PAUSE_MS ? 0 : patienceMs);
	}

	/** A job whose time is up makes a last try of its own. */
	private isPatient(hold: Hold): boolean {
		return this.deadlineFor(hold) > this.terms.now();
	}

	private waitFor(destination: Destination, hold: Hold): Wait {
		const { progress, now } = this.terms;
		const until = Math.max(this.deadlineFor(hold), hold.cause === 'asked' ? hold.until : 0);
		progress!.waiting = {
			id: destination.id,
			address: destination.address,
			since: progress!.waiting?.since ?? now(),
		};
		const next =
			hold.cause === 'asked'
				? `after ${new Date(hold.until).toISOString()}, as it has asked`
				: 'as soon as that answers again';
		const message = `The job waits for ${nameOf(destination)}, where a call ${hold.seen}. It uses no attempts, and goes on ${next}.`;
		return { destination, delayMs: until - now(), message };
	}

	private async sleepUntil(at: number): Promise<void> {
		const { now, signal } = this.terms;
		if (at > now()) await sleep(at - now(), undefined, { signal });
	}
}
