import { JOB_ACTIONS, type JobAction } from '../../../core/jobs/jobActions';
import type { Job } from '../../../core/jobs/store';
import { quote } from '../../../core/problem';
import type { CatalogEntry } from '../../../stores/catalog';
import { ClaimsBehind } from '../../shared/queue/claimsBehind';
import { entryOf, linkTo, picked, type PageRequest } from '../pageRequest';
import { Changed, type Action, type Question, type Result } from './action';
import { shownJob } from './chosenJobs';
import { actionOf, JOB_BUTTONS, type JobButton } from './jobButtons';
import { actOnMany, askAboutMany } from './manyJobs';

const nameOf = (job: Job, queue: CatalogEntry): string =>
	`job ${job.id} (${quote(job.labels.key)}) of ${quote(queue.label)}`;

async function askAboutOne(
	request: PageRequest,
	{ action, label, verb, meaning }: JobButton,
): Promise<Question> {
	const queue = await entryOf(request, 'queue');
	return {
		title: `${verb} ${nameOf(await shownJob(request, queue, action), queue)}?`,
		lines: [meaning],
		button: label,
		posts: picked(request, ['queue', 'job', 'version']),
		back: picked(request, ['queue', 'job']),
		offersForgetting: action === JOB_ACTIONS.erase,
	};
}

async function actOnOne(request: PageRequest, button: JobButton): Promise<Result> {
	const { store, field } = request;
	const [queue, action]: [CatalogEntry, JobAction] = [
		await entryOf(request, 'queue'),
		actionOf(button, field),
	];
	const job = await shownJob(request, queue, action);
	const href = linkTo({ queue: queue.id, job: job.id });
	const isStopped = button.checksClaims && (await new ClaimsBehind(store).of(job)).length > 0;
	if (
		isStopped ||
		(await action.apply({ store, queue: queue.id, token: field('formToken') }, [job])).size === 0
	)
		throw new Changed(href);
	// The notice is in the next page's address, where an erased key must not live on.
	const name =
		button.action === JOB_ACTIONS.erase
			? `job ${job.id} of ${quote(queue.label)}`
			: nameOf(job, queue);
	return {
		notice: { text: `The ${name} was ${button.done}.`, href, linkText: 'See the job' },
		next: { queue: queue.id },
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
