// How records are shown. All of it is plain text, which the views escape.

import ms from 'ms';

import { destinationAwaitedBy } from '../../admin/jobDetails';
import type { ClaimRecord } from '../../core/claims/store';
import { countOf } from '../../core/countOf';
import { statusOf, timeOf, type FoundJob } from '../../core/jobs/jobFilter';
import type { Job, JobReason } from '../../core/jobs/store';
import { isoTime } from '../../n8n/details';
import type { CatalogEntry } from '../../stores/catalog';
import { linkTo, type PageRequest } from './pageRequest';

const LONGEST_NAME = 120;
const LONGEST_CONTENT = 100_000;

export const REASONS: Record<JobReason, string> = {
	failed: 'An error',
	stopped: 'Stopped',
	timed_out: 'Timed out',
	crashed: 'Its worker died or froze',
	wait_expired: 'Not seen to finish after a Wait',
	not_completed: 'Did not reach Complete',
	unknown_outcome: 'A call may have happened',
	refused: 'A call was refused',
	rejected: 'Failed for good',
	gave_up: 'Retry Later gave up',
	unresolved: 'A Guard left a key interrupted',
	lost: 'Redis lost a part of it',
	workflow_changed: 'The workflow no longer fits its checkpoint',
	checkpoint_failed: 'Its checkpoint could not be written or restored',
	invalid_event: 'Its event could not be read',
	partly_done: 'An earlier attempt did only part of the work',
};

/** A line in a table of records. Every field is set, or a view would take the page's own of that name. */
export interface Row {
	/** What stands for a record that can be selected, or ''. */
	pick: number | string;
	href: string;
	name: string;
	/** Of a job's event, or ''. */
	type: string;
	place: string;
	state: string;
	why: string;
	at: number;
	age: string;
}

/** Marks the token of a completion, which tells later that it was by hand. */
export const BY_HAND = 'by-hand-';

export function causeLabel(cause: string): string {
	return Object.hasOwn(REASONS, cause) ? REASONS[cause as JobReason] : cause;
}

export function jobsCounted(count: number): string {
	return `${countOf(count)} ${count === 1 ? 'job' : 'jobs'}`;
}

export function shorten(text: string, longest = LONGEST_NAME): string {
	return text.length > longest ? `${text.slice(0, longest)}…` : text;
}

export function ageOf({ now }: PageRequest, at?: number): string {
	return at === undefined ? '' : ms(Math.max(now - at, 1000), { long: true });
}

export function contentOf(value: unknown): string {
	return value === undefined ? '' : shorten(JSON.stringify(value, null, 2), LONGEST_CONTENT);
}

export function momentOf(request: PageRequest, at?: number): string | undefined {
	const distance =
		at !== undefined && at > request.now
			? `in ${ms(at - request.now, { long: true })}`
			: `${ageOf(request, at)} ago`;
	return isoTime(at)
		?.replace('T', ' ')
		.replace(/\.\d+Z/, ` UTC, ${distance}`);
}

/** The lines of a record's page, less those without a value. */
export function factsOf(facts: Record<string, string | number | undefined>): object[] {
	return Object.entries(facts).flatMap(([label, value]) =>
		value === undefined ? [] : { label, value },
	);
}

/** `address` is the key's digest, or its text where the store no longer has that. */
export function claimRow(
	request: PageRequest,
	scope: CatalogEntry,
	key: string,
	record: ClaimRecord,
	address: Record<string, string>,
): Row {
	const { state, interruption, claimedAt, finishedAt, token } = record;
	const at = finishedAt ?? claimedAt;
	return {
		pick: '',
		href: linkTo({ scope: scope.id, ...address }),
		name: shorten(key),
		type: '',
		place: scope.label,
		state,
		why:
			state === 'interrupted'
				? REASONS[interruption!.reason]
				: token.startsWith(BY_HAND)
					? 'By hand'
					: '',
		at,
		age: ageOf(request, at),
	};
}

function whyOf(job: Job): string {
	const { timeline, labels, message, reason } = job;
	const destination = destinationAwaitedBy(job);
	if (destination) return `It waits for ${destination}`;
	if (timeline?.ending) return `It is ${timeline.ending}, and its execution is still at work`;
	if (timeline?.successor) return `By job ${timeline.successor}`;
	const failure = shorten(message ?? (reason ? REASONS[reason] : ''));
	return failure || (labels.replayOf ? `A replay of job ${labels.replayOf}` : '');
}

export function jobRow(
	request: PageRequest,
	queue: CatalogEntry,
	job: FoundJob,
	note?: string,
): Row {
	const at = timeOf(job);
	const hit = job.hit && shorten(`${job.hit.path}: ${job.hit.value}`);
	return {
		pick: '',
		href: linkTo({ queue: queue.id, job: job.id }),
		name: shorten(job.labels.key),
		type: shorten(job.labels.eventType ?? ''),
		place: queue.label,
		state: statusOf(job),
		why: [note, job.hit?.value !== job.labels.key && hit, whyOf(job)].filter(Boolean).join('. '),
		at,
		age: ageOf(request, at),
	};
}
