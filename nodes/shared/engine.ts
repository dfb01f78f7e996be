// The one file that reaches past IExecuteFunctions into n8n-core's execution context.

import { createRequire } from 'node:module';

import type { ExecutionLifecycleHooks } from 'n8n-core';
import type {
	IExecuteFunctions,
	INode,
	IRun,
	IRunData,
	IRunExecutionData,
	Workflow,
} from 'n8n-workflow';

import type { Reason } from '../../core/claims/store';
import type { Ending } from '../../core/ending';
import { Problem } from '../../core/problem';
import { Graph } from './graph';

interface Internals {
	workflow: Workflow;
	runExecutionData: IRunExecutionData;
	runIndex: number;
	additionalData: { hooks: ExecutionLifecycleHooks; rootExecutionMode?: string };
}

const EDITOR_MODES = ['manual', 'evaluation'];
const TIMEOUT_CODES = ['ECONNABORTED', 'ETIMEDOUT', 'ESOCKETTIMEDOUT'];

/**
 * Turns off, for this run, the node settings under which n8n puts items on the first output by
 * itself. n8n reads them from the execute data after the node has run.
 */
export function closeFirstOutput(context: IExecuteFunctions): void {
	const data = context.getExecuteData();
	data.node = {
		...data.node,
		onError: 'stopWorkflow',
		continueOnFail: false,
		alwaysOutputData: false,
	};
}

/** What a node needs to know about the execution around it. */
export class Engine {
	readonly graph: Graph;
	/** This node as the user saved it. */
	readonly node: INode;
	private readonly internals: Internals;

	constructor(private readonly context: IExecuteFunctions) {
		const { workflow, runExecutionData, runIndex, additionalData } = context as Partial<Internals>;
		if (
			!workflow?.connectionsBySourceNode ||
			!runExecutionData?.resultData?.runData ||
			runIndex === undefined ||
			!Array.isArray(additionalData?.hooks?.handlers?.workflowExecuteAfter)
		) {
			throw new Problem(
				'unsupported_n8n',
				'This version of n8n does not let the node follow its execution',
				'Update n8n-nodes-idempotency-guard, or go back to a version of n8n that it supports.',
			);
		}
		this.internals = { workflow, runExecutionData, runIndex, additionalData };
		this.graph = new Graph(workflow.nodes, workflow.connectionsBySourceNode);
		this.node = workflow.nodes[context.getExecuteData().node.name];
	}

	/** The same object for every node until the execution ends or suspends, and never after. */
	get stint(): object {
		return this.internals.additionalData.hooks;
	}

	get runIndex(): number {
		return this.internals.runIndex;
	}

	get runData(): IRunData {
		return this.internals.runExecutionData.resultData.runData;
	}

	get isEditorRun(): boolean {
		const { rootExecutionMode = '' } = this.internals.additionalData;
		return (
			EDITOR_MODES.includes(this.context.getMode()) || EDITOR_MODES.includes(rootExecutionMode)
		);
	}

	/** Whether n8n would replay a crashed execution from its middle, past the nodes before. */
	get replaysFromMiddle(): boolean {
		const own = this.internals.workflow.settings.saveExecutionProgress ?? 'DEFAULT';
		const byDefault = /^(true|1)$/i.test(process.env.EXECUTIONS_DATA_SAVE_ON_PROGRESS ?? '');
		if (!(own === 'DEFAULT' ? byDefault : own)) return false;
		const inQueueMode = process.env.EXECUTIONS_MODE === 'queue' || process.argv.includes('worker');
		const n8n = createRequire(__filename)('n8n-workflow/package.json') as { version: string };
		return inQueueMode && n8n.version.startsWith('1.');
	}

	/** Calls the handler when the execution ends or suspends. The handler must not throw. */
	onEnd(handler: (ending: Ending) => Promise<void>): void {
		// First, because handlers run in order with no catch, and n8n's own save can throw.
		this.internals.additionalData.hooks.handlers.workflowExecuteAfter.unshift(handlerFor(handler));
	}
}

// Outside the class, so that the handler does not keep a node's context alive.
function handlerFor(handler: (ending: Ending) => Promise<void>): (run: IRun) => Promise<void> {
	return async (run) => await handler(endingOf(run));
}

function endingOf(run: IRun): Ending {
	if (run.status === 'waiting' && run.waitTill) {
		return { kind: 'waiting', forMs: Math.max(0, new Date(run.waitTill).getTime() - Date.now()) };
	}
	if (run.status === 'success') {
		return { kind: 'success', partial: Boolean(run.data.startData?.destinationNode) };
	}
	const { message = 'The execution was stopped', description } = run.data.resultData.error ?? {};
	return {
		kind: 'unfinished',
		reason: reasonOf(run),
		message: description ? `${message}: ${description}` : message,
	};
}

function reasonOf(run: IRun): Reason {
	const error = run.data.resultData.error as { name?: string; httpCode?: string } | undefined;
	if (error?.name === 'TimeoutExecutionCancelledError') return 'timed_out';
	// A request that got no answer in time may well have been carried out.
	if (TIMEOUT_CODES.includes(error?.httpCode ?? '')) return 'timed_out';
	return run.status === 'error' ? 'failed' : 'stopped';
}
