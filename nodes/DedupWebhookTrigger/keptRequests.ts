import { LRUCache } from 'lru-cache';

import { digestOf } from '../../core/ids';
import type { EnqueueRequest } from '../../core/jobs/newJob';
import { Problem } from '../../core/problem';
import { idOf } from '../../n8n/graph';
import type { Settings } from '../../n8n/settings';
import { WorkflowRows } from '../../n8n/workflowRows';
import type { Context } from '../fields/nodeQueue';
import { addressOf } from './queue';

/** The jobs of one request. This is stored data, which a later release must still read. */
export interface KeptRequest extends Pick<EnqueueRequest, 'jobs' | 'token'> {
	/** From `nextArrival`. */
	arrival: string;
}

interface Total {
	count: number;
	bytes: number;
}

/** For each node, so that an outage cannot fill n8n's database. */
const MOST: Total = { count: 50_000, bytes: 512 * 2 ** 20 };
const PREFIX = 'idempotency';

/** Read anew now and then, since other processes add and remove requests too. */
const totals = new LRUCache<string, Promise<Total>>({ max: 1000, ttl: 30_000 });

let lastArrival = 0;

/** Text that sorts in the order of the calls, also within one millisecond. */
export function nextArrival(): string {
	lastArrival = Math.max(lastArrival + 1, Date.now() * 1000);
	return String(lastArrival);
}

/** The requests that a node has answered and that wait in n8n's own database for the store, oldest first. */
export class KeptRequests {
	private readonly rows: WorkflowRows;
	/** Its ID and its address. Either finds a request, since a node may be drawn again or get a new Path meanwhile. */
	private readonly names: string[];
	private readonly totalKey: string;

	constructor(context: Context, settings: Settings) {
		const workflowId = context.getWorkflow().id ?? '';
		this.rows = new WorkflowRows(workflowId);
		this.names = [idOf(context.getNode()), addressOf(context, settings)].map((each) =>
			digestOf(each),
		);
		this.totalKey = [workflowId, ...this.names].join();
	}

	/** Gives its key. */
	async add({ arrival, token, jobs }: KeptRequest): Promise<string> {
		const text = JSON.stringify({ arrival, token, jobs });
		const bytes = Buffer.byteLength(text);
		const total = await this.total();
		if (total.count >= MOST.count || total.bytes + bytes > MOST.bytes) {
			throw new Problem(
				'too_many_kept',
				`${total.count} requests, of ${Math.round(total.bytes / 2 ** 20)} MiB, already wait in n8n's database for the store, and no more are kept`,
				'Bring the store back, and see that this workflow is published.',
			);
		}
		total.count++;
		total.bytes += bytes;
		const key = [PREFIX, arrival, token, ...this.names, bytes].join(':');
		await this.rows.add(key, text);
		return key;
	}

	async keys(most = MOST.count): Promise<string[]> {
		const patterns = this.names.map((name) => `${PREFIX}:%:${name}:%`);
		const keys = await this.rows.keys(patterns, most);
		if (keys.length === 0) totals.delete(this.totalKey);
		return keys;
	}

	/** Gives nothing for one that has been removed. */
	async read(key: string): Promise<KeptRequest | undefined> {
		const row = await this.rows.read(key);
		if (row && row.text === undefined) {
			throw new Problem(
				'other_encryption_key',
				"The requests that wait in n8n's database were encrypted under another key than this process has",
				'Give every process of n8n the N8N_ENCRYPTION_KEY that it had when they came.',
			);
		}
		return row && (JSON.parse(row.text!) as KeptRequest);
	}

	async remove(key: string): Promise<void> {
		await this.rows.remove(key);
	}

	private async total(): Promise<Total> {
		const known = totals.get(this.totalKey);
		if (known) return await known;
		const total = this.keys().then((keys) => ({
			count: keys.length,
			bytes: keys.reduce((sum, key) => sum + Number(key.split(':').at(-1)), 0),
		}));
		totals.set(this.totalKey, total);
		total.catch(() => totals.delete(this.totalKey));
		return await total;
	}
}
