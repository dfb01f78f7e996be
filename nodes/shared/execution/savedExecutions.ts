// With engine.ts and dueNodes.ts, the only code that reaches past n8n's public interfaces.

import { LRUCache } from 'lru-cache';
import type { FunctionsBase, IRunExecutionData } from 'n8n-workflow';

import type { Ending, Unfinished } from '../../../core/ending';
import { digestOf } from '../../../core/ids';
import { Problem } from '../../../core/problem';
import { endingOf } from './endings';
import type { ExecutionState } from './executionState';

export type Host = Pick<FunctionsBase, 'getInstanceId' | 'logger'>;

type Read = (id: string) => Promise<IRunExecutionData | undefined>;

/** n8n can mark a resumed execution as crashed and leave its data as it was. */
const LONGEST_SILENCE_MS = 86_400_000;
/** From our record of a Wait to n8n's, which takes a moment unless the worker dies in between. */
const LONGEST_SAVE_MS = 5 * 60_000;
/** After n8n has been down, it needs time to resume the executions that came due meanwhile. */
const CATCH_UP_MS = 15 * 60_000;

const unknown = (message: string): Unfinished => ({
	kind: 'unfinished',
	reason: 'wait_expired',
	message,
});

export const UNSAVED = unknown(
	"n8n has not saved how the execution ended after its Wait. Have the workflow's settings save executions, or add a Complete node.",
);
const SILENT = unknown('The execution had not ended a day after its Wait did.');
const DIED_UNSAVED: Unfinished = {
	kind: 'unfinished',
	reason: 'crashed',
	message: 'The worker died as the Wait began, before n8n had saved the execution.',
};
const DIED_AFTER_WAIT: Unfinished = {
	kind: 'unfinished',
	reason: 'crashed',
	message: 'The Wait was over, but n8n lost the execution before it could go on.',
};

interface Suspension {
	/** Whether the store has the execution as suspended on this instance. */
	isSuspended?: boolean;
	/** Asked if the Wait is over, and the execution would hold its job again before all else. */
	isLost?: () => boolean;
}

/** When this process first saw a suspended execution's data as it is now, showing neither a Wait nor an end. */
const unchangedSince = new LRUCache<string, number>({ max: 100_000 });

export function unsupportedN8n(): Problem {
	return new Problem(
		'unsupported_n8n',
		'This version of n8n does not let the node follow its execution',
		'Update n8n-nodes-idempotency-guard, or go back to a version of n8n that it supports.',
	);
}

/** Tells n8n instances apart that share a store, since their execution IDs overlap. */
export function instanceOf(host: Host): string {
	return digestOf(host.getInstanceId());
}

/** Reads how other executions ended. No hook tells of one that a Wait has suspended. */
export class SavedExecutions {
	readonly instance: string;
	readonly warn: (message: string) => void;
	private readonly read: Read;

	constructor(host: Host) {
		const { additionalData } = host as { additionalData?: { getRunExecutionData?: Read } };
		if (!additionalData?.getRunExecutionData) throw unsupportedN8n();
		const { logger } = host;
		this.read = additionalData.getRunExecutionData;
		this.instance = instanceOf(host);
		this.warn = (message) => logger.warn(`Idempotency Guard: ${message}`);
	}

	/** Gives nothing while the execution waits or runs. One that is suspended may not seem to run for ever. */
	async endOf(
		id: string,
		{ isSuspended, isLost }: Suspension = {},
	): Promise<{ ending: Ending; state?: ExecutionState } | undefined> {
		const data = await this.read(id);
		if (!data) return { ending: UNSAVED };
		const flow = data.executionData?.contextData.flow as
			{ idempotency?: ExecutionState } | undefined;
		const state = flow?.idempotency;
		const ending = endingIn(data) ?? (isSuspended ? endingIfUnchanged(id, data) : undefined);
		if (ending) return { ending, state };
		const isOverdue = isSuspended && state?.jobs?.checkpoints && isWaitOver(data);
		return isOverdue && isLost?.() ? { ending: DIED_AFTER_WAIT, state } : undefined;
	}

	/** The node that an execution failed at and those still due, if n8n has saved it as failed. */
	async nodesDueAtFailure(id: string): Promise<string[] | undefined> {
		const { resultData, executionData } = (await this.read(id)) ?? {};
		const { nodeExecutionStack = [], waitingExecution = {} } = executionData ?? {};
		if (!resultData?.error || !resultData.lastNodeExecuted || nodeExecutionStack.length === 0)
			return undefined;
		const due = nodeExecutionStack.map(({ node }) => node.name);
		return [resultData.lastNodeExecuted, ...due, ...Object.keys(waitingExecution)];
	}
}

/** Works out how an execution ended from its saved data, which has no status. */
function endingIn(data: IRunExecutionData): Ending | undefined {
	// First, because stopping a waiting execution leaves its `waitTill`.
	const { error } = data.resultData;
	if (error) return endingOf(/Cancelled/.test(error.name) ? 'canceled' : 'error', data);
	if (!data.waitTill)
		return data.executionData?.nodeExecutionStack.length === 0
			? endingOf('success', data)
			: undefined;
	const isOverdue = Date.now() - new Date(data.waitTill).getTime() > LONGEST_SILENCE_MS;
	return isOverdue && performance.now() > CATCH_UP_MS ? SILENT : undefined;
}

/** n8n clears the time when a webhook ends the Wait, and leaves it when the time has come. */
function isWaitOver({ waitTill }: IRunExecutionData): boolean {
	return !waitTill || new Date(waitTill).getTime() < Date.now();
}

/** When n8n marks an execution as crashed without an error, its data looks as if it were still running. */
function endingIfUnchanged(id: string, data: IRunExecutionData): Unfinished | undefined {
	if (data.waitTill) return undefined;
	const nodeRuns = Object.values(data.resultData.runData).flat().length;
	const key = `${id} ${nodeRuns}`;
	const since = unchangedSince.get(key) ?? performance.now();
	unchangedSince.set(key, since);
	const [limitMs, ending] =
		nodeRuns === 0 ? [LONGEST_SAVE_MS, DIED_UNSAVED] : [LONGEST_SILENCE_MS, SILENT];
	return performance.now() - since > limitMs ? ending : undefined;
}
