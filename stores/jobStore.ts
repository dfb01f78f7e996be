import { randomToken } from '../core/ids';
import { PartlyEnqueued } from '../core/jobs/partlyEnqueued';
import type {
	Counts,
	DeadQuery,
	EnqueueRequest,
	ExtendRequest,
	Job,
	JobLabels,
	JobQuery,
	JobReason,
	JobStore,
	LaneRule,
	Limits,
	Match,
	Outlook,
	Placed,
	QueueAdmin,
	RunTicket,
	Settlement,
	SuspendedRun,
	Taken,
	TakeRequest,
} from '../core/jobs/store';
import { MAX_JOB_BYTES } from '../core/limits';
import { StoreFault } from '../core/problem';
import { chunks } from './chunks';
import type { Connection } from './connection';
import { decodeHolder, encodeHolder, listOf } from './wire';

/** A job as both stores send it. What Redis leaves out, Postgres sends as null. */
interface WireJob extends Pick<
	Job,
	'id' | 'state' | 'priority' | 'attempts' | 'payloads' | 'enqueuedAt' | 'dueAt'
> {
	place: number;
	suspended?: boolean | null;
	rule: LaneRule;
	labels: string;
	executions: unknown;
	diedAt?: number | null;
	reason?: JobReason | null;
	message?: string | null;
}

/** Enough for a trigger to fill its slots; counting further would cost Postgres time. */
const MOST_SURVEYED = 10_000;
const FINDS_IN_A_STEP = 500;

function decodeJob(wire: WireJob): Job {
	const { id, priority, attempts, enqueuedAt, dueAt } = wire;
	const state = wire.suspended ? 'suspended' : wire.state;
	return {
		...{ id, state, priority, attempts, enqueuedAt, dueAt },
		payloads: listOf(wire.payloads),
		labels: JSON.parse(wire.labels) as JobLabels,
		collects: wire.rule === 'collect',
		executions: listOf<string>(wire.executions).map(decodeHolder),
		diedAt: wire.diedAt ?? undefined,
		reason: wire.reason ?? undefined,
		message: wire.message ? (JSON.parse(wire.message) as string) : undefined,
	};
}

/** The job steps of either store. Both take the same requests and give the same replies. */
export class RemoteJobStore implements JobStore, QueueAdmin {
	constructor(private readonly connection: Pick<Connection, 'run'>) {}

	async enqueue(queue: string, { token, newcomers, ...rest }: EnqueueRequest): Promise<Placed[]> {
		const entries = newcomers.map((each) => ({ ...each, labels: JSON.stringify(each.labels) }));
		const placed: Placed[] = [];
		for (const chunk of chunks(entries, ({ payload, labels }) => payload.length + labels.length)) {
			const { base, others } = await this.send<{ base: number; others: Record<number, Placed> }>(
				'enqueue',
				queue,
				{ ...rest, newcomers: chunk, receipt: `${token}:${placed.length}:${chunk.length}` },
			).catch((error: unknown) => {
				throw error instanceof StoreFault && placed.length > 0
					? new PartlyEnqueued(error, placed)
					: error;
			});
			for (let position = 1; position <= chunk.length; position++) {
				placed.push(others[position] ?? { outcome: 'added', jobId: base + position });
			}
		}
		return placed;
	}

	async survey(queue: string, limits: Limits, wakeUps: string[]): Promise<Outlook> {
		const most = Math.min(limits.concurrency * limits.batchSize, MOST_SURVEYED);
		const reply = await this.send<Outlook>('survey', queue, { ...limits, most, wakeUps });
		return {
			...reply,
			answered: listOf(reply.answered),
			changesInMs: reply.changesInMs ?? undefined,
		};
	}

	async take(queue: string, request: TakeRequest): Promise<Taken> {
		const { startedAt, jobs } = await this.send<Taken>('take', queue, {
			...request,
			holder: encodeHolder(request.holder),
		});
		const inOrder = listOf<WireJob>(jobs).sort(
			(a, b) => b.priority - a.priority || a.place - b.place,
		);
		return { startedAt, jobs: inOrder.map(decodeJob) };
	}

	async renew(queue: string, ticket: RunTicket, leaseMs: number): Promise<void> {
		await this.send('renew_run', queue, { ...ticket, leaseMs });
	}

	async extend(queue: string, request: ExtendRequest): Promise<Set<number>> {
		return new Set(listOf(await this.send('extend', queue, request)));
	}

	async settle(queue: string, ticket: RunTicket, settlements: Settlement[]): Promise<Set<number>> {
		const encoded = settlements.map((each) =>
			'message' in each ? { ...each, message: JSON.stringify(each.message.slice(0, 2000)) } : each,
		);
		return new Set(listOf(await this.send('settle', queue, { ...ticket, settlements: encoded })));
	}

	async listSuspended(queue: string, after: string, limit: number): Promise<SuspendedRun[]> {
		const reply = await this.send('list_suspended', queue, { after, limit });
		return listOf<SuspendedRun>(reply).map(({ run, token, instance, jobs }) => ({
			...{ run, token, instance: instance ?? undefined },
			jobs: listOf<WireJob>(jobs).map(decodeJob),
		}));
	}

	async find(queue: string, asked: JobQuery[], withPayloads: boolean): Promise<Match[]> {
		const matches: Match[] = [];
		while (matches.length < asked.length) {
			const queries = asked.slice(matches.length, matches.length + FINDS_IN_A_STEP);
			const reply = await this.send('find', queue, { queries, withPayloads });
			for (const { id, job } of listOf<{ id?: number | null; job?: WireJob | null }>(reply)) {
				matches.push({ id: id ?? undefined, job: job ? decodeJob(job) : undefined });
			}
		}
		return matches;
	}

	async listDead(queue: string, query: DeadQuery): Promise<Job[]> {
		return listOf<WireJob>(await this.send('list_dead', queue, query)).map(decodeJob);
	}

	async listDeadInLane(queue: string, lane: string, limit: number): Promise<Job[]> {
		const reply = await this.send('list_dead_in_lane', queue, { lane, limit });
		return listOf<WireJob>(reply).map(decodeJob);
	}

	async cancel(queue: string, ids: number[]): Promise<Set<number>> {
		return await this.sendIds('cancel', queue, ids);
	}

	async redrive(queue: string, ids: number[]): Promise<Set<number>> {
		return await this.sendIds('redrive', queue, ids);
	}

	async discard(queue: string, ids: number[], onlyDead: boolean): Promise<Set<number>> {
		return await this.sendIds('discard', queue, ids, { onlyDead });
	}

	async dropStale(queue: string, ageMs: number): Promise<void> {
		await this.send('drop_stale', queue, { ageMs });
	}

	async count(queue: string): Promise<Counts> {
		const counts = await this.send<Counts>('count', queue);
		return { ...counts, running: counts.running - counts.suspended };
	}

	async setPaused(queue: string, paused: boolean): Promise<void> {
		await this.send('pause', queue, { paused });
	}

	private async sendIds(
		step: string,
		queue: string,
		all: number[],
		request = {},
	): Promise<Set<number>> {
		const affected = new Set<number>();
		for (const ids of chunks(all)) {
			const reply = await this.send(step, queue, { ...request, ids });
			for (const id of listOf<number>(reply)) affected.add(id);
		}
		return affected;
	}

	private async send<Reply>(step: string, queue: string, request: object = {}): Promise<Reply> {
		// The receipt lets a step know itself when it is sent again. Lua has no randomness to trust.
		const common = { receipt: randomToken(), jitter: Math.random(), maxJobBytes: MAX_JOB_BYTES };
		return (await this.connection.run(step, queue, { ...common, ...request })) as Reply;
	}
}
