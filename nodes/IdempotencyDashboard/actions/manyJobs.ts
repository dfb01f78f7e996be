import { wholeTenantIn } from '../../../admin/eraseTenant';
import { areTimed, JOB_ACTIONS } from '../../../admin/jobActions';
import { digestOf } from '../../../core/ids';
import type { Job } from '../../../core/jobs/store';
import { quote } from '../../../core/problem';
import { jobsCounted } from '../display';
import { conditionsIn, filterIn, LIST_FIELDS } from '../jobQuery';
import { entryOf, linkTo, numberIn, picked, type PageRequest } from '../pageRequest';
import { Changed, TIME_LIMITS_MS, type Question, type Result } from './action';
import { chosenPages, idsIn } from './chosenJobs';
import { actionOf, type JobButton } from './jobButtons';

const ERASING_A_TENANT =
	"All that is kept of the tenant is deleted: its jobs and history, its rows in the outbox, its pause, and the keys, inputs and results that Guards have kept for its jobs. Its unfinished work never runs. This cannot be undone. It does not reach n8n's executions.";

interface Tally {
	count: number;
	/** Where to go on, if the time ran out. */
	next?: string;
}

/** Counts the chosen jobs, or acts on them. `asOf` is when they were first counted. */
async function goThrough(
	request: PageRequest,
	button: JobButton,
	asOf: number,
	purpose: 'count' | 'act',
): Promise<Tally> {
	const { store, field } = request;
	const action = actionOf(button, request);
	// The same for each press that goes on with one choice, so that no job is replayed twice.
	const token = digestOf(String(asOf), ...[...LIST_FIELDS, 'pick'].map(field));
	const target = { store, queue: (await entryOf(request, 'queue')).id, token };
	const handle = async (jobs: Job[]): Promise<number> =>
		purpose === 'count' || jobs.length === 0
			? jobs.length
			: (await action.apply(target, jobs)).size;

	const stopAt = performance.now() + TIME_LIMITS_MS[purpose];
	let count = 0;
	for await (const { jobs, next } of chosenPages(request, target, action, asOf, purpose)) {
		count += await handle(jobs);
		if (next !== undefined && performance.now() > stopAt) return { count, next };
	}
	return { count };
}

export async function askAboutMany(request: PageRequest, button: JobButton): Promise<Question> {
	const { field } = request;
	const { action, label, verb, meaning } = button;
	const asOf = field('asOf') ? numberIn(request, 'asOf') : request.now;
	const [queue, tally] = [
		await entryOf(request, 'queue'),
		await goThrough(request, button, asOf, 'count'),
	];
	const erasesTenant =
		action === JOB_ACTIONS.erase &&
		field('which') === 'all' &&
		wholeTenantIn(filterIn(request, field('tab'))) !== undefined;
	const isNone = tally.count === 0 && !tally.next && !erasesTenant;
	const kind = action.usualStatuses?.join() ?? field('tab').replace('all', '');
	const choice =
		field('which') === 'all'
			? `This is for all ${[kind, 'jobs', ...conditionsIn(request)].filter(Boolean).join(' ')}.`
			: `You selected ${jobsCounted(idsIn(request).length)}.`;
	return {
		title: isNone
			? `"${label}" applies to none of these jobs`
			: `${verb} ${tally.next ? 'at least ' : ''}${jobsCounted(tally.count)} of ${quote(queue.label)}?`,
		lines: [choice, erasesTenant ? ERASING_A_TENANT : meaning],
		button: isNone ? undefined : label,
		posts: {
			...picked(request, [...LIST_FIELDS, 'which', 'after']),
			...{ pick: idsIn(request).join(), asOf, counted: tally.next ? undefined : tally.count },
		},
		back: picked(request, LIST_FIELDS),
		offersForgetting: action === JOB_ACTIONS.erase,
		forgets: field('forget') !== '',
	};
}

export async function actOnMany(request: PageRequest, button: JobButton): Promise<Result> {
	const { field } = request;
	const [queue, asOf] = [await entryOf(request, 'queue'), numberIn(request, 'asOf')];
	const list = picked(request, LIST_FIELDS);
	const again = { ...list, ...picked(request, ['which', 'asOf', 'forget']), ask: field('action') };
	// A job that is waiting, delayed or running does not say since when, so only a new count shows that more have joined.
	if (
		field('which') === 'all' &&
		field('counted') &&
		!areTimed(filterIn(request, field('tab')).statuses)
	) {
		if ((await goThrough(request, button, asOf, 'count')).count > numberIn(request, 'counted'))
			throw new Changed(linkTo(again));
	}
	const { count, next } = await goThrough(request, button, asOf, 'act');
	const done = `${jobsCounted(count)} of ${quote(queue.label)} ${count === 1 ? 'was' : 'were'} ${button.done}.`;
	return {
		notice: {
			text: done,
			...(next && { href: linkTo({ ...again, after: next }), linkText: 'More may be left: go on' }),
		},
		next: list,
		subject: { queue: queue.name, count },
	};
}
