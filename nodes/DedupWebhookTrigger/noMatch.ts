// A mistyped "Event Types" drops every event, and the sender is told that all is well.

import type { FunctionsBase, IDataObject } from 'n8n-workflow';

import { digestOf } from '../../core/ids';
import { Problem, quote, quoteList } from '../../core/problem';
import { detourItem } from '../../n8n/detours';
import type { Settings } from '../../n8n/settings';
import { lately } from '../../runtime/node/lately';
import type { NodeRun } from '../../runtime/node/nodeRun';
import { openStore } from '../../runtime/node/openStore';
import type { Store } from '../../stores';
import { passesInGrace } from './grace';
import type { ReadEvents } from './intake';
import { WebhookQueue } from './queue';
import { isReportDue } from './reports';

const HOUR_MS = 3_600_000;

const filterIn = (settings: Settings): string => settings.text('options.eventTypes');

/** Notes what the filter made of a request. Now and then gives the input of an execution, if it has never let an event through. */
export async function reportNoMatch(
	context: Pick<FunctionsBase, 'getWorkflow' | 'getNode'>,
	settings: Settings,
	store: Store,
	queue: string,
	{ jobs, droppedTypes }: ReadEvents,
): Promise<IDataObject | undefined> {
	const filter = digestOf(filterIn(settings));
	const id = digestOf(queue, context.getNode().id);
	if (jobs.some(({ fault }) => !fault)) {
		const note = async (): Promise<void> => await store.matchedFilters.write(id, { filter });
		return void (await lately(store, `matched ${id} ${filter}`, note));
	}
	if (jobs.length > 0 || droppedTypes.length === 0) return undefined;
	const check = async (): Promise<boolean> => await hasMatched(store, queue, id, filter);
	if (await lately(store, `has matched ${id} ${filter}`, check)) return undefined;
	if (!isReportDue(context, filter, HOUR_MS, 24 * HOUR_MS)) return undefined;
	return detourItem({ kind: 'noMatch', types: [...new Set(droppedTypes)].slice(0, 10) });
}

/** Runs in that execution. It first waits a while, since a sender often tells of one action in several events. */
export async function failWithoutMatch(run: NodeRun, types: string[]): Promise<void> {
	const { context, settings } = run;
	const store = await openStore(run);
	const { id: queue } = await new WebhookQueue(context, settings).in(store);
	const id = digestOf(queue, context.getNode().id);
	const filter = digestOf(filterIn(settings));
	if (await passesInGrace(run, async () => await hasMatched(store, queue, id, filter))) return;
	throw new Problem(
		'no_match',
		`"Event Types" has dropped every event so far, the latest of the type ${quoteList(types)}`,
		`It lets only ${quote(filterIn(settings))} through. If that is mistyped, correct it, publish, and have the sender send those events again. If it is right, do nothing: these reports end with the first event that matches.`,
	);
}

async function hasMatched(
	store: Store,
	queue: string,
	id: string,
	filter: string,
): Promise<boolean> {
	const matched = await store.matchedFilters.read(id);
	if (matched) return matched.filter === filter;
	// Its events have come before filters were noted, or by another node.
	return (await store.history.counters(queue)).totals.done > 0;
}
