import { decodePayload } from '../../../core/jobs/jobPayload';
import type { Job } from '../../../core/jobs/store';
import { executionUrl } from '../../shared/execution/claimDetails';
import { statusOf } from '../../../core/jobs/jobFilter';
import { contentOf, factsOf, jobRow, momentOf, REASONS, shorten } from '../display';
import {
	entryOf,
	linkTo,
	notFound,
	numberIn,
	PAGE_SIZE,
	type Page,
	type PageRequest,
} from '../pageRequest';

/** A queue's dead jobs, in the order that they died, and some of its suspended ones. */
export async function queuePage(request: PageRequest): Promise<Page> {
	const queue = await entryOf(request, 'queue');
	const after = request.field('at')
		? { at: numberIn(request, 'at'), id: numberIn(request, 'after') }
		: { at: 0, id: 0 };
	const found = await request.store.jobs.listDead(queue.id, {
		after,
		limit: PAGE_SIZE + 1,
		withPayloads: false,
	});
	const last = found.length > PAGE_SIZE && found[PAGE_SIZE - 1];
	const suspended = await request.store.jobs.listSuspended(queue.id, '', PAGE_SIZE);
	return {
		view: 'queue',
		title: queue.label,
		data: {
			rows: found.slice(0, PAGE_SIZE).map((job) => jobRow(request, queue, job)),
			next: last && linkTo({ queue: queue.id, at: last.diedAt!, after: last.id }),
			waits: suspended.length > 0 && {
				rows: suspended
					.flatMap(({ jobs }) => jobs)
					.slice(0, PAGE_SIZE)
					.map((job) => jobRow(request, queue, job)),
				next: false,
			},
		},
	};
}

/** Changes when a job has been tried, has died or has collected a payload. */
export function versionOf({ attempts, diedAt, payloads }: Job): string {
	return [attempts, diedAt, payloads.length].join();
}

export async function jobPage(request: PageRequest): Promise<Page> {
	const queue = await entryOf(request, 'queue');
	const [{ job }] = await request.store.jobs.find(
		queue.id,
		[{ id: numberIn(request, 'job') }],
		true,
	);
	if (!job) throw notFound('job');
	const { json, files } = decodePayload(job);
	const state = statusOf(job);
	return {
		view: 'job',
		title: shorten(job.labels.key),
		data: {
			...{ queue: queue.id, job: job.id, version: versionOf(job), state, [state]: true },
			isUnderWay: state === 'running' || state === 'suspended',
			hasCheckpoint: job.checkpointParts > 0,
			facts: factsOf({
				Job: job.id,
				Queue: queue.label,
				Key: job.labels.key,
				Group: job.labels.group,
				'Event ID': job.labels.eventId,
				Attempts: job.attempts,
				'Last attempt': job.reason && REASONS[job.reason],
				Message: job.message,
				'Resumes at': job.progress?.resumesAt,
				Priority: job.priority || undefined,
				Enqueued: momentOf(request, job.enqueuedAt),
				Due: state === 'delayed' ? momentOf(request, job.dueAt) : undefined,
				Died: momentOf(request, job.diedAt),
				Files:
					[...files].map(([name, { about }]) => about.fileName ?? name).join(', ') || undefined,
			}),
			executions: job.executions.map((holder) => ({
				id: holder.executionId,
				href: executionUrl(request.linker, holder),
			})),
			contentName: 'Payload',
			content: contentOf(json),
		},
	};
}
