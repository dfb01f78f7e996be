// A job button acts on the job of a page, on the selected jobs, or on all that match a list's filter.

import {
	canActOn,
	filterFor,
	JOB_ACTIONS,
	pagesFor,
	type JobAction,
} from '../../../core/jobs/jobActions';
import type { Job } from '../../../core/jobs/store';
import { quote } from '../../../core/problem';
import type { CatalogEntry } from '../../../stores/catalog';
import { ClaimsBehind } from '../../shared/queue/claimsBehind';
import { jobsCounted } from '../display';
import { conditionsIn, FILTER_FIELDS, filterIn } from '../jobQuery';
import {
	entryOf,
	linkTo,
	notFound,
	numberIn,
	picked,
	type PageRequest,
	type Query,
} from '../pageRequest';
import { Changed, type Action, type Question, type Result } from './action';
import { JOB_BUTTONS, type JobButton } from './jobButtons';

/** Shorter than a proxy waits for an answer. What is left then takes another press. */
const ACT_FOR_MS = 25_000;

const LIST_FIELDS = ['queue', 'tab', ...FILTER_FIELDS];

/** Changes when a job has been tried, has died, has collected a payload or has finished. */
export function versionOf({ attempts, diedAt, story }: Job): string {
	return [attempts, diedAt, story!.merged.length, story!.finishedAt].join();
}

function idsIn({ fields }: PageRequest): number[] {
	const ids = fields('pick').flatMap((each) => each.split(','));
	if (!ids.every((id) => /^\d{1,15}$/.test(id))) throw notFound('job');
	return ids.map(Number).sort((a, b) => a - b);
}

async function jobsWithIds(
	request: PageRequest,
	queue: string,
	ids: number[],
	withPayloads: boolean,
): Promise<Job[]> {
	const matches = await request.store.history.find(
		queue,
		ids.map((id) => ({ id })),
		withPayloads,
	);
	return matches.flatMap(({ job }) => job ?? []);
}

/** The job of the page, if it is still as the page showed it. */
async function shownJob(
	request: PageRequest,
	queue: CatalogEntry,
	action: JobAction,
): Promise<Job> {
	const id = numberIn(request, 'job');
	const job = (await jobsWithIds(request, queue.id, [id], action.needsPayloads ?? false)).at(0);
	if (job && versionOf(job) === request.field('version') && canActOn(action, job)) return job;
	throw new Changed(linkTo({ queue: queue.id, job: id }));
}

async function* chosenPages(
	request: PageRequest,
	queue: string,
	action: JobAction,
	asOf: number,
	purpose: 'count' | 'act',
): AsyncGenerator<Job[]> {
	if (request.field('which') !== 'all') {
		const jobs = await jobsWithIds(
			request,
			queue,
			idsIn(request),
			purpose === 'act' && Boolean(action.needsPayloads),
		);
		return yield jobs.filter((job) => canActOn(action, job));
	}
	const filter = filterIn(request, request.field('tab'));
	const statuses = filter.statuses.filter(
		(status) => action.usualStatuses?.includes(status) ?? true,
	);
	yield* pagesFor(
		action,
		{ store: request.store, queue },
		filterFor(action, { ...filter, statuses }, asOf),
		purpose,
	);
}

const nameOf = (job: Job, queue: CatalogEntry): string =>
	`job ${job.id} (${quote(job.labels.key)}) of ${quote(queue.label)}`;

const heldBackNote = (count: number): string[] =>
	count === 0
		? []
		: [`Left out for an interrupted claim, which must be resolved first: ${jobsCounted(count)}.`];

async function ask(
	request: PageRequest,
	{ action, label, verb, meaning, checksClaims }: JobButton,
): Promise<Question> {
	const queue = await entryOf(request, 'queue');
	const offersForgetting = action === JOB_ACTIONS.erase;
	if (request.field('job')) {
		return {
			title: `${verb} ${nameOf(await shownJob(request, queue, action), queue)}?`,
			...{ lines: [meaning], button: label, offersForgetting },
			posts: picked(request, ['queue', 'job', 'version']),
			back: picked(request, ['queue', 'job']),
		};
	}
	const [claims, isAll] = [new ClaimsBehind(request.store), request.field('which') === 'all'];
	let [count, heldBack] = [0, 0];
	for await (const page of chosenPages(request, queue.id, action, request.now, 'count')) {
		const { length } = checksClaims ? await claims.unstopped(page) : page;
		[count, heldBack] = [count + length, heldBack + page.length - length];
	}
	const back = picked(request, LIST_FIELDS);
	const kind = action.usualStatuses?.join() ?? request.field('tab').replace('all', '');
	const scope = isAll
		? `This is for all ${[kind, 'jobs', ...conditionsIn(request)].filter(Boolean).join(' ')}.`
		: `You selected ${jobsCounted(idsIn(request).length)}.`;
	return {
		title:
			count === 0
				? `"${label}" applies to none of these jobs`
				: `${verb} ${jobsCounted(count)} of ${quote(queue.label)}?`,
		lines: [scope, ...heldBackNote(heldBack), meaning],
		button: count === 0 ? undefined : label,
		posts: {
			...back,
			which: request.field('which'),
			pick: idsIn(request).join(),
			asOf: request.now,
		},
		...{ back, offersForgetting },
	};
}

async function act(request: PageRequest, button: JobButton): Promise<Result> {
	const { store, field } = request;
	const queue = await entryOf(request, 'queue');
	const action: JobAction =
		button.action === JOB_ACTIONS.erase && field('forget')
			? JOB_ACTIONS.eraseAndForget
			: button.action;
	const [target, claims] = [
		{ store, queue: queue.id, token: field('formToken') },
		new ClaimsBehind(store),
	];
	const applyTo = async (page: Job[]): Promise<{ count: number; heldBack: number }> => {
		const jobs = button.checksClaims ? await claims.unstopped(page) : page;
		return {
			count: jobs.length && (await action.apply(target, jobs)).size,
			heldBack: page.length - jobs.length,
		};
	};

	if (field('job')) {
		const job = await shownJob(request, queue, action);
		const href = linkTo({ queue: queue.id, job: job.id });
		if ((await applyTo([job])).count === 0) throw new Changed(href);
		const isErased = button.action === JOB_ACTIONS.erase;
		const text = `The ${isErased ? `job ${job.id} of ${quote(queue.label)}` : nameOf(job, queue)} was ${button.done}.`;
		return {
			notice: { text, href, linkText: 'See the job' },
			next: { queue: queue.id },
			subject: { queue: queue.name, jobId: job.id },
		};
	}

	const stopAt = performance.now() + ACT_FOR_MS;
	const list: Query = picked(request, LIST_FIELDS);
	let [count, heldBack] = [0, 0];
	let rest: object | undefined;
	for await (const page of chosenPages(
		request,
		queue.id,
		action,
		numberIn(request, 'asOf'),
		'act',
	)) {
		const applied = await applyTo(page);
		[count, heldBack] = [count + applied.count, heldBack + applied.heldBack];
		// A replay leaves its jobs as they were, so another press would replay them twice.
		if (performance.now() < stopAt || action === JOB_ACTIONS.replay) continue;
		rest = {
			href: linkTo({ ...list, which: 'all', ask: field('action') }),
			linkText: 'More may be left: go on',
		};
		break;
	}
	const text = [
		`${jobsCounted(count)} of ${quote(queue.label)} ${count === 1 ? 'was' : 'were'} ${button.done}.`,
		...heldBackNote(heldBack),
	].join(' ');
	return { notice: { text, ...rest }, next: list, subject: { queue: queue.name, count } };
}

export const jobActions = Object.fromEntries(
	Object.entries(JOB_BUTTONS).map(([name, button]): [string, Action] => [
		name,
		{
			ask: async (request) => await ask(request, button),
			act: async (request) => await act(request, button),
		},
	]),
);
