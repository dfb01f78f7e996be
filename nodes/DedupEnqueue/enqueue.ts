import { PartlyEnqueued } from '../../core/jobs/partlyEnqueued';
import type { NewJob } from '../../core/jobs/store';
import { TEST_KEEP_MS } from '../../core/limits';
import { Problem, quote } from '../../core/problem';
import type { NodeRun } from '../shared/execution/nodeRun';
import { labelDetails, payloadOf } from '../shared/queue/jobItems';
import { jobFor, readJobRules, timingReader, warningAbout } from '../shared/queue/jobRules';
import { namedQueue, workingQueue } from '../shared/queue/queueField';
import { openStore } from '../shared/store/openStore';
import { refuseBrokenLoop } from '../shared/wiring/loops';
import { identityReader } from './identity';
import { warnOfEarlyAnswer, warnOfNoTrigger } from './warnings';

export const OUTPUTS = ['Enqueued', 'Duplicate'];

const SEEN_IN_TEST =
	'An earlier test run, or "Execute step", has enqueued this sample already. To see it enqueued again, change its ID or wait five minutes.';

export async function enqueue(run: NodeRun): Promise<void> {
	const { settings } = run;
	const stopOnDuplicate =
		settings.choice('options.onDuplicate', ['skip', 'stop'], 'skip') === 'stop';
	refuseBrokenLoop(run, new Map(OUTPUTS.slice(0, stopOnDuplicate ? 1 : 2).entries()));
	const { queue, isTest } = workingQueue(run);
	const rules = readJobRules(settings, isTest);

	const warning = warningAbout(rules);
	if (warning) run.warn(warning);
	warnOfEarlyAnswer(run);
	const store = await openStore(run);
	const { jobs, claims, queues } = store;
	const arrivals = await readArrivals(run, async () => await claims.now());
	if (arrivals.length === 0) return;
	await queues.add(namedQueue(settings));
	await warnOfNoTrigger(run, store, namedQueue(settings));
	if (isTest) await jobs.dropStale(queue.id, TEST_KEEP_MS);
	const newJobs = arrivals.map(({ job }) => job);
	const placed = await jobs
		.enqueue(queue.id, { ...rules, token: run.token, jobs: newJobs })
		.catch((error: unknown) => {
			if (!(error instanceof PartlyEnqueued)) throw error;
			for (const { index } of arrivals.slice(error.placed.length)) run.reject(index, error);
			return error.placed;
		});

	for (const [position, { outcome, jobId }] of placed.entries()) {
		const { index, job } = arrivals[position];
		const isDuplicate = outcome === 'seen' || outcome === 'pending';
		if (isDuplicate && isTest) run.hint(SEEN_IN_TEST);
		if (isDuplicate && stopOnDuplicate) {
			run.reject(index, duplicate(job, outcome, jobId));
			continue;
		}
		run.send(isDuplicate ? 1 : 0, index, () => ({
			status: isDuplicate ? 'duplicate' : 'enqueued',
			reason: outcome,
			jobId,
			queue: queue.name,
			...labelDetails(job.labels),
		}));
	}
}

async function readArrivals(
	run: NodeRun,
	now: () => Promise<number>,
): Promise<Array<{ index: number; job: NewJob }>> {
	const { settings, context } = run;
	const [readIdentity, readTiming] = [await identityReader(run, now), timingReader(settings)];
	return await run.readEach(async (index) => {
		const identity = await readIdentity(index);
		const timing = readTiming((parameter) => context.getNodeParameter(parameter, index));
		return {
			index,
			job: { ...jobFor(settings, identity, await payloadOf(run, index)), ...timing },
		};
	});
}

function duplicate({ labels }: NewJob, outcome: 'seen' | 'pending', jobId: number): Problem {
	return new Problem(
		'duplicate',
		outcome === 'seen'
			? `The event ${quote(labels.eventId ?? labels.key)} has been enqueued before, as job ${jobId}`
			: `The group ${quote(labels.key)} already has a pending job, ${jobId}`,
		'The other items of the batch were enqueued. To skip duplicates instead, change "On Duplicate".',
	);
}
