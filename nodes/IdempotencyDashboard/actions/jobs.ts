import { JOB_ACTIONS, type JobAction } from '../../../admin/jobActions';
import { latestReplays } from '../../../admin/replays';
import { nameOfCall, openCallsOf, type Doubt } from '../../../core/calls/review';
import type { Job } from '../../../core/jobs/store';
import { quote } from '../../../core/problem';
import type { CatalogEntry } from '../../../stores/catalog';
import { entryOf, linkTo, picked, type PageRequest } from '../pageRequest';
import { Changed, type Action, type Question, type Result } from './action';
import { shownJob } from './chosenJobs';
import { actionOf, JOB_BUTTONS, type JobButton } from './jobButtons';
import { actOnMany, askAboutMany } from './manyJobs';

const nameOf = (job: Job, queue: CatalogEntry): string =>
	`job ${job.id} (${quote(job.labels.key)}) of ${quote(queue.label)}`;

async function askAboutOne(request: PageRequest, button: JobButton): Promise<Question> {
	const { action, label, verb, meaning, happened } = button;
	const queue = await entryOf(request, 'queue');
	const job = await shownJob(request, queue, actionOf(button, request));
	const calls =
		happened === undefined
			? []
			: openCallsOf(job).filter(({ id }) => id === (request.field('call') || id));
	const replays =
		action === JOB_ACTIONS.replay
			? await latestReplays(request.store.history, queue.id, [job])
			: [];
	return {
		title: `${verb} ${nameOf(job, queue)}?`,
		lines: [
			...(calls.length > 0 ? [`This is for ${callsNamed(job, calls)}.`] : []),
			...[...replays.values()].map(({ id }) => `It has been replayed before, last as job ${id}.`),
			meaning,
		],
		button: label,
		posts: picked(request, ['queue', 'job', 'version', 'call']),
		back: picked(request, ['queue', 'job']),
		offersForgetting: action === JOB_ACTIONS.erase,
		offersResult: happened,
	};
}

function callsNamed({ progress }: Job, calls: Doubt[]): string {
	const { count, calls: listed } = progress!.review!;
	return calls.length === 1
		? nameOfCall(calls[0])
		: `all ${calls.length + count - listed.length} calls in doubt`;
}

async function actOnOne(request: PageRequest, button: JobButton): Promise<Result> {
	const { store, field } = request;
	const [queue, action]: [CatalogEntry, JobAction] = [
		await entryOf(request, 'queue'),
		actionOf(button, request),
	];
	const job = await shownJob(request, queue, action);
	const href = linkTo({ queue: queue.id, job: job.id });
	const target = { store, queue: queue.id, token: field('formToken') };
	if ((await action.apply(target, [job])).size === 0) throw new Changed(href);
	// The notice is in the next page's address, where an erased key must not live on.
	const name =
		button.action === JOB_ACTIONS.erase
			? `job ${job.id} of ${quote(queue.label)}`
			: nameOf(job, queue);
	return {
		notice: { text: `The ${name} was ${button.done}.`, href, linkText: 'See the job' },
		// A job with more calls in doubt has more questions.
		next: { queue: queue.id, job: field('call') ? job.id : undefined },
		subject: { queue: queue.name, jobId: job.id },
	};
}

export const jobActions = Object.fromEntries(
	Object.entries(JOB_BUTTONS).map(([name, button]): [string, Action] => [
		name,
		{
			ask: async (request) =>
				await (request.field('job') ? askAboutOne : askAboutMany)(request, button),
			act: async (request) => await (request.field('job') ? actOnOne : actOnMany)(request, button),
		},
	]),
);
