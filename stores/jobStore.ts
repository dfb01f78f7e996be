import { digestOf } from '../core/ids';
import type { Counts, JobQuery, Match, QueueAdmin, RepairedPage, Stuck } from '../core/jobs/admin';
import { PartlyEnqueued } from '../core/jobs/partlyEnqueued';
import type { CheckpointReply, CheckpointWrite, Progress } from '../core/jobs/progress';
import type { EnqueueRequest, EnqueueResult } from '../core/jobs/newJob';
import type {
	ExtendRequest,
	Job,
	JobStore,
	Limits,
	SurveyResult,
	JobLease,
	Settlement,
	SuspendedLease,
	Taken,
	TakeRequest,
	Waiting,
} from '../core/jobs/store';
import { StoreFault } from '../core/problem';
import { chunks } from './chunks';
import { encodeEvent, encodeNewJob, encodeSettlement, encodeTenant } from './encodeJobs';
import type { Operations, QueueOperations, Transport } from './operations';
import type { Outbox } from './outbox';
import { findAll, sendToQueue } from './queueCalls';
import { decodeJob, encodeHolder, listOf } from './wire';

/** Enough for a trigger to fill its slots; counting further would cost Postgres time. */
const MOST_SURVEYED = 10_000;
const MOST_EXAMINED = 500;

/** The job operations of either store. Both take the same requests and give the same replies. */
export class RemoteJobStore implements JobStore, QueueAdmin {
	constructor(
		private readonly transport: Transport,
		private readonly renewals = transport,
		private readonly outbox?: Outbox,
	) {}

	async enqueue(queue: string, request: EnqueueRequest): Promise<EnqueueResult[]> {
		const { jobs, token } = request;
		if (!jobs.some(({ sameAs }) => sameAs)) return await this.enqueueAll(queue, request);
		const placed: EnqueueResult[] = [];
		for (const [index, job] of jobs.entries()) {
			const own = { ...request, jobs: [job], token: `${token}:${index}` };
			placed.push(await this.enqueueUnlessSame(queue, own));
		}
		return placed;
	}

	private async enqueueUnlessSame(queue: string, request: EnqueueRequest): Promise<EnqueueResult> {
		const [{ event, sameAs }] = request.jobs;
		// Forget Event leaves this behind, which tells a forgotten ID from one that has never come.
		const moreEvents = event && sameAs ? [digestOf('has come', event), ...sameAs] : undefined;
		const [placed] = await this.enqueueAll(queue, { ...request, moreEvents });
		if (placed.known?.[0] !== 1) return placed;
		return (await this.enqueueAll(queue, { ...request, token: `${request.token}:forgotten` }))[0];
	}

	private async enqueueAll(
		queue: string,
		{ token, jobs, allOrNone, moreEvents, ...rest }: EnqueueRequest,
	): Promise<EnqueueResult[]> {
		const entries = jobs.map(encodeNewJob);
		const requests = allOrNone
			? chunks(entries)
			: chunks(entries, ({ payload, labels }) => payload.length + labels.length);
		const placed: EnqueueResult[] = [];
		for (const chunk of requests) {
			const { base, others } = await this.send('enqueue', queue, {
				...rest,
				jobs: chunk,
				moreEvents: moreEvents?.map((event) => encodeEvent(event, jobs[0].labels.tenant)),
				receipt: `${token}:${placed.length}:${chunk.length}`,
			}).catch((error: unknown) => {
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

	async survey(queue: string, limits: Limits, wakeUps: string[]): Promise<SurveyResult> {
		const most = Math.min(limits.concurrency * limits.batchSize, MOST_SURVEYED);
		const reply = await this.send('survey', queue, { ...limits, most, wakeUps });
		return { ...reply, answered: listOf(reply.answered) };
	}

	async take(queue: string, request: TakeRequest): Promise<Taken> {
		const holder = encodeHolder(request.holder);
		const { startedAt, jobs } = await this.send('take', queue, { ...request, holder });
		return { startedAt, jobs: listOf(jobs).map(decodeJob) };
	}

	async renew(queue: string, lease: JobLease, leaseMs: number): Promise<boolean> {
		return await this.renewals.run('renew_lease', queue, { ...lease, leaseMs });
	}

	async extend(queue: string, request: ExtendRequest): Promise<Set<number>> {
		return new Set(listOf(await this.send('extend', queue, request)));
	}

	async settle(queue: string, lease: JobLease, settlements: Settlement[]): Promise<Set<number>> {
		const request = { ...lease, settlements: settlements.map(encodeSettlement) };
		return new Set(listOf(await this.send('settle', queue, request)));
	}

	async checkpoint(
		queue: string,
		lease: JobLease,
		write: CheckpointWrite,
	): Promise<CheckpointReply> {
		const progress = JSON.stringify(write.progress);
		return await this.send('checkpoint', queue, { ...lease, ...write, progress });
	}

	async readCheckpoint(queue: string, id: number): Promise<string[]> {
		return listOf(await this.send('read_checkpoint', queue, { id }));
	}

	async listSuspended(queue: string, after: string, limit: number): Promise<SuspendedLease[]> {
		const reply = await this.send('list_suspended', queue, { after, limit });
		return listOf(reply).map((lease) => ({ ...lease, jobs: listOf(lease.jobs).map(decodeJob) }));
	}

	async listWaiting(queue: string, most: number): Promise<Waiting[]> {
		const reply = await this.send('list_waiting', queue, { most });
		return listOf(reply).map((each) => ({ ...each, ids: listOf(each.ids) }));
	}

	async find(queue: string, asked: JobQuery[], withPayloads: boolean): Promise<Match[]> {
		return await findAll(this.transport, queue, asked, { withPayloads, withHistory: false });
	}

	async cancel(queue: string, ids: number[]): Promise<Set<number>> {
		return await this.sendIds('cancel', queue, ids);
	}

	async redrive(queue: string, ids: number[], startOver = false): Promise<Set<number>> {
		return await this.sendIds('redrive', queue, ids, { startOver });
	}

	async replaceProgress(queue: string, job: Job, progress: Progress): Promise<boolean> {
		return await this.send('replace_progress', queue, {
			id: job.id,
			before: JSON.stringify(job.progress),
			progress: JSON.stringify(progress),
		});
	}

	async discard(queue: string, ids: number[], onlyDead: boolean): Promise<Set<number>> {
		return await this.sendIds('discard', queue, ids, { onlyDead });
	}

	async erase(queue: string, ids: number[]): Promise<Set<number>> {
		return await this.sendIds('erase', queue, ids);
	}

	async promote(queue: string, ids: number[]): Promise<Set<number>> {
		return await this.sendIds('promote', queue, ids);
	}

	async forgetEvents(queue: string, all: string[], tenant?: string): Promise<Set<string>> {
		const forgotten: string[] = [];
		for (const events of chunks(all.map((event) => encodeEvent(event, tenant))))
			forgotten.push(...listOf(await this.send('forget_events', queue, { events })));
		return new Set(forgotten);
	}

	async dropStale(queue: string, ageMs: number): Promise<void> {
		await this.send('drop_stale', queue, { ageMs });
	}

	async count(queue: string): Promise<Counts> {
		// The outbox first, so that a row which moves in between is not missed.
		const rows = await this.outbox?.count(queue);
		const { heldTenants, ...counts } = await this.send('count', queue, {});
		const held = listOf(heldTenants)
			.map((each) => ({ ...each, name: JSON.parse(each.name) as string }))
			.sort((a, b) => a.name.localeCompare(b.name));
		const since = Math.min(rows?.since ?? Infinity, counts.inboxSince ?? Infinity);
		return {
			...counts,
			running: counts.running - counts.suspended,
			...(held.length > 0 && { heldTenants: held }),
			...(rows?.since !== undefined && { inOutbox: rows.count }),
			...(since < Infinity && {
				waiting: counts.waiting + (rows?.count ?? 0) + (counts.inInbox ?? 0),
				waitingSince: Math.min(counts.waitingSince ?? Infinity, since),
			}),
		};
	}

	async findStuck(queue: string): Promise<Stuck> {
		const { blockedSince, groups, failing } = await this.send('find_stuck', queue, {
			most: MOST_EXAMINED,
		});
		return {
			blockedSince,
			groups: groups && { ...groups, job: decodeJob(groups.job) },
			failing: failing && { ...failing, job: decodeJob(failing.job) },
		};
	}

	async setPaused(queue: string, paused: boolean, tenant?: string): Promise<void> {
		await this.send('pause', queue, { paused, tenant: encodeTenant(tenant) });
	}

	async repair(queue: string, cursor: string, mayAdvance: boolean): Promise<RepairedPage> {
		const { losses, ...page } = await this.send('repair', queue, { cursor, mayAdvance });
		return { ...page, losses: listOf(losses) };
	}

	private async sendIds(
		name: 'redrive' | 'cancel' | 'discard' | 'erase' | 'promote',
		queue: string,
		all: number[],
		rest: { onlyDead?: boolean; startOver?: boolean } = {},
	): Promise<Set<number>> {
		const affected = new Set<number>();
		for (const ids of chunks([...new Set(all)]))
			for (const id of listOf(await this.send(name, queue, { ...rest, ids }))) affected.add(id);
		return affected;
	}

	private async send<Name extends keyof QueueOperations>(
		name: Name,
		queue: string,
		rest: QueueOperations[Name]['request'],
	): Promise<Operations[Name]['reply']> {
		return await sendToQueue(this.transport, name, queue, rest);
	}
}
