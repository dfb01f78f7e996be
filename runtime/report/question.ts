// What a job asks of a person who has no dashboard, and what their answer does.

import type { IDataObject } from 'n8n-workflow';

import { JOB_ACTIONS, jobsFor, resolveCalls, type JobAction } from '../../admin/jobActions';
import { messageOf } from '../../admin/jobDetails';
import { parseResult } from '../../core/calls/parseResult';
import { nameOfCall, openCallsOf, PARTLY_DONE_MEANS } from '../../core/calls/review';
import type { Job } from '../../core/jobs/store';
import { Problem, quote, StoreFault } from '../../core/problem';
import type { Scope } from '../../core/scope';
import { Forms, type Form } from '../../n8n/forms';
import type { NodeRun } from '../node/nodeRun';
import { openStore, storeNameIn } from '../node/openStore';
import { nameOfJob } from './wording';

/** Which death of which job a form is for. This is a stored format, since n8n keeps it while the form waits. */
export interface Question extends Pick<Job, 'id' | 'diedAt'> {
	queue: Scope;
	/** The calls in doubt, each with the label of its field. */
	calls: Array<{ id: string; label: string }>;
}

const [HAPPENED, DID_NOT] = ['It happened', 'It did not'];
const [RUN_AGAIN, DELETE] = ['Run it again', 'Delete it'];
const WHAT_NEXT = 'What is to become of the job?';
const RESULT = 'If it happened: what it returned, as JSON (optional)';

/** The job's page if a dashboard is published, and otherwise a form that waits in an execution of its own. */
export async function linkToAnswer(
	run: NodeRun,
	forms: Forms,
	queue: Scope,
	job: Job,
): Promise<string> {
	const dashboard = await (await openStore(run)).dashboardAddress.read();
	if (dashboard) return `${dashboard}?queue=${queue.id}&job=${job.id}`;
	const calls = openCallsOf(job).map((call, index) => ({
		id: call.id,
		label: `${index + 1}. Did the call for ${nameOfCall(call)} happen?`,
	}));
	const question: Question = { queue, id: job.id, diedAt: job.diedAt, calls };
	return await forms.open(formFor(job, question), {
		name: 'Take the Answer',
		type: run.engine.node.type.replace(/\w+$/, 'idempotencyReview'),
		credentials: run.engine.node.credentials,
		parameters: { store: storeNameIn(run.settings), question: JSON.stringify(question) },
	});
}

function formFor(job: Job, { calls }: Question): Form {
	const [first] = openCallsOf(job);
	const title = `${nameOfJob(job)} needs your answer`;
	if (!first)
		return {
			title,
			paragraphs: [
				messageOf(job) ?? '',
				'Running it again may repeat work that it has done. Check at the provider first.',
			],
			fields: [{ label: WHAT_NEXT, choices: [RUN_AGAIN, DELETE] }],
		};
	const choices = [HAPPENED, DID_NOT];
	return {
		title,
		paragraphs: [
			`The call for ${nameOfCall(first)} may have happened: ${first.seen}`,
			`Check at the provider whether the work was done. After "${HAPPENED}" the job goes on after that call. After "${DID_NOT}" it makes the call again.${first.outcome === 'partly_done' ? PARTLY_DONE_MEANS : ''}`,
		],
		fields: [
			...calls.map(({ label }) => ({ label, choices })),
			...(calls.length === 1 ? [{ label: RESULT }] : []),
		],
	};
}

/** Acts on a submitted form, and gives what its page then says. */
export async function takeAnswer(
	run: NodeRun,
	question: Question,
	fields: IDataObject,
): Promise<string> {
	const { queue, id, diedAt } = question;
	const store = await openStore(run);
	const target = { store, queue: queue.id, token: run.token };
	const asking = async (): Promise<Job[]> => {
		const [{ job }] = await store.history.find(queue.id, [{ id }], false);
		return job?.state === 'dead' && job.diedAt === diedAt ? [job] : [];
	};
	const [job] = await asking();
	if (!job) return `Job ${id} no longer asks this question, so nothing was changed.`;
	try {
		let changes = 0;
		for (const action of actionsFor(question, fields))
			changes += (await action.apply(target, await jobsFor(action, target, await asking()))).size;
		if (changes === 0) return `Job ${id} was left as it is, because a newer job has come since.`;
		return fields[WHAT_NEXT] === DELETE ? `Job ${id} is deleted.` : `Job ${id} goes on.`;
	} catch (error) {
		if (!(error instanceof Problem) || error instanceof StoreFault) throw error;
		// A form can be sent only once.
		const url = await linkToAnswer(run, new Forms(run.context), queue, job);
		return `${error.withRemedy} Answer again at ${url}`;
	}
}

function actionsFor({ calls }: Question, fields: IDataObject): JobAction[] {
	const choice = (label: string, choices: string[]): string => {
		if (choices.includes(fields[label] as string)) return fields[label] as string;
		throw new Problem('invalid_setting', `${quote(label)} has no answer`, 'Choose one.');
	};
	if (calls.length === 0)
		return [JOB_ACTIONS[choice(WHAT_NEXT, [RUN_AGAIN, DELETE]) === DELETE ? 'delete' : 'redrive']];
	return calls.map(({ id, label }) => {
		const happened = choice(label, [HAPPENED, DID_NOT]) === HAPPENED;
		const result = happened ? parseResult(fields[RESULT] ?? undefined) : undefined;
		return resolveCalls({ answer: { happened, result }, matches: (call) => call.id === id });
	});
}
