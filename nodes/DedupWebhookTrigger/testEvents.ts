import type { IDataObject, IWebhookFunctions } from 'n8n-workflow';

import { randomToken } from '../../core/ids';
import type { NewJob } from '../../core/jobs/newJob';
import { Problem } from '../../core/problem';
import { detourItem, stopWith } from '../../n8n/detours';
import type { Settings } from '../../n8n/settings';
import { readJobRules } from '../../runtime/queue/jobRules';
import type { Store } from '../../stores';
import { testQueueOf } from './queue';

/**
 * Puts the events of a request to the test URL into the test queue, in place of earlier ones, due at
 * once and never as duplicates. Gives the input of the editor's execution.
 */
export async function storeTestEvents(
	context: IWebhookFunctions,
	settings: Settings,
	store: Store,
	jobs: NewJob[],
): Promise<IDataObject> {
	const problem = problemWith(jobs);
	if (problem) return detourItem(stopWith(problem));
	const { id } = testQueueOf(context);
	const { debounce, ...rules } = readJobRules(settings, true, 'options.');
	await store.jobs.dropStale(id, 0);
	await store.jobs.enqueue(id, {
		...rules,
		debounce: debounce && { ...debounce, quietMs: 1 },
		jobs: jobs.map((job) => ({
			...job,
			event: undefined,
			sameAs: undefined,
			version: undefined,
			delayMs: 0,
			runAt: undefined,
		})),
		token: randomToken(),
	});
	return { testEvents: jobs.length };
}

function problemWith(jobs: NewJob[]): Problem | undefined {
	if (jobs.length === 0) {
		return new Problem(
			'filtered',
			'The event was verified, but its type is not among the "Event Types"',
			'The published workflow would answer it and do nothing. Send another event, or change that option.',
		);
	}
	const fault = jobs.find((job) => job.fault)?.fault;
	if (fault === undefined) return undefined;
	return new Problem(
		'invalid_event',
		fault,
		'The published workflow would keep this event as a dead job.',
	);
}
