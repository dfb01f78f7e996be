// Anybody can send requests without end, so what they put into the log and the execution list is bounded.

import { LRUCache } from 'lru-cache';
import type { FunctionsBase, IDataObject, IWebhookFunctions } from 'n8n-workflow';

import { Problem } from '../../core/problem';
import { REFUSALS, type RefusalReason } from '../../core/senders/requestCounts';
import { Spacing } from '../../core/spacing';
import { detourItem, stopWith } from '../../n8n/detours';
import { usesEngine2 } from '../../n8n/host';
import { warnerOf } from '../../runtime/queue/health';
import type { Tasks } from '../../runtime/queue/tasks';

const MINUTE_MS = 60_000;

type Context = Pick<FunctionsBase, 'getWorkflow' | 'getNode'>;

const spacings = new LRUCache<string, Spacing>({ max: 10_000 });
const used = new Map<string, number>();

const keyOf = (context: Context, kind: string): string =>
	`${context.getWorkflow().id} ${context.getNode().name} ${kind}`;

/** Whether this node, in this process, has made fewer than `most` such reports in this period. Counts one. */
export function mayReport(
	context: IWebhookFunctions,
	kind: string,
	most: number,
	periodMs = MINUTE_MS,
): boolean {
	const key = keyOf(context, kind);
	const count = used.get(key) ?? 0;
	if (count === 0) setTimeout(() => used.delete(key), periodMs).unref();
	used.set(key, count + 1);
	return count < most;
}

/** On "Engine 2.0" the nodes that follow would take the execution's input for an event. */
export const mayStartExecution: typeof mayReport = (context, ...limit) =>
	!usesEngine2(context) && mayReport(context, ...limit);

export function logSparingly(context: IWebhookFunctions, problem: Problem): void {
	if (mayReport(context, problem.code, 1)) warnerOf(context)(problem.withRemedy);
}

/** Whether an execution is to tell of a trouble now. The first does at once, and the next ever less often. */
export function isReportDue(
	context: Context,
	kind: string,
	shortestMs: number,
	longestMs: number,
): boolean {
	const key = keyOf(context, kind);
	const spacing = spacings.get(key) ?? new Spacing(shortestMs, longestMs);
	spacings.set(key, spacing);
	return !usesEngine2(context) && spacing.tryUse();
}

/** Now and then gives the input of an execution that fails, since a wrong secret would otherwise leave Executions empty. */
export function reportRefusal(
	context: Context,
	reason: RefusalReason,
	remedy = REFUSALS[reason].remedy,
): IDataObject | undefined {
	if (!isReportDue(context, reason, MINUTE_MS, 60 * MINUTE_MS)) return undefined;
	const problem = new Problem(
		reason,
		`A request was refused, because ${REFUSALS[reason].because}`,
		`${remedy} Then have the sender send it again. If it did not come from your sender, do nothing. Further refusals are reported only now and then.`,
	);
	return detourItem(stopWith(problem));
}

/** An intake server can start no execution. It counts what it refuses, and the trigger reports that. */
export async function followRefusals(tasks: Tasks, queue: string): Promise<void> {
	const { context, store } = tasks;
	let seenAt: number | undefined;
	await tasks.require(async () => {
		const { run } = (await store.webhooks.countRequests(queue)) ?? {};
		const json = run && run.lastAt > (seenAt ?? Infinity) && reportRefusal(context, run.reason);
		seenAt = run?.lastAt ?? 0;
		if (json) context.emit([[{ json }]]);
	});
}
