// What a store must do with new jobs. Times are in ticks.

import type { Job, Queue, Rule } from './queue';

export const KEEP = 2;
export const DEBOUNCE = { quiet: 1, maxWait: 2, maxCount: 3 };

export interface Arrival {
	payload: string;
	event?: string;
	group?: string;
	tenant?: string;
	version?: number;
	priority: number;
	delay: number;
	runAt?: number;
	/** Another ID under which its event may have come. */
	sameAs?: string;
	fault?: string;
}

type Placed = { outcome: string; jobId: number };

export class Producer {
	private readonly memory = new Map<
		string,
		{ id: number; until: number; version?: number; tenant?: string }
	>();

	constructor(private readonly queue: Queue) {}

	enqueue(arrivals: Arrival[], rule: Rule, blocks: boolean): Placed[] {
		return arrivals.some(({ sameAs }) => sameAs)
			? arrivals.map((arrival) => this.enqueueUnlessSame(arrival, rule, blocks))
			: this.enqueueAll(arrivals, rule, blocks);
	}

	forget(event: string, tenant?: string): boolean {
		const name = this.nameOf(event, tenant);
		return this.recall(name) !== undefined && this.memory.delete(name);
	}

	private enqueueUnlessSame(arrival: Arrival, rule: Rule, blocks: boolean): Placed {
		const { event, sameAs, tenant } = arrival;
		const others = sameAs ? [`${event} has come`, sameAs] : [];
		const [own, hasCome, same] = [event, ...others].map(
			(each) => each && this.recall(this.nameOf(each, tenant)),
		);
		// One that has come and is not remembered has been forgotten on purpose.
		const seen = own || (!hasCome && same);
		if (sameAs && seen) return { outcome: 'seen', jobId: seen.id };
		const [placed] = this.enqueueAll([arrival], rule, blocks);
		if (!hasCome)
			for (const each of others) this.remember(this.nameOf(each, tenant), placed.jobId, arrival);
		return placed;
	}

	private enqueueAll(asked: Arrival[], rule: Rule, blocks: boolean): Placed[] {
		const arrivals = structuredClone(asked);
		const placed = arrivals.map((arrival): Placed => {
			arrival.event &&= this.nameOf(arrival.event, arrival.tenant);
			const [id, seen] = [++this.queue.lastId, this.recall(arrival.event)];
			if (seen) return { outcome: 'seen', jobId: seen.id };
			const result = arrival.group
				? this.join(id, arrival, rule, blocks)
				: this.add(id, arrival, {});
			this.remember(arrival.event, result.jobId, arrival);
			return result;
		});
		return placed.map((each, at) =>
			each.outcome === 'seen' && this.move(each.jobId, arrivals[at])
				? { ...each, outcome: 'moved' }
				: each,
		);
	}

	private join(id: number, arrival: Arrival, rule: Rule, blocks: boolean): Placed {
		const { group, version } = arrival;
		const [newest, tail] = [
			version === undefined ? undefined : this.recall(group),
			this.queue.line(group).at(-1),
		];
		if (newest && version! < newest.version!) return { outcome: 'stale', jobId: newest.id };
		const isNewer = version !== undefined && version !== newest?.version;
		const isAlike = tail?.rule === rule;
		const replaces =
			isAlike &&
			(rule === 'replace'
				? !tail.run
				: rule.startsWith('until') && tail.isOpen && (isNewer || this.movesTime(tail, arrival)));
		if (
			tail &&
			!replaces &&
			(rule === 'untilFinished' ? tail.state !== 'dead' : rule === 'untilStarted' && tail.isOpen)
		)
			return { outcome: 'pending', jobId: tail.id };

		const collects = rule === 'collect' && isAlike && tail.isOpen;
		if (version !== undefined) this.remember(group, collects ? tail.id : id, arrival);
		if (collects) {
			tail.payloads.push(arrival.payload);
			Object.assign(tail, {
				priority: Math.max(tail.priority, arrival.priority),
				isOpen: ++tail.arrivals < DEBOUNCE.maxCount,
			});
			const quietAt = Math.min(this.queue.now + DEBOUNCE.quiet, tail.firstAt + DEBOUNCE.maxWait);
			this.queue.reschedule(tail, this.dueOf(arrival, tail.isOpen ? quietAt : this.queue.now));
			return { outcome: 'collected', jobId: tail.id };
		}
		const replacesDead = rule === 'replace' && this.queue.dropReplaceable(group);
		if (replaces) this.queue.drop(tail, 'replaced');
		const due = this.dueOf(arrival, this.queue.now + (rule === 'collect' ? DEBOUNCE.quiet : 0));
		this.add(id, arrival, { rule, blocks, due, inLine: true, place: replaces ? tail.place : id });
		return { outcome: replaces || replacesDead ? 'replaced' : 'added', jobId: id };
	}

	private add(id: number, arrival: Arrival, changes: Partial<Job>): Placed {
		const { group, tenant, priority, payload } = arrival;
		const job: Job = {
			...{
				id,
				place: id,
				group,
				tenant,
				priority,
				payloads: [payload],
				state: '',
				rule: 'append' as const,
			},
			...{ due: this.dueOf(arrival), firstAt: this.queue.now, arrivals: 1, attempts: 0 },
			...{ inLine: false, blocks: false, isOpen: true, ...changes },
		};
		this.queue.jobs.set(id, job);
		if (arrival.fault) Object.assign(job, { state: 'dead', diedAt: this.queue.now });
		else this.queue.enterLine(job);
		return { outcome: 'added', jobId: id };
	}

	private move(id: number, arrival: Arrival): boolean {
		const { group, tenant, version, event, payload, priority } = arrival;
		const job = this.queue.jobs.get(id);
		if (!job?.isOpen || job.state === 'dead' || job.rule === 'collect') return false;
		if (job.group !== group || job.tenant !== tenant) return false;
		if (
			!this.movesTime(job, arrival) ||
			(version ?? Infinity) <= (this.recall(group)?.version ?? -1)
		)
			return false;
		Object.assign(job, { payloads: [payload], priority });
		this.remember(event, id, arrival);
		if (version !== undefined) this.remember(group, id, arrival);
		return this.queue.reschedule(job, this.dueOf(arrival));
	}

	private dueOf({ delay, runAt = 0 }: Arrival, from = this.queue.now): number {
		return Math.max(from + delay, runAt);
	}

	private movesTime({ due }: Job, { runAt }: Arrival): boolean {
		return runAt !== undefined && Math.max(runAt, this.queue.now) !== Math.max(due, this.queue.now);
	}

	/** An event ID, or a group with its newest version. */
	private remember(
		name: string | undefined,
		id: number,
		{ runAt = 0, version, tenant }: Arrival,
	): void {
		if (name)
			this.memory.set(name, { id, version, tenant, until: Math.max(this.queue.now, runAt) + KEEP });
	}

	/** An event ID that another tenant has is remembered under a name of its own. */
	private nameOf(event: string, tenant?: string): string {
		const [own, owner = tenant] = [`${event} of ${tenant}`, this.recall(event)?.tenant];
		return tenant && (this.recall(own) || owner !== tenant) ? own : event;
	}

	private recall(name = '') {
		const entry = this.memory.get(name);
		return entry && entry.until > this.queue.now ? entry : undefined;
	}
}
