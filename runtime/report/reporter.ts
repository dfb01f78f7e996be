// Has a failed execution say what becomes of its jobs, and keeps the Error Workflow for when a person is needed.

import { jobDetails, messageOf } from '../../admin/jobDetails';
import { diedUnseen, hasFailedTooLong, needsAnswer } from '../../core/jobs/attention';
import type { JobBatch } from '../../core/jobs/heldJobs';
import type { Job, JobRef } from '../../core/jobs/store';
import { Problem } from '../../core/problem';
import type { Scope } from '../../core/scope';
import { isoTime, withoutGaps } from '../../n8n/details';
import type { EndedExecution, Link } from '../../n8n/endedExecution';
import { Forms } from '../../n8n/forms';
import type { NodeRun } from '../node/nodeRun';
import { openStore } from '../node/openStore';
import { sessionOf } from '../session/executionSession';
import { linkToAnswer } from './question';
import { nameOfJob, statusOfJob } from './wording';

const MOST_LINKS = 10;
/** n8n logs an error for longer custom data. */
const LONGEST_CUSTOM_DATA = 255;

/** Call it before the job's nodes run. `taken` are the jobs, unless an earlier session took them. */
export function reportAtEnd(run: NodeRun, jobBatch: JobBatch, taken: Job[] = []): void {
	if (jobBatch.isTest) return;
	const reporter = new Reporter(run, jobBatch.queue);
	sessionOf(run).report = async ({ kind }, execution) => {
		labelExecution(execution, taken);
		if (kind !== 'waiting') await reporter.afterAttempt(execution, jobBatch);
	};
}

/** Lets the Executions list be filtered by event. */
function labelExecution(execution: EndedExecution, jobs: Job[]): void {
	const listed = (read: (job: Job) => string | number | undefined): string =>
		[...new Set(jobs.flatMap((job) => read(job) ?? []))].join(', ').slice(0, LONGEST_CUSTOM_DATA);
	execution.addCustomData({
		eventId: listed(({ labels }) => labels.eventId ?? labels.key),
		eventType: listed(({ labels }) => labels.eventType),
		jobId: listed(({ id }) => id),
	});
}

export class Reporter {
	private readonly forms: Forms;

	constructor(
		private readonly run: NodeRun,
		private readonly queue: Scope,
	) {
		this.forms = new Forms(run.context);
	}

	/** The jobs as they are now, in any state. */
	async find(refs: JobRef[]): Promise<Job[]> {
		const { history } = await openStore(this.run);
		const queries = refs.map(({ id }) => ({ id }));
		const matches = await history.find(this.queue.id, queries, false);
		return matches.flatMap(({ job }, at) => (job?.enqueuedAt === refs[at].enqueuedAt ? job : []));
	}

	async afterAttempt(execution: EndedExecution, jobBatch: JobBatch): Promise<void> {
		const unfinished = jobBatch.jobs.filter(
			({ decision }) =>
				decision === 'failed' ||
				decision === 'dead' ||
				(execution.hasFailed && decision !== 'done'),
		);
		if (unfinished.length === 0) return;
		// Nothing tries a node again that fails after Complete, so somebody must hear of that.
		const isAfterComplete = execution.hasFailed && unfinished.length < jobBatch.jobs.length;
		const jobs = await this.find(unfinished);
		const needy = jobs.filter((job) =>
			job.state === 'dead' ? !diedUnseen(job) : job.state !== 'done' && hasFailedTooLong(job),
		);
		if (!execution.hasFailed) {
			const failed = jobs.find(({ timeline }) => timeline!.finishedAt === undefined);
			if (!failed) return;
			// Nobody opens a green execution.
			const { name } = this.run.engine.node;
			execution.fail(name, new Problem(failed.reason!, messageOf(failed) ?? '', ''));
			execution.checkOnRetry([name]);
		}
		if (needy.length === 0 && !isAfterComplete) execution.skipErrorWorkflow();
		await this.explain(execution, [...new Set([...needy, ...jobs])], jobBatch.maxAttempts);
	}

	/** Adds to the execution's error what becomes of the first of these jobs, and where to answer for those that ask. */
	async explain(execution: EndedExecution, jobs: Job[], maxAttempts?: number): Promise<void> {
		const [first] = [...jobs.filter(({ state }) => state === 'dead'), ...jobs];
		if (!first) return;
		const { summary, advice } = statusOfJob(first, this.run.context.getTimezone(), maxAttempts);
		const asking = jobs.filter(needsAnswer);
		const links = await this.linksFor(asking.slice(0, MOST_LINKS));
		const others = jobs.filter((job) => job !== first).map(({ id }) => id);
		execution.explain({
			summary,
			advice: [
				advice,
				others.length > 0 && `${others.length} more job(s) of this execution are not done either.`,
				asking.length > links.length && 'Retry this execution for a link to the next question.',
			]
				.filter(Boolean)
				.join(' '),
			links,
			details: withoutGaps({
				...jobDetails(first, this.queue),
				eventId: first.labels.eventId ?? first.labels.key,
				maxAttempts,
				nextAttemptAt: isoTime(first.state === 'delayed' ? first.dueAt : undefined),
				answerUrl: links.at(0)?.url,
				otherJobIds: others.length > 0 ? others : undefined,
			}),
		});
		labelExecution(execution, jobs);
	}

	private async linksFor(jobs: Job[]): Promise<Link[]> {
		const links: Link[] = [];
		try {
			for (const job of jobs) {
				const url = await linkToAnswer(this.run, this.forms, this.queue, job);
				links.push({ url, text: jobs.length > 1 ? `Answer for ${nameOfJob(job)}` : 'Answer here' });
			}
		} catch (error) {
			this.run.context.logger.warn(
				`No form could be made for a review: ${(error as Error).message}`,
			);
		}
		return links;
	}
}
