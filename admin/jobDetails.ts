import { openCallsOf } from '../core/calls/review';
import { statusOf } from '../core/jobs/jobFilter';
import { eventDigestOf, jobKeyOf } from '../core/jobs/jobKey';
import type { JobLabels } from '../core/jobs/newJob';
import type { Job } from '../core/jobs/store';
import type { Scope } from '../core/scope';
import { isoTime, withoutGaps, type Details } from '../n8n/details';

/** The messages for jobs whose executions left no error. */
const LAPSES: Partial<Record<string, string>> = {
	crashed: 'The worker gave no more sign of life: it died, froze or lost the store',
	lost: 'Redis has lost a part of this job. If its item is empty, delete the job and send the event again',
	wait_expired:
		'The execution did not finish after its Wait: its worker died, or the Longest Wait ran out',
};

export function messageOf({
	message,
	reason,
}: Pick<Job, 'message' | 'reason'>): string | undefined {
	return message ?? LAPSES[reason ?? ''];
}

/** The destination that a job waits for. Its `dueAt` is then only the latest that it is tried. */
export function destinationAwaitedBy({ state, progress, timeline }: Job): string | undefined {
	// An attempt that crashed may have left the progress as it was.
	const isPutBack = state === 'delayed' && timeline?.attempts.at(-1)?.outcome === 'postponed';
	return isPutBack ? progress?.waitsFor : undefined;
}

/** A job's event ID, group and tenant as the user gave them. */
export function labelDetails({
	key,
	group,
	eventId,
	eventType,
	tenant,
	version,
	replayOf,
}: JobLabels): object {
	return { key, eventId, eventType, group, tenant, version, replayOf };
}

export function jobDetails(job: Job, queue: Scope): Details {
	const inDoubt = openCallsOf(job);
	const waitsFor = destinationAwaitedBy(job);
	return {
		status: statusOf(job),
		jobId: job.id,
		queue: queue.name,
		...labelDetails(job.labels),
		attempt: job.attempts,
		postponements: job.postponements,
		postponedSince: isoTime(job.postponedSince),
		interrupted: ['crashed', 'stopped', 'timed_out', 'unknown_outcome'].includes(job.reason ?? ''),
		reason: job.reason,
		message: messageOf(job),
		priority: job.priority,
		enqueuedAt: isoTime(job.enqueuedAt),
		waitsFor,
		[waitsFor ? 'waitEndsBy' : 'dueAt']: isoTime(job.dueAt),
		diedAt: isoTime(job.diedAt),
		resumesAt: job.progress?.resumesAt,
		callsInDoubt:
			inDoubt.length > 0
				? inDoubt.map(({ id, node, workflow, item, seen }) =>
						withoutGaps({ callId: id, node, workflow, item, seen }),
					)
				: undefined,
		providerKey: jobKeyOf(queue, { ...job, eventDigest: eventDigestOf(job) }),
		executionIds: job.executions.map(({ executionId }) => executionId),
	};
}
