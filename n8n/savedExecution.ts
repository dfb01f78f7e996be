import type { ExecutionStatus, IContextObject, IRun, IRunExecutionData } from 'n8n-workflow';

import type { Ending } from '../core/ending';
import { endingOf } from './endings';
import { serviceOf, unsupportedN8n, type Host } from './host';

export interface SavedExecution {
	ending: Ending;
	flowContext?: IContextObject;
	/** The node that it failed at and those still due. */
	dueAtFailure?: string[];
}

interface Repository {
	findSingleExecution(id: string): Promise<{ status: ExecutionStatus } | undefined>;
	softDelete(id: string): Promise<unknown>;
}

const CRASHED: Ending = {
	kind: 'unfinished',
	reason: 'crashed',
	message: 'The worker died as the Wait began or ended.',
};

/** Reads an execution from n8n's database. Gives nothing if n8n does not have it. */
export async function readExecution(
	host: Host,
	id: string,
): Promise<SavedExecution | 'unfinished' | undefined> {
	// The data alone would not do: n8n can mark an execution as crashed and leave its data as it was.
	const status = await statusOf(id);
	if (!status) return undefined;
	if (['new', 'running', 'waiting'].includes(status)) return 'unfinished';
	const { additionalData } = host as {
		additionalData?: { getRunExecutionData?(id: string): Promise<IRunExecutionData | undefined> };
	};
	if (!additionalData?.getRunExecutionData) throw unsupportedN8n();
	const data = await additionalData.getRunExecutionData(id);
	if (!data) return undefined;

	const { error, lastNodeExecuted } = data.resultData;
	const { nodeExecutionStack = [], waitingExecution = {}, contextData } = data.executionData ?? {};
	// An error of n8n's own, about a worker that it has lost, belongs to no node.
	const isCrash = status === 'crashed' || (status === 'error' && !lastNodeExecuted);
	const due = nodeExecutionStack.map(({ node }) => node.name);
	return {
		ending: isCrash ? CRASHED : endingOf(status, data),
		flowContext: contextData?.flow,
		dueAtFailure:
			error && lastNodeExecuted && due.length > 0
				? [lastNodeExecuted, ...due, ...Object.keys(waitingExecution)]
				: undefined,
	};
}

async function statusOf(id: string): Promise<ExecutionStatus | undefined> {
	return (await executions().findSingleExecution(id))?.status;
}

/** Takes an execution off the list, as n8n does with one that is not to be saved. Its pruning deletes it. */
export async function hideExecution(id: string): Promise<void> {
	await executions().softDelete(id);
}

/** What an execution has left for the trigger that started it. */
export function customDataOf(run?: IRun): Record<string, string | undefined> {
	return run?.data.resultData.metadata ?? {};
}

function executions(): Repository {
	return serviceOf<Repository>('@n8n/db', 'ExecutionRepository');
}
