// An alert about a claim or a job only points to it while it waits, and is worded when it is sent.
// So no copy of a key or an error outlives erasing.

import { claimDetails, executionUrl, type Linker } from '../../admin/claimDetails';
import { findClaim } from '../../admin/findClaims';
import { jobDetails } from '../../admin/jobDetails';
import type { ClaimRecord } from '../../core/claims/store';
import { cursorAt, unfinishedPages } from '../../core/claims/unfinished';
import { countOf } from '../../core/countOf';
import { causeOf, DEAD, jobPages } from '../../core/jobs/jobFilter';
import type { Job } from '../../core/jobs/store';
import { quote } from '../../core/problem';
import { toScope } from '../../core/scope';
import { isoTime, withoutGaps, type Details } from '../../n8n/details';
import { retriedClaims } from '../../runtime/attention/retriedClaims';
import type { Store } from '../../stores';

/** These are a stored format. An earlier release stored all details, which lack the labels and the digest. */
export interface DeadJob extends Details {
	status: 'dead';
	queue: string;
	queueLabel?: string;
	jobId: number;
	diedAt?: string;
	several?: Several;
}

export interface InterruptedClaim extends Details {
	status: 'interrupted';
	scope: string;
	scopeLabel: string;
	digest: string;
	several?: Several;
}

/** Present if an alert stands for all the cases of a cause since that time, and points to the latest. */
export interface Several {
	count: number;
	cause: string;
	since: string;
	/** Set if there were too many to count before the alert was due. */
	isPartial: boolean;
}

function howMany({ count, isPartial }: Several): string {
	return `${isPartial ? 'At least ' : ''}${countOf(count)}`;
}

/** The job that an alert points to, or else another that it stands for. */
async function deadJobOf(
	store: Store,
	queue: string,
	{ jobId, diedAt, several }: DeadJob,
): Promise<Job | undefined> {
	const [{ job }] = await store.jobs.find(queue, [{ id: jobId }], false);
	// A later death has an alert of its own.
	if (job && isoTime(job.diedAt) === diedAt) return job;
	if (!several) return undefined;
	const filter = {
		...DEAD,
		cause: several.cause,
		from: Date.parse(several.since),
		until: Date.parse(diedAt!),
	};
	for await (const { jobs } of jobPages(store.history, queue, filter))
		if (jobs.length > 0) return jobs[0];
	return undefined;
}

async function wordDeadJob(
	context: Linker,
	store: Store,
	alert: DeadJob,
): Promise<Details | undefined> {
	const { queueLabel = alert.queue, several, ...rest } = alert;
	const queue = toScope(alert.queue, 'jobs');
	const job = await deadJobOf(store, queue.id, alert);
	if (!job) return undefined;
	const key = `with the key ${quote(job.labels.key)}`;
	return {
		summary: several
			? `${howMany(several)} jobs of the queue ${quote(queueLabel)} have died of one cause (${several.cause}), among them job ${job.id} ${key}`
			: `Job ${job.id} of the queue ${quote(queueLabel)}, ${key}, is dead (${job.reason})`,
		...rest,
		...jobDetails(job, queue),
		executionUrl: executionUrl(context, job.executions.at(-1)),
		count: several?.count ?? 1,
		cause: causeOf(job),
		since: several?.since ?? alert.diedAt,
	};
}

/** The claim that an alert points to, or else another that it stands for. */
async function claimOf(
	store: Store,
	scope: string,
	{ digest, several }: InterruptedClaim,
): Promise<{ digest: string; record: ClaimRecord } | undefined> {
	const record = await findClaim(store.claims, scope, digest);
	if (record?.interruption) return { digest, record };
	if (!several) return undefined;
	const query = { list: 'turns', after: cursorAt(Date.parse(several.since)) } as const;
	for await (const page of unfinishedPages(store.claims, scope, query)) {
		const alike = page.filter((each) => each.record.interruption!.reason === several.cause);
		const retried = await retriedClaims(
			store,
			alike.map((each) => each.record),
		);
		const found = alike.find((each) => !retried.has(each.record));
		if (found) return { digest: found.digest, record: { ...found.record, key: found.key } };
	}
	return undefined;
}

async function wordClaim(
	context: Linker,
	store: Store,
	alert: InterruptedClaim,
): Promise<Details | undefined> {
	const { scopeLabel, several, dashboardUrl } = alert;
	const scope = toScope(alert.scope, 'claims');
	const { digest, record } = (await claimOf(store, scope.id, alert)) ?? {};
	if (!record) return undefined;
	const [key, { reason, at }] = [record.key ?? '', record.interruption!];
	return {
		summary: several
			? `${howMany(several)} keys in ${quote(scopeLabel)} have been interrupted (${reason}), among them ${quote(key)}`
			: `The key ${quote(key)} in ${quote(scopeLabel)} is interrupted (${reason})`,
		...claimDetails(
			context,
			scope,
			{ text: key, digest: digest! },
			{ ...record, input: undefined },
		),
		status: 'interrupted',
		...{ scopeLabel, dashboardUrl },
		count: several?.count ?? 1,
		cause: reason,
		since: several?.since ?? isoTime(at),
	};
}

/** Adds what is known of the job that an alert about a queue names. */
async function withJob(store: Store, alert: Details): Promise<Details> {
	const queue = toScope(alert.queue as string, 'jobs');
	const [{ job }] = await store.jobs.find(
		queue.id,
		[{ id: (alert.job as { jobId: number }).jobId }],
		false,
	);
	return job ? { ...alert, job: withoutGaps(jobDetails(job, queue)) } : alert;
}

/** Gives alerts as they are sent, less those whose claims or jobs have been resolved or erased. */
export async function worded(context: Linker, store: Store, alerts: Details[]): Promise<Details[]> {
	const all = await Promise.all(
		alerts.map(async (alert) => {
			if (alert.status === 'dead') return await wordDeadJob(context, store, alert as DeadJob);
			if (alert.job) return await withJob(store, alert);
			return 'digest' in alert ? await wordClaim(context, store, alert as InterruptedClaim) : alert;
		}),
	);
	return all.flatMap((alert) => alert ?? []);
}
