import {
	BOUNDS_MS,
	COUNTERS,
	type Counter,
	type Counters,
	type Histogram,
	type HistoryLimits,
	type JobHistory,
	type JobPage,
	type ListRequest,
} from '../core/jobs/history';
import type { JobQuery, Match } from '../core/jobs/admin';
import type { Transport } from './operations';
import { findAll, sendToQueue } from './queueCalls';
import { decodeJob, listOf } from './wire';

export class HistoryStore implements JobHistory {
	constructor(private readonly transport: Transport) {}

	async keep(queue: string, limits?: HistoryLimits): Promise<boolean> {
		return await sendToQueue(this.transport, 'keep_history', queue, { limits });
	}

	async find(queue: string, queries: JobQuery[], withPayloads: boolean): Promise<Match[]> {
		return await findAll(this.transport, queue, queries, { withPayloads, withHistory: true });
	}

	async list(queue: string, request: ListRequest): Promise<JobPage> {
		const { jobs, ...rest } = await sendToQueue(this.transport, 'list_jobs', queue, request);
		// In Postgres, a job can leave between being listed and being read.
		return { jobs: listOf(jobs).flatMap((job) => (job ? decodeJob(job) : [])), ...rest };
	}

	async counters(queue: string, since?: number): Promise<Counters> {
		const { totals, buckets, kept, limits } = await sendToQueue(
			this.transport,
			'read_counters',
			queue,
			{ since },
		);
		const histogram = (name: string): Histogram => ({
			counts: [...BOUNDS_MS, 'more'].map((bound) => totals[`${name} ${bound}`] ?? 0),
			sumMs: totals[`${name} sum`] ?? 0,
		});
		return {
			totals: Object.fromEntries(
				COUNTERS.map((name) => [name, totals[name] ?? 0]),
			) as Counters['totals'],
			wait: histogram('wait'),
			run: histogram('run'),
			buckets: Object.entries(buckets).map(([field, count]) => {
				const [at, name] = field.split(' ');
				return { at: Number(at), name: name as Counter, count };
			}),
			kept,
			limits,
		};
	}
}
