import { foldName } from '../../core/ids';
import type { EnqueueResult, NewJob } from '../../core/jobs/store';
import { Problem, quote } from '../../core/problem';
import type { Store } from '../../stores';

export const DUPLICATES: Array<EnqueueResult['outcome']> = ['seen', 'pending', 'stale'];

export function duplicate({ labels }: NewJob, { outcome, jobId }: EnqueueResult): Problem {
	const { key, eventId = key, group = key, version = '' } = labels;
	return new Problem(
		'duplicate',
		outcome === 'seen'
			? `The event ${quote(eventId)} has been enqueued before, as job ${jobId}`
			: outcome === 'stale'
				? `The group ${quote(group)} has a newer version than ${quote(version)}, in job ${jobId}`
				: `The group ${quote(key)} already has a pending job, ${jobId}`,
		'The other items of the batch were enqueued. To skip duplicates instead, change "On Duplicate".',
	);
}

/** The new jobs whose event IDs are known from another tenant's jobs. Skipping those would lose them. */
export async function seenForOtherTenants(
	{ history }: Store,
	queue: string,
	jobs: NewJob[],
	placed: EnqueueResult[],
): Promise<Map<NewJob, Problem>> {
	const seen = placed.flatMap(({ outcome, jobId }, position) =>
		outcome === 'seen' && jobs[position].labels.tenant ? { job: jobs[position], id: jobId } : [],
	);
	const matches = await history.find(
		queue,
		seen.map(({ id }) => ({ id })),
		false,
	);
	const problems = new Map<NewJob, Problem>();
	for (const [position, { job, id }] of seen.entries()) {
		const { key, eventId = key, tenant = '' } = job.labels;
		const owner = matches[position].job?.labels.tenant ?? tenant;
		if (foldName(owner) === foldName(tenant)) continue;
		const problem = new Problem(
			'event_of_other_tenant',
			`The event ID ${quote(eventId)} of the tenant ${quote(tenant)} is that of job ${id}, which belongs to ${quote(owner)}, so it was not enqueued`,
			'Event IDs count for the whole queue. Put the tenant into "Event ID" too, as in {{ $json.client }}:{{ $json.id }}.',
		);
		problems.set(job, problem);
	}
	return problems;
}
