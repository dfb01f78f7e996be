import { stableTextOf } from '../../core/checkpoints/files';
import { digestOf } from '../../core/ids';
import type { EnqueueResult, JobLabels, NewJob } from '../../core/jobs/newJob';
import { toKey, type Key } from '../../core/keys/key';
import { Problem } from '../../core/problem';
import type { Scope } from '../../core/scope';
import { instanceOf } from '../../n8n/host';
import { valueForItem, type Settings } from '../../n8n/settings';
import { executionStateOf } from '../../runtime/node/executionState';
import type { NodeRun } from '../../runtime/node/nodeRun';
import {
	jobFor,
	jobOptionsReader,
	readCaseless,
	readJobRules,
	readMode,
	type Identity,
	type JobOptions,
} from '../../runtime/queue/jobRules';
import { payloadSoFar } from '../../runtime/queue/runSoFar';
import type { Store } from '../../stores';
import { groupIfAny, rulesFor } from '../fields/groupRules';
import { optionalReader } from '../fields/keyReader';
import { keepsAnswer } from './answers';
import { runsEachItem } from './settings';

/** Keeps the queue from starting a job that this execution is about to take. If it dies first, the job runs after this. */
const RESERVE_MS = 30_000;
/** Long enough for "Retry execution", and short enough for execution IDs to come again after a restore. */
const REMEMBER_EXECUTION_MS = 86_400_000;

interface Arrival {
	index: number;
	identity: Identity;
	options: JobOptions;
}

export interface Stored {
	jobs: Array<{ id: number; indexes: number[] }>;
	duplicates: Array<{ index: number; result: EnqueueResult; labels: JobLabels }>;
	/** Whether there is one job, which waits for this execution to take it. */
	isReserved: boolean;
	/** Whether a job has taken along the nodes that are due beside this one. */
	isWhole: boolean;
}

const isEventIdSet = (settings: Settings): boolean => (settings.raw('eventId') ?? '') !== '';

/** Refuses the items that `storeRun` could not read, so that a mistyped field shows before the workflow is published. */
export async function checkItems(run: NodeRun, settings: Settings): Promise<void> {
	const arrivals = await readArrivals(run, settings, isEventIdSet(settings));
	if (!runsEachItem(settings)) refuseMixed(arrivals);
}

export async function storeRun(
	run: NodeRun,
	settings: Settings,
	{ jobs: store }: Store,
	queue: Scope,
): Promise<Stored> {
	const hasEventId = isEventIdSet(settings);
	const rules = {
		...readJobRules(settings, false, 'options.'),
		...(!hasEventId && { keepMs: REMEMBER_EXECUTION_MS }),
	};
	const stored: Stored = { jobs: [], duplicates: [], isReserved: false, isWhole: false };
	const skip = ({ index, identity }: Arrival, result: EnqueueResult): unknown =>
		stored.duplicates.push({ index, result, labels: { key: identity.key.text } });
	const jobOf = async (arrivals: Arrival[], isAlone: boolean): Promise<NewJob> => {
		const [{ identity, options }] = arrivals;
		const payload = await payloadSoFar(
			run,
			arrivals.map(({ index }) => index),
			isAlone,
		);
		const job = jobFor(settings, identity, payload, options);
		const { keyedByEvent } = job.labels;
		job.labels.keyedByEvent = hasEventId && arrivals.length === 1 ? keyedByEvent : undefined;
		job.labels.keepsResult = (hasEventId && keepsAnswer(run)) || undefined;
		return job;
	};
	const place = (arrivals: Arrival[], result: EnqueueResult): void => {
		if (['seen', 'pending', 'stale'].includes(result.outcome))
			for (const each of arrivals) skip(each, result);
		else stored.jobs.push({ id: result.jobId, indexes: arrivals.map(({ index }) => index) });
	};

	let arrivals = await readArrivals(run, settings, hasEventId);
	if (runsEachItem(settings) && arrivals.length > 1) {
		const jobs: NewJob[] = [];
		for (const each of arrivals) jobs.push(await jobOf([each], false));
		const results = await store.enqueue(queue.id, { ...rules, token: run.token, jobs });
		for (const [at, result] of results.entries()) place([arrivals[at]], result);
		return stored;
	}

	refuseMixed(arrivals);
	const firsts = new Map(arrivals.toReversed().map((each) => [each.identity.event!.digest, each]));
	const repeats = hasEventId
		? arrivals.filter((each) => firsts.get(each.identity.event!.digest) !== each)
		: [];
	if (repeats.length > 0)
		arrivals = arrivals.filter((each) => firsts.get(each.identity.event!.digest) === each);
	// Another execution can bring some of the same events at any moment, so the store decides which are left.
	while (arrivals.length > 0) {
		const job = await jobOf(arrivals, true);
		const isReserved = job.delayMs === 0 && job.runAt === undefined && !rules.debounce;
		const events = [...new Set(arrivals.map(({ identity }) => identity.event!.digest))];
		const [result] = await store.enqueue(queue.id, {
			...rules,
			token: digestOf(run.token, String(arrivals.length)),
			jobs: [{ ...job, delayMs: isReserved ? RESERVE_MS : job.delayMs }],
			moreEvents: events.length > 1 ? events.slice(1) : undefined,
		});
		if (!result.known) {
			place(arrivals, result);
			stored.isReserved = isReserved;
			// Without an Event ID, only this same execution can have stored it before.
			stored.isWhole = stored.jobs.length > 0 || (!hasEventId && result.outcome === 'seen');
			break;
		}
		const known = new Set(result.known.map((at) => events[at]));
		for (const each of arrivals) if (known.has(each.identity.event!.digest)) skip(each, result);
		arrivals = arrivals.filter(({ identity }) => !known.has(identity.event!.digest));
	}
	const jobId = stored.jobs.at(0)?.id ?? stored.duplicates.at(0)?.result.jobId ?? 0;
	for (const each of repeats) skip(each, { outcome: 'seen', jobId });
	stored.duplicates.sort((a, b) => a.index - b.index);
	return stored;
}

async function readArrivals(
	run: NodeRun,
	settings: Settings,
	hasEventId: boolean,
): Promise<Arrival[]> {
	const { context } = run;
	const isOnce = readMode(settings, 'options.') === 'once';
	const caseless = readCaseless(settings);
	const readEvent = optionalReader(run, 'eventId', { label: 'Event ID', allowPlainText: false });
	// In Once, a group only keeps order, so one name for all runs drops nothing.
	const groupRules = { ...rulesFor('Group', settings), ...(isOnce && { allowPlainText: true }) };
	const readGroup = optionalReader(run, 'options.group', groupRules);
	const readTenant = optionalReader(run, 'options.tenant', rulesFor('Tenant', settings));
	const readOptions = jobOptionsReader(settings, {
		zone: context.getTimezone(),
		hasGroup: readGroup !== undefined,
	});
	if (!isOnce && !readGroup)
		throw new Problem(
			'invalid_setting',
			'This "Mode" compares the runs of one group, but there is no "Group"',
			'Fill in "Group", or set "Mode" to "Once".',
		);
	const ownEvent = hasEventId ? undefined : executionEvents(run, runsEachItem(settings));

	return await run.readEach((index) => {
		const event = ownEvent?.(index) ?? toKey(readEvent!(index), caseless.includes('event'));
		const group = readGroup && ((): Key => toKey(readGroup(index), caseless.includes('group')));
		const identity: Identity = {
			...{ key: event, event, caseless, tenant: readTenant && toKey(readTenant(index), false) },
			...(group && (isOnce ? groupIfAny(group) : { group: group() })),
		};
		return {
			index,
			identity,
			options: readOptions((parameter) => valueForItem(context, parameter, index)),
		};
	});
}

/** Without an Event ID every run is new, unless n8n runs the same execution again, as n8n 1 does after a crash. */
function executionEvents(
	{ context, engine, items }: NodeRun,
	forEachItem: boolean,
): (index: number) => Key {
	const id = (executionStateOf(context).firstExecutionId ??= context.getExecutionId());
	const digest = digestOf(
		instanceOf(context),
		String(engine.runIndex),
		stableTextOf(items.map(({ json }) => json)),
	);
	const text = `Execution ${id} (${digest.slice(0, 8)})`;
	return (index) =>
		toKey(forEachItem && items.length > 1 ? `${text}, item ${index + 1}` : text, false);
}

function refuseMixed(arrivals: Arrival[]): void {
	for (const [part, label] of [
		['group', 'Group'],
		['tenant', 'Tenant'],
	] as const) {
		if (new Set(arrivals.map(({ identity }) => identity[part]?.digest)).size <= 1) continue;
		throw new Problem(
			'invalid_setting',
			`"${label}" differs between the items, which are to run together`,
			'Set "Run" to "Once for Each Item".',
		);
	}
}
