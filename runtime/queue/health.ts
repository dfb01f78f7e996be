import { LRUCache } from 'lru-cache';
import type { IExecuteFunctions, ITriggerFunctions } from 'n8n-workflow';

import { asProblem, Problem, quote, StoreFault } from '../../core/problem';
import { detourItem, stopWith } from '../../n8n/detours';
import { idOf } from '../../n8n/graph';
import { usesEngine2 } from '../../n8n/host';
import { nodeErrorOf } from '../../n8n/nodeError';

const REMIND_EVERY_MS = 3_600_000;

/** n8n starts a trigger that it could not publish five times over. */
const refusedLately = new LRUCache<string, true>({ max: 1000, ttl: 60_000 });

export function warnerOf(
	context: Pick<IExecuteFunctions, 'getWorkflow' | 'getNode' | 'logger'>,
): (message: string) => void {
	const workflowId = context.getWorkflow().id;
	return (message) => context.logger.warn(`${context.getNode().name}: ${message}`, { workflowId });
}

/** n8n 2 leaves the webhooks of such a workflow answering, so its executions must say that nothing runs. */
export function reportRefusedPublish(context: ITriggerFunctions, error: unknown): void {
	const problem = asProblem(error);
	const key = `${context.getWorkflow().id} ${idOf(context.getNode())} ${problem.message}`;
	if (refusedLately.has(key)) return;
	refusedLately.set(key, true);
	failExecution(context, problem, 'Put this right, and publish the workflow again.');
}

/** Says that a trigger cannot work: at once in the log, and then with a failed execution each hour. */
export class Health {
	/** Since when each of the trigger's tasks has been failing. */
	private readonly failingSince = new Map<string, number>();
	private reported?: { task: string; code: string; at: number };

	constructor(
		private readonly context: ITriggerFunctions,
		/** How long a fault of the store may last before an execution says so. */
		private readonly graceMs: number,
	) {}

	/** Notes how a round of one of the trigger's tasks has gone, and passes its outcome on. */
	async follow<T>(task: string, round: Promise<T>): Promise<T> {
		try {
			const result = await round;
			this.failingSince.delete(task);
			if (this.reported?.task === task) this.reported = undefined;
			return result;
		} catch (error) {
			this.fail(task, error);
			throw error;
		}
	}

	fail(task: string, error: unknown): void {
		const [problem, now] = [asProblem(error), performance.now()];
		const { failingSince, reported } = this;
		if (failingSince.size === 0) warnerOf(this.context)(problem.withRemedy);
		if (!failingSince.has(task)) failingSince.set(task, now);
		if (!isRefusal(error) && now - failingSince.get(task)! < this.graceMs) return;
		const isNews = !reported || (reported.task === task && reported.code !== problem.code);
		if (!isNews && now - reported.at < REMIND_EVERY_MS) return;
		this.reported = { task, code: problem.code, at: now };
		failExecution(this.context, problem, 'The trigger keeps trying, and what is stored waits.');
	}
}

/** Whether an error will last until somebody changes something. */
export function isRefusal(error: unknown): error is Problem {
	return error instanceof Problem && !(error instanceof StoreFault);
}

function failExecution(context: ITriggerFunctions, cause: Problem, next: string): void {
	const message = `${quote(context.getNode().name)} cannot do its work. ${cause.message}`;
	sayInExecution(context, new Problem(cause.code, message, `${next} ${cause.remedy}`));
}

/** Starts an execution that only fails, since that is what people look at and what starts the Error Workflow. */
export function sayInExecution(context: ITriggerFunctions, problem: Problem): void {
	// The other nodes would take the report for an item.
	if (!usesEngine2(context)) context.emit([[{ json: detourItem(stopWith(problem)) }]]);
}

/** The same for when no execution can run. n8n 1 cannot save one that has not, so there it is only in the log. */
export function sayWithoutWorker(context: ITriggerFunctions, problem: Problem): void {
	warnerOf(context)(problem.withRemedy);
	context.saveFailedExecution?.(nodeErrorOf(context.getNode(), problem));
}
