// What needs attention in a store besides dead jobs, interrupted claims and held destinations. The overview and
// the alerts both ask here, so that neither is silent about what the other reports.

import ms from 'ms';

import type { Counts } from '../../core/jobs/admin';
import { lossSummary, QueueRepairer } from '../../core/jobs/queueRepairer';
import {
	alarmingRunIn,
	refusalSummary,
	type RequestCounts,
} from '../../core/senders/requestCounts';
import { isCurrent, isQuiet, type WebhookWatch } from '../../core/watches';
import type { Store } from '../../stores';
import type { CatalogEntry } from '../../stores/catalog';
import { settleEndedJobs } from '../session/endedWaits';
import type { SavedExecutions } from '../session/savedExecutions';
import { DAY_MS, lengthOf, type Finding } from './finding';
import { quietProblem } from './quietWebhook';
import { stalledWork } from './stalledWork';

export const BACKLOG_AGE = '1 hour';
/** A queue can have more suspended jobs than one look has time for. */
const LONGEST_SETTLING_MS = 1000;

export interface QueueJudgement {
	counts: Counts;
	requests?: RequestCounts;
	hasTrigger: boolean;
	/** Of its jobs that are not moving, and then the rest. */
	stalled: Finding[];
	others: Finding[];
}

interface Triggers {
	/** The queues that have one. */
	running: Set<string>;
	lastReports: Map<string, number>;
	quiet: WebhookWatch[];
}

export class Judgement {
	private triggers?: Promise<Triggers>;

	constructor(
		private readonly store: Store,
		private readonly executions: SavedExecutions,
		/** On the store's clock. */
		readonly now: number,
		private readonly count = async (queue: string): Promise<Counts> =>
			await store.jobs.count(queue),
	) {}

	async ofStore(): Promise<Finding[]> {
		return (await this.store.connection.ready())
			.filter(({ severe }) => severe)
			.map(({ message }) => ({ status: 'unsafe_store', summary: message, occasion: [message] }));
	}

	async ofQueue(queue: CatalogEntry, backlogAgeMs: number): Promise<QueueJudgement> {
		const { store, now } = this;
		const { running, lastReports, quiet } = await (this.triggers ??= this.readTriggers());
		const hasTrigger = running.has(queue.id) && !(await this.isUnpublished(queue));
		// First, since it puts back what the counts would miss.
		const losses = await this.losses(queue);
		let counts = await this.count(queue.id);
		if (!hasTrigger && counts.suspended > 0) {
			// That is the trigger's work. A deleted workflow has none, and n8n deletes its waiting executions.
			await settleEndedJobs(
				store,
				this.executions,
				queue.id,
				AbortSignal.timeout(LONGEST_SETTLING_MS),
			);
			counts = await this.count(queue.id);
		}
		const facts = hasTrigger
			? counts.waiting + counts.delayed > 0 && (await store.jobs.findStuck(queue.id))
			: {
					withoutTriggerSince: await this.neededTriggerSince(
						queue,
						counts,
						lastReports.get(queue.id),
					),
				};
		const requests = await store.webhooks.countRequests(queue.id);
		const watch = quiet.find((each) => each.queue === queue.id);
		return {
			...{ counts, requests, hasTrigger },
			stalled: stalledWork({ ...facts, label: queue.label, now, backlogAgeMs, counts }),
			others: [
				...losses,
				...refusals(queue, requests, now),
				...(watch ? [this.silence(queue, watch)] : []),
			],
		};
	}

	private async readTriggers(): Promise<Triggers> {
		const { consumers, webhookWatches } = this.store;
		return {
			running: await consumers.queues(),
			lastReports: await consumers.lastReports(),
			quiet: (await webhookWatches.list()).filter(
				(each) => isCurrent(each, this.now) && isQuiet(each),
			),
		};
	}

	/** A trigger's last report counts for some minutes after it has stopped. */
	private async isUnpublished({ id }: CatalogEntry): Promise<boolean> {
		const owner = await this.store.owners.read(id);
		return owner?.hasStopped === true && !owner.shares;
	}

	private async neededTriggerSince(
		{ id }: CatalogEntry,
		{ waitingSince, delayed }: Counts,
		reportedAt = 0,
	): Promise<number> {
		if (waitingSince !== undefined || delayed === 0) return Math.max(waitingSince ?? 0, reportedAt);
		const request = { list: 'delayed', text: '', limit: 1, withPayloads: false } as const;
		const [next] = (await this.store.history.list(id, request)).jobs;
		return Math.max(next?.enqueuedAt ?? this.now, reportedAt);
	}

	private async losses(queue: CatalogEntry): Promise<Finding[]> {
		return (await new QueueRepairer(this.store.jobs, queue.id).check()).map((loss) => ({
			status: 'lost',
			summary: lossSummary(queue.label, loss),
			reason: loss.kind,
			occasion: [loss.kind, loss.at],
			isOld: this.now - loss.at > DAY_MS,
		}));
	}

	private silence(queue: CatalogEntry, { since }: WebhookWatch): Finding {
		const { message, remedy } = quietProblem(queue.label, this.now - since);
		return { status: 'quiet', summary: message, remedy, since, occasion: ['quiet', since] };
	}
}

/** One alert for each day that a run of refusals lasts. */
export function refusals(
	{ label }: CatalogEntry,
	requests: RequestCounts | undefined,
	now: number,
): Finding[] {
	const run = alarmingRunIn(requests);
	if (!run) return [];
	const { reason, count, since, lastAt } = run;
	const summary = `${refusalSummary(label, run)} That was ${lengthOf(now - lastAt)} ago.`;
	const occasion = ['refused', since, Math.floor((lastAt - since) / DAY_MS)];
	return [{ status: 'refused', summary, reason, count, since, occasion }];
}

/** By queue: the shortest Backlog Age of the alert triggers that watch it, or else the default. */
export async function backlogAgesIn(store: Store, now: number): Promise<(queue: string) => number> {
	const watches = (await store.backlogWatches.list()).filter((each) => isCurrent(each, now));
	return (queue) => {
		const ages = watches.flatMap(({ queues, ageMs }) =>
			!queues || queues.includes(queue) ? ageMs : [],
		);
		return ages.length > 0 ? Math.min(...ages) : ms(BACKLOG_AGE);
	};
}
