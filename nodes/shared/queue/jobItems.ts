import type { IBinaryData, IDataObject, INodeExecutionData } from 'n8n-workflow';

import { decodePayload, type File, type JobPayload } from '../../../core/jobs/jobPayload';
import { statusOf } from '../../../core/jobs/jobFilter';
import type { Job, JobLabels } from '../../../core/jobs/store';
import { digestOf } from '../../../core/ids';
import { providerKey, type Scope } from '../../../core/scope';
import { isoTime, type Details, type NodeRun } from '../execution/nodeRun';

/** The messages for jobs whose executions left no error. */
const LAPSES: Partial<Record<string, string>> = {
	crashed: 'The worker stopped renewing its lease: it died, froze or lost the store',
	lost: 'Redis has lost a part of this job. If its item is empty, delete the job and send the event again',
	wait_expired:
		'The execution did not finish after its Wait: its worker died, or the Longest Wait ran out',
};

/** An input item with its files' content, since n8n deletes those with the execution. */
export async function payloadOf({ items, context }: NodeRun, index: number): Promise<JobPayload> {
	const files = new Map<string, File>();
	for (const [name, { fileName, fileExtension, mimeType, directory }] of Object.entries(
		items[index].binary ?? {},
	)) {
		const content = await context.helpers.getBinaryDataBuffer(index, name);
		files.set(name, { content, about: { fileName, fileExtension, mimeType, directory } });
	}
	return { json: items[index].json, files };
}

/** A job's item as it was enqueued. */
export async function itemOf({ context }: NodeRun, job: Job): Promise<INodeExecutionData> {
	const { json, files } = decodePayload(job);
	const binary: Array<[string, IBinaryData]> = [];
	for (const [name, { content, about }] of files) {
		const { fileName, mimeType } = about;
		binary.push([
			name,
			{ ...(await context.helpers.prepareBinaryData(content, fileName, mimeType)), ...about },
		]);
	}
	return {
		json: json as IDataObject,
		...(binary.length > 0 && { binary: Object.fromEntries(binary) }),
	};
}

export function messageOf({
	message,
	reason,
}: Pick<Job, 'message' | 'reason'>): string | undefined {
	return message ?? LAPSES[reason ?? ''];
}

/** A job's event ID, group and tenant as the user gave them. */
export function labelDetails({
	key,
	group,
	eventId,
	tenant,
	version,
	replayOf,
}: JobLabels): object {
	return { key, eventId, group, tenant, version, replayOf };
}

export function jobDetails(job: Job, queue: Scope): Details {
	return {
		status: statusOf(job),
		jobId: job.id,
		queue: queue.name,
		...labelDetails(job.labels),
		attempt: job.attempts,
		interrupted: ['crashed', 'stopped', 'timed_out'].includes(job.reason ?? ''),
		reason: job.reason,
		message: messageOf(job),
		priority: job.priority,
		enqueuedAt: isoTime(job.enqueuedAt),
		dueAt: isoTime(job.dueAt),
		diedAt: isoTime(job.diedAt),
		resumesAt: job.progress?.resumesAt,
		providerKey: providerKey(queue, digestOf(String(job.id), String(job.enqueuedAt))),
		executionIds: job.executions.map(({ executionId }) => executionId),
	};
}
