import ms from 'ms';

import { executionUrl } from '../../../admin/claimDetails';
import { destinationAwaitedBy, messageOf } from '../../../admin/jobDetails';
import { canActOn } from '../../../admin/jobActions';
import { latestReplays } from '../../../admin/replays';
import { historyNote } from '../../../admin/searchCoverage';
import { nameOfCall, openCallsOf } from '../../../core/calls/review';
import { statusOf } from '../../../core/jobs/jobFilter';
import { decodePayload } from '../../../core/jobs/jobPayload';
import type { Attempt, Job } from '../../../core/jobs/store';
import { decode } from '../../../core/payloads';
import { Problem } from '../../../core/problem';
import { versionOf } from '../actions/chosenJobs';
import { JOB_BUTTONS } from '../actions/jobButtons';
import { contentOf, factsOf, momentOf, REASONS, shorten } from '../display';
import {
	entryOf,
	hiddenFields,
	linkTo,
	notFound,
	numberIn,
	type Page,
	type PageRequest,
} from '../pageRequest';
import { callsOf } from './calls';

const LONGEST_RESULT = 2000;

/** Every field is set, or a view would take the page's own of that name. */
const NOTHING = { when: '', state: '', text: '', href: '', linkText: '', opensTab: false };

function attemptEntry(request: PageRequest, attempt: Attempt): object {
	const { startedAt, endedAt, holder, outcome, reason } = attempt;
	const took =
		startedAt !== undefined &&
		endedAt !== undefined &&
		`It took ${ms(Math.max(endedAt - startedAt, 0), { long: true })}.`;
	return {
		when: momentOf(request, startedAt ?? endedAt),
		state: outcome,
		text: ['An attempt.', took, messageOf(attempt) ?? (reason && REASONS[reason])]
			.filter(Boolean)
			.join(' '),
		...{
			href: executionUrl(request.linker, holder) ?? '',
			linkText: `Execution ${holder.executionId}`,
			opensTab: true,
		},
	};
}

function timelineOf(request: PageRequest, queue: string, job: Job, replay?: Job): object[] {
	const { attempts, finishedAt, successor, ending } = job.timeline!;
	const toJob = (id?: number): object | undefined =>
		id === undefined ? undefined : { href: linkTo({ queue, job: id }), linkText: `Job ${id}` };
	const { replayOf } = job.labels;
	const state = statusOf(job);
	const lastAt = finishedAt ?? job.diedAt ?? (state === 'delayed' ? job.dueAt : undefined);
	const due = destinationAwaitedBy(job) ? 'It waits until then at the longest.' : 'Due then.';
	const entries = [
		{
			when: momentOf(request, job.enqueuedAt),
			text: replayOf ? 'Enqueued as a replay of' : 'Enqueued.',
			...toJob(replayOf),
		},
		// A release without history kept only the executions.
		...job.executions
			.slice(0, Math.max(job.executions.length - attempts.length, 0))
			.map((holder) => ({
				...attemptEntry(request, { holder, outcome: 'failed' }),
				when: '',
				state: '',
			})),
		...attempts.map((attempt) => attemptEntry(request, attempt)),
		ending && { state: ending, text: 'It leaves the queue when its execution ends.' },
		lastAt !== undefined &&
			!(state === 'done' && attempts.at(-1)?.outcome === 'done') && {
				when: momentOf(request, lastAt),
				state,
				text: state === 'delayed' ? due : successor ? 'By' : '',
				...toJob(successor),
			},
		replay && {
			when: momentOf(request, replay.enqueuedAt),
			text: `Last replayed as a job that is ${statusOf(replay)} now:`,
			...toJob(replay.id),
		},
	];
	return entries.flatMap((entry) => (entry ? { ...NOTHING, ...entry } : []));
}

function buttonsFor(job: Job): object[] {
	const isOffered: Partial<Record<string, boolean>> = {
		// Each call in doubt has its own pair.
		happened: false,
		notHappened: false,
		startOver: job.checkpointParts > 0,
		runNow: job.state === 'delayed',
		cancel: job.state !== 'dead',
	};
	return Object.entries(JOB_BUTTONS)
		.filter(([name, { action }]) => (isOffered[name] ?? true) && canActOn(action, job))
		.map(([name, { label, meaning, isHarmless = false }]) => ({
			name,
			label,
			meaning,
			isHarmless,
		}));
}

function reviewOf(queue: string, job: Job): object | false {
	const calls = openCallsOf(job);
	const linksFor = (call?: string): object => {
		const query = { queue, job: job.id, version: versionOf(job), call };
		return {
			yes: linkTo({ ...query, ask: 'happened' }),
			no: linkTo({ ...query, ask: 'notHappened' }),
		};
	};
	if (calls.length === 0) return false;
	const { count, calls: listed } = job.progress!.review!;
	const open = calls.length + count - listed.length;
	return {
		calls: calls.map((call) => ({ name: nameOfCall(call), seen: call.seen, ...linksFor(call.id) })),
		all: open > 1 && { count: open, ...linksFor() },
	};
}

export async function jobPage(request: PageRequest): Promise<Page> {
	const { store } = request;
	const queue = await entryOf(request, 'queue');
	const [{ id, job }] = await store.history.find(
		queue.id,
		[{ id: numberIn(request, 'job') }],
		true,
	);
	if (id === undefined) throw notFound('job');
	if (!job)
		throw new Problem(
			'not_found',
			`Job ${id} is no longer kept`,
			historyNote(await store.history.counters(queue.id)),
		);
	const { labels, timeline } = job;
	const { json, files } = decodePayload(job);
	const replay = (await latestReplays(store.history, queue.id, [job])).get(job.id);
	return {
		view: 'job',
		title: shorten(labels.key),
		data: {
			state: statusOf(job),
			parent: { label: queue.label, href: linkTo({ queue: queue.id }) },
			review: reviewOf(queue.id, job),
			facts: factsOf({
				Job: job.id,
				Key: labels.key,
				Type: labels.eventType,
				Group: labels.group,
				Tenant: labels.tenant,
				'Event ID': labels.eventId,
				Version: labels.version,
				'Merged events':
					timeline!.merged.map(({ eventId, key }) => eventId ?? key).join(', ') || undefined,
				'Duplicates skipped': timeline!.duplicates,
				'Waits for': destinationAwaitedBy(job),
				Attempts: job.attempts,
				'Put back by Retry Later': job.postponements,
				'Last attempt': job.reason && REASONS[job.reason],
				Message: job.message,
				'Resumes at': job.progress?.resumesAt,
				Priority: job.priority || undefined,
				Files:
					[...files].map(([name, { about }]) => about.fileName ?? name).join(', ') || undefined,
				Result:
					timeline!.result && shorten(JSON.stringify(decode(timeline!.result)), LONGEST_RESULT),
				Payload: timeline!.lacksPayload ? 'Not kept' : undefined,
			}),
			timeline: timelineOf(request, queue.id, job, replay),
			calls: await callsOf(request, queue.id, job),
			hidden: hiddenFields({ queue: queue.id, job: job.id, version: versionOf(job) }),
			buttons: buttonsFor(job),
			contentName: 'Payload',
			content: timeline!.lacksPayload ? '' : contentOf(json),
		},
	};
}
