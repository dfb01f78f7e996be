// Decides whether the jobs of a queue that are not dead are moving.

import { countOf } from '../../core/countOf';
import type { Counts, Stuck } from '../../core/jobs/admin';
import { failingSince, LONG_FAILING_MS } from '../../core/jobs/attention';
import { causeOf } from '../../core/jobs/jobFilter';
import type { Job } from '../../core/jobs/store';
import { quote } from '../../core/problem';
import { DAY_MS, lengthOf, type Finding } from './finding';

/** Long enough to publish a queue's trigger after the workflow that fills it. */
const LONGEST_WITHOUT_TRIGGER_MS = 300_000;
/** Jobs of a queue that is well can wait this long for a worker, or for a short Wait in their group. */
const USUAL_WAIT_MS = 60_000;

export interface QueueFacts extends Stuck {
	label: string;
	now: number;
	backlogAgeMs: number;
	counts: Counts;
	/** Absent if the queue has a trigger. */
	withoutTriggerSince?: number;
}

/** Each raises one alert a day. */
export function stalledWork(facts: QueueFacts): Finding[] {
	const found =
		facts.withoutTriggerSince === undefined
			? [backlog(facts), stuckGroups(facts), failingJobs(facts)]
			: [noTrigger(facts, facts.withoutTriggerSince)];
	const day = Math.floor(facts.now / DAY_MS);
	return found.flatMap((each) => (each ? { ...each, occasion: [...each.occasion, day] } : []));
}

function noTrigger(
	{ label, now, backlogAgeMs, counts }: QueueFacts,
	lostAt: number,
): Finding | undefined {
	const states = (['waiting', 'delayed', 'suspended'] as const).filter(
		(state) => counts[state] > 0,
	);
	if (states.length === 0) return undefined;
	const jobs = new Intl.ListFormat('en-GB').format(
		states.map((state) => `${countOf(counts[state])} ${state}`),
	);
	const { waitingSince } = counts;
	const age = waitingSince === undefined ? '' : `, the oldest for ${lengthOf(now - waitingSince)}`;
	return {
		status: 'no_trigger',
		summary: `The queue ${quote(label)} has ${jobs} job(s)${age}, and no published trigger takes them`,
		remedy:
			'Publish the workflow that takes from this queue, or cancel the jobs if it is gone for good.',
		count: states.reduce((sum, state) => sum + counts[state], 0),
		since: waitingSince ?? lostAt,
		occasion: ['no_trigger'],
		alertsAt: lostAt + Math.min(backlogAgeMs, LONGEST_WITHOUT_TRIGGER_MS),
	};
}

/** Why no waiting job starts, and what to do. Gives nothing while they may only be many. */
function obstacleIn(
	{ paused, heldUntil, heldTenants, running }: Counts,
	isLong: boolean,
): [string, string] | undefined {
	if (paused) return ['it is paused', 'Resume the queue.'];
	if (heldUntil) return ['Retry Later holds it back', 'They go on by themselves after that.'];
	if (heldTenants && (isLong || running === 0))
		return [
			`${countOf(heldTenants.length)} of its tenants are paused or held`,
			"The queue's page lists them.",
		];
	if (!isLong || running > 0) return undefined;
	return [
		'none is running',
		"Unless the trigger's rate limit holds them back, see that n8n's workers are running.",
	];
}

function backlog({
	label,
	now,
	backlogAgeMs,
	counts,
	blockedSince,
	groups,
}: QueueFacts): Finding | undefined {
	// The jobs of a stuck group have a finding of their own.
	const inMovingGroup = blockedSince === groups?.since ? undefined : blockedSince;
	const since = Math.min(counts.waitingSince ?? Infinity, inMovingGroup ?? Infinity);
	if (since === Infinity) return undefined;
	const [why, remedy] = obstacleIn(counts, now - since >= USUAL_WAIT_MS) ?? [];
	if (!why && now - since < backlogAgeMs) return undefined;
	return {
		status: 'backlog',
		summary: `The queue ${quote(label)} has ${countOf(counts.waiting)} waiting job(s), the oldest for ${lengthOf(now - since)}${why ? `, and ${why}` : ''}`,
		remedy:
			remedy ??
			"See whether a running job hangs. If not, raise the trigger's limits or add workers.",
		count: counts.waiting,
		since,
		occasion: ['backlog'],
		alertsAt: since + backlogAgeMs,
	};
}

function stoppageOf(job: Job): { reason: string; what: string; remedy: string } {
	if (job.state === 'dead')
		return {
			reason: 'dead',
			what: 'is dead',
			remedy: 'Redrive that job, answer its review or delete it.',
		};
	if (job.state === 'suspended')
		return {
			reason: 'suspended',
			what: 'is suspended in a Wait',
			remedy: 'Give its execution what it waits for, or cancel that job.',
		};
	return failingSince(job) === undefined
		? {
				reason: 'delayed',
				what: 'is delayed',
				remedy: 'Unless that is meant, run that job now or cancel it.',
			}
		: {
				reason: 'failing',
				what: `has failed ${job.attempts} time(s) (${causeOf(job)})`,
				remedy: 'Repair the cause and run that job now, or cancel it.',
			};
}

function stuckGroups({ label, now, backlogAgeMs, groups }: QueueFacts): Finding | undefined {
	if (!groups) return undefined;
	const { job, behind, since, count } = groups;
	const { reason, what, remedy } = stoppageOf(job);
	if (reason === 'delayed' && now - since < Math.min(backlogAgeMs, USUAL_WAIT_MS)) return undefined;
	const failsSince = reason === 'failing' ? failingSince(job)! : Infinity;
	const others = count > 1 ? `. At least ${countOf(count - 1)} more group(s) are stuck` : '';
	return {
		status: 'stuck_group',
		summary: `A group of the queue ${quote(label)} is stuck: ${countOf(behind)} job(s) have waited for up to ${lengthOf(now - since)} behind job ${job.id}, which ${what}${others}`,
		...{ remedy, reason, since, job, count: behind },
		occasion: ['stuck_group', reason],
		alertsAt: Math.min(since + backlogAgeMs, failsSince + LONG_FAILING_MS),
	};
}

function failingJobs({
	label,
	now,
	backlogAgeMs,
	failing,
	groups,
}: QueueFacts): Finding | undefined {
	if (!failing || failing.job.id === groups?.job.id) return undefined;
	const { job, count } = failing;
	const since = failingSince(job) ?? now;
	if (now - since < Math.min(backlogAgeMs, LONG_FAILING_MS)) return undefined;
	const others =
		count > 1 ? `. At least ${countOf(count - 1)} more job(s) wait to be tried again` : '';
	return {
		status: 'failing',
		summary: `Job ${job.id} of the queue ${quote(label)} has been failing for ${lengthOf(now - since)} (${causeOf(job)})${others}`,
		remedy: 'It is tried again until its attempts are used up. Repair the cause, and run it now.',
		...{ reason: job.reason, since, job, count },
		occasion: ['failing', causeOf(job)],
	};
}
