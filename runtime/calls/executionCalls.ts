// Stands between n8n's engine and the nodes of a job's execution, and of its sub-workflows.

import escapeHtml from 'escape-html';
import type {
	ExecuteWorkflowData,
	IExecuteFunctions,
	ISupplyDataFunctions,
	NodeOutput,
	SupplyData,
} from 'n8n-workflow';

import { DONE, NOT_SENT, UNCLEAR } from '../../core/calls/outcome';
import { Problem, quote } from '../../core/problem';
import { isInlineTool, requestFor } from '../../n8n/agents';
import { closeFirstOutput } from '../../n8n/engine';
import { restoreOnError } from '../../n8n/errorOutput';
import { interceptNodes, type Interceptor, type Invocation } from '../../n8n/interceptNodes';
import { interceptSubWorkflows, type SubWorkflow } from '../../n8n/subWorkflows';
import { toNodeError } from '../node/nodeRun';
import { continuesOnError, isEnabled } from '../wiring/work';
import { currentCall, type Call } from './call';
import type { Made } from './callPlan';
import { CallScope, type Caller, type CallRules } from './callScope';
import type { Failure } from './failure';
import { GuardRuns } from './guardRuns';
import type { JobHooks } from './jobHooks';
import { isEnqueue, isIntercepted } from './nodeKinds';
import { reopenCalls, retryTargetOf } from './retryTarget';
import { runEnqueue } from './runEnqueue';
import { runNode } from './runNode';
import { runEngineTool, runInlineTool, supplyWatched } from './tools';

/** The entry in the log for a call that has made the execution wait. */
interface WaitingCall {
	node: string;
	id: string;
}

export class ExecutionCalls implements Interceptor {
	readonly scope: CallScope;
	/** Absent if the job starts over. */
	readonly guards?: GuardRuns;
	/** Why the node that ran last has failed. */
	private failure?: Failure;

	private constructor(
		context: IExecuteFunctions,
		rules: CallRules,
		private readonly job: JobHooks | undefined,
		caller?: Caller,
	) {
		this.scope = new CallScope(context, rules, job, caller);
		this.guards = job && new GuardRuns(this.scope, job);
		interceptNodes(context, this);
		this.scope.engine.afterEachNode((node, task) => {
			this.failure = undefined;
			// The nodes after a busy Lock would work on a part of the items, and keep the locks that another job waits for.
			if (job?.isPostponed && node !== this.scope.engine.node)
				this.scope.engine.due.keepOnly(() => false);
			const waiting = caller ? undefined : rules.log.note<WaitingCall>('waiting');
			if (waiting?.node === node.name) {
				rules.log.set(waiting.id, {
					...rules.log.get(waiting.id),
					outcome: 'done',
					wrote: true,
					output: task.data!.main,
				});
				rules.log.setNote('waiting', undefined);
			}
			return Promise.resolve();
		});
	}

	/** Takes over the nodes that run from now on. `context` is the trigger's. */
	static start(context: IExecuteFunctions, rules: CallRules, job?: JobHooks): ExecutionCalls {
		const calls = new ExecutionCalls(context, rules, job);
		interceptSubWorkflows(context, async (subWorkflow) => await calls.runSubWorkflow(subWorkflow));
		return calls;
	}

	covers(type: string): boolean {
		return isIntercepted(type);
	}

	async supply(
		context: ISupplyDataFunctions,
		supply: () => Promise<SupplyData>,
	): Promise<SupplyData> {
		return await supplyWatched(this.scope, context, supply);
	}

	async execute(invocation: Invocation): Promise<NodeOutput> {
		const { context, node } = invocation;
		if (node.type === 'n8n-nodes-base.wait') return await this.wait(invocation);
		if (isInlineTool(context)) return await runInlineTool(this.scope, invocation);
		if (this.scope.defersErrors(node))
			restoreOnError(context, this.scope.engine.graph.named(node.name)!);
		let error: unknown;
		try {
			const { output, failure } = await this.run(invocation);
			if (output !== undefined) return output;
			this.failure = failure;
			if (failure!.mustStop) closeFirstOutput(context);
			const isJobsFailure = !this.scope.caller && (failure!.mustStop || !continuesOnError(node));
			const message = isJobsFailure && (await this.job?.waitOut(failure!));
			if (message) {
				closeFirstOutput(context);
				context.addExecutionHints({
					message: escapeHtml(message),
					type: 'warning',
					location: 'outputPane',
				});
				return [[]];
			}
			error = isJobsFailure && this.job ? await this.job.onFailure(failure!) : failure!.error;
			error ??= new Error(
				`The call for ${failure!.where} may have happened, so it was not made again`,
			);
		} catch (halt) {
			// Or On Error would send the items on as if their work had been done.
			closeFirstOutput(context);
			if (halt instanceof Problem && halt.code === 'workflow_changed') this.job?.giveUp(halt);
			error = halt;
		}
		throw toNodeError(context, error);
	}

	private async run(invocation: Invocation): Promise<Made<NodeOutput>> {
		const { scope } = this;
		const { node, runIndex } = invocation;
		if (isEnqueue(node)) return await runEnqueue(scope, invocation);
		if (isEnabled(node, 'idempotencyGuard'))
			return { output: await (this.guards?.run(invocation) ?? invocation.run()) };
		if (isEnabled(node, 'stopAndError')) return await this.stop(invocation);
		const request = node.rewireOutputLogTo && requestFor(scope.engine.due, node.name, runIndex);
		if (request) return await runEngineTool(scope, invocation, request);
		return await runNode(scope, invocation, (id) => {
			if (!scope.caller)
				scope.rules.log.setNote('waiting', { node: node.name, id } satisfies WaitingCall);
		});
	}

	/** A job can wait for a time in its queue, where no worker's death can lose it. */
	private async wait(invocation: Invocation): Promise<NodeOutput> {
		const [{ context, node }, { job, scope }] = [invocation, this];
		const isTimed = ['timeInterval', 'specificTime'].includes(node.parameters.resume as string);
		if (!job || scope.caller || !isTimed) return await invocation.run();
		const suspend = context.putExecutionToWait.bind(context);
		context.putExecutionToWait = async (until) => {
			if (!job.waitInQueue(until.getTime() - Date.now())) return await suspend(until);
			const message = `The job waits in its queue until ${until.toISOString()}, and then goes on in a new execution.`;
			context.addExecutionHints({ message, location: 'outputPane' });
		};
		return await invocation.run();
	}

	/** Stop and Error asks for another try at the call whose error or answer led to it. */
	private async stop({
		context,
		node,
		sources,
		...invocation
	}: Invocation): Promise<Made<NodeOutput>> {
		const { scope, job } = this;
		const target = job && retryTargetOf(scope, context, sources[0]);
		const items = scope.lineage.itemsAt(sources);
		const isHarmless =
			target?.isPlainError || (target?.takesAllItems && !scope.nodes.hasWritten(target.from.name));
		const ids = scope.caller
			? isHarmless
				? reopenCalls(scope, target.from, items)
				: []
			: ((await job?.onStop(target, items)) ?? []);
		const mayPass = ids.some((id) => scope.rules.log.get(id)!.outcome !== 'refused');
		return await invocation.run().then(
			(output) => ({ output }),
			(error: unknown) => ({
				failure: {
					next: mayPass ? 'retry' : 'refused',
					error,
					id: `${node.name} ${invocation.runIndex}`,
					where: quote(node.name),
					doubts: [],
				},
			}),
		);
	}

	private async runSubWorkflow(subWorkflow: SubWorkflow): Promise<ExecuteWorkflowData> {
		const call = currentCall.getStore();
		if (!call) return await subWorkflow.run();
		const caller = { call, id: call.inner.nextId('workflow') };
		let inside: ExecutionCalls | undefined;
		const run =
			subWorkflow.isAwaited &&
			(await subWorkflow.prepare((context) => {
				inside = new ExecutionCalls(context, this.scope.rules, this.job, caller);
				// The job's own execution starts the Error Workflow when a person is needed.
				if (this.job?.isWatched && !continuesOnError(subWorkflow.caller))
					inside.scope.engine.onEnd((_ending, execution) => execution.skipErrorWorkflow());
			}));
		if (!run) return await runUnwatched(call, subWorkflow);
		try {
			return await currentCall.run(undefined, run);
		} catch (error) {
			if (inside?.failure) call.inner.failures.push(inside.failure);
			throw error;
		}
	}
}

/** A sub-workflow that nobody waits for outlives the job. It counts as one write, as does one that cannot be entered. */
async function runUnwatched(call: Call, subWorkflow: SubWorkflow): Promise<ExecuteWorkflowData> {
	const request = await call.beginUnseenWrite('The sub-workflow');
	try {
		const data = await currentCall.run(undefined, async () => await subWorkflow.run());
		request.result = DONE;
		return data;
	} catch (error) {
		const hasStarted = (error as { executionId?: string }).executionId !== undefined;
		request.result = hasStarted ? UNCLEAR : NOT_SENT;
		throw error;
	}
}
