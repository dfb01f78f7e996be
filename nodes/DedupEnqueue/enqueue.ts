import { parseDurationMs } from '../../core/duration';
import { pack } from '../../core/jobs/parcel';
import type { Newcomer } from '../../core/jobs/store';
import { TEST_KEEP_MS } from '../../core/limits';
import { Problem, quote } from '../../core/problem';
import { parcelOf } from '../shared/jobItems';
import { refuseBrokenLoop } from '../shared/loops';
import type { NodeRun } from '../shared/nodeRun';
import { readKeepMs } from '../shared/options';
import { namedQueue, workingQueue } from '../shared/queue';
import { wholeNumber } from '../shared/settings';
import { openStore } from '../shared/store';
import { identityReader, readRule } from './modes';

export const OUTPUTS = ['Enqueued', 'Duplicate'];

export async function enqueue(run: NodeRun): Promise<void> {
	const { settings } = run;
	const stopOnDuplicate =
		settings.choice('options.onDuplicate', ['skip', 'stop'], 'skip') === 'stop';
	refuseBrokenLoop(run, new Map(OUTPUTS.slice(0, stopOnDuplicate ? 1 : 2).entries()));
	const { queue, isTest } = workingQueue(run);
	const request = {
		...readRule(settings),
		token: run.token,
		keepMs: readKeepMs(settings, isTest),
		blocksLane: settings.flag('options.blockOnDead', false),
	};

	const { jobs, claims, queues } = await openStore(run);
	const arrivals = await readArrivals(run, async () => await claims.now());
	if (arrivals.length === 0) return;
	await queues.add(namedQueue(settings));
	if (isTest) await jobs.dropStale(queue.id, TEST_KEEP_MS);
	const placed = await jobs.enqueue(queue.id, {
		...request,
		newcomers: arrivals.map(({ newcomer }) => newcomer),
	});

	for (const [position, { index, newcomer }] of arrivals.entries()) {
		const { outcome, jobId } = placed[position];
		const isDuplicate = outcome === 'seen' || outcome === 'pending';
		if (isDuplicate && stopOnDuplicate) {
			run.reject(index, duplicate(newcomer, outcome, jobId));
			continue;
		}
		run.send(isDuplicate ? 1 : 0, index, () => ({
			status: isDuplicate ? 'duplicate' : 'enqueued',
			reason: outcome,
			jobId,
			queue: queue.name,
			...newcomer.labels,
		}));
	}
}

async function readArrivals(
	run: NodeRun,
	now: () => Promise<number>,
): Promise<Array<{ index: number; newcomer: Newcomer }>> {
	const { settings, context } = run;
	const deduplicate = settings.flag('options.deduplicate', true);
	const readIdentity = await identityReader(run, now);
	const [hasDelay, hasPriority] = [settings.raw('options.delay'), settings.raw('options.priority')];

	return await run.readEach(async (index) => {
		const { key, event, lane } = await readIdentity(index);
		const option = (name: string): unknown => context.getNodeParameter(`options.${name}`, index);
		const newcomer = {
			event: deduplicate ? event?.digest : undefined,
			lane: lane?.digest,
			labels: {
				key: key.text,
				eventId: event === key ? undefined : event?.text,
				group: lane === key ? undefined : lane?.text,
			},
			delayMs: hasDelay ? parseDurationMs(option('delay'), 'Delay', 0) : 0,
			priority: hasPriority ? wholeNumber(option('priority'), 'Priority', -1000, 1000) : 0,
			...pack(await parcelOf(run, index)),
		};
		return { index, newcomer };
	});
}

function duplicate({ labels }: Newcomer, outcome: 'seen' | 'pending', jobId: number): Problem {
	return new Problem(
		'duplicate',
		outcome === 'seen'
			? `The event ${quote(labels.eventId ?? labels.key)} has been enqueued before, as job ${jobId}`
			: `The group ${quote(labels.key)} already has a pending job, ${jobId}`,
		'The other items of the batch were enqueued. To skip duplicates instead, change "On Duplicate".',
	);
}
