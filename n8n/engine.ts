import type {
	IDataObject,
	IExecuteData,
	IExecuteFunctions,
	IN8nHttpFullResponse,
	INode,
	IRun,
	IRunData,
	IRunExecutionData,
	ISourceData,
	ITaskData,
	ITriggerFunctions,
	Workflow,
} from 'n8n-workflow';

import type { Ending } from '../core/ending';
import { detourOf, type Detour } from './detours';
import { DueNodes } from './dueNodes';
import { EndedExecution } from './endedExecution';
import { endingOf } from './endings';
import { hasErrorWorkflow, type WorkflowHooks } from './errorWorkflow';
import { ExecutionData } from './executionData';
import { Graph } from './graph';
import { instanceOf, requireFromN8n, unsupportedEngine2, unsupportedN8n } from './host';
import { StaticData } from './staticData';

/** The part of n8n-core's `ExecutionLifecycleHooks` that is used. */
interface Hooks extends WorkflowHooks {
	handlers: {
		workflowExecuteAfter: Array<(run: IRun) => Promise<void> | void>;
		nodeExecuteAfter: Array<(name: string, task: ITaskData) => Promise<void>>;
		sendResponse?: Array<(response: IN8nHttpFullResponse) => void>;
	};
}

interface Internals {
	workflow: Workflow;
	node: INode;
	runExecutionData: IRunExecutionData;
	runIndex: number;
	additionalData: { hooks?: Hooks; rootExecutionMode?: string; currentNodeExecutionIndex?: number };
}

const EDITOR_MODES = ['manual', 'evaluation'];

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
	// n8n's "Engine 2.0" asks the context instead.
	context.continueOnFail = () => false;
}

/** An object that stays the same when "Retry On Fail" runs the node again. */
export function nodeRunKeyOf(context: IExecuteFunctions): object {
	return context.getExecuteData();
}

/** Older agents share their own execute data with all calls to their tools. */
export function closeToolOutput(context: IExecuteFunctions): void {
	if (context.getExecuteData().node.name === context.getNode().name) closeFirstOutput(context);
}

/** What a node needs to know about the execution around it. */
export class Engine {
	readonly graph: Graph;
	/** This node as the user saved it. */
	readonly node: INode;
	private readonly internals: Internals;

	constructor(
		private readonly context: IExecuteFunctions,
		/** What the self-check has found this n8n to do differently. */
		private readonly difference?: string,
	) {
		this.internals = context as unknown as Internals;
		const { workflow, node } = this.internals;
		this.graph = graphOf(context);
		// Not from the execute data, which for a tool can be its agent's.
		this.node = workflow.nodes[node.name];
	}

	/** An object that all nodes share until the execution ends or suspends. A resumed execution has a new one. */
	get sessionKey(): object {
		return this.internals.additionalData.hooks ?? this.internals.additionalData;
	}

	/** Not by the hooks, which later releases give to "Engine 2.0" and never call. It does not count node runs. */
	get hasHooks(): boolean {
		return !this.difference && Boolean(this.internals.additionalData.currentNodeExecutionIndex);
	}

	private get handlers(): Hooks['handlers'] {
		if (this.hasHooks) return this.internals.additionalData.hooks!.handlers;
		throw this.difference ? unsupportedN8n(this.difference) : unsupportedEngine2();
	}

	get hasErrorWorkflow(): boolean {
		return hasErrorWorkflow(this.internals.additionalData.hooks!);
	}

	/** Where this node's input came from. */
	get source(): ISourceData | null | undefined {
		return this.context.getExecuteData().source?.main[0];
	}

	hasRun({ name }: INode): boolean {
		return Object.hasOwn(this.runData, name);
	}

	get runIndex(): number {
		return this.internals.runIndex;
	}

	/** The runs of nodes that have finished, as expressions see them. Only this folder changes them. */
	get runData(): Readonly<IRunData> {
		return this.internals.runExecutionData.resultData.runData;
	}

	/** The entry that n8n has taken from its due nodes for this run. */
	get running(): IExecuteData {
		return this.context.getExecuteData();
	}

	/** For each of this node's inputs, the output that its items come from. */
	get sources(): Array<ISourceData | null> {
		return this.context.getExecuteData().source?.main ?? [];
	}

	/** The execution that called this sub-workflow. */
	get parentExecutionId(): string | undefined {
		return this.internals.runExecutionData.parentExecution?.executionId;
	}

	/** Whether this is the editor's "Execute step", which stops short of what follows. */
	get isPartial(): boolean {
		return Boolean(this.internals.runExecutionData.startData?.destinationNode);
	}

	/** Set if n8n runs this node only because we put it on its stack. */
	get detour(): Detour | undefined {
		return detourOf(this.running);
	}

	get due(): DueNodes {
		return new DueNodes(this.internals.workflow, this.internals.runExecutionData);
	}

	get data(): ExecutionData {
		return new ExecutionData(this.internals.runExecutionData, this.graph);
	}

	get lastNodeName(): string | undefined {
		return this.internals.runExecutionData.resultData.lastNodeExecuted;
	}

	/** Whether the node that is running has made the execution wait. */
	get isAboutToWait(): boolean {
		return Boolean(this.internals.runExecutionData.waitTill);
	}

	/** Whether a node has tools connected to it, as an agent may. */
	hasTools({ name }: INode): boolean {
		const inputs = this.internals.workflow.connectionsByDestinationNode[name];
		return (inputs?.ai_tool ?? []).some((connections) => connections?.length);
	}

	/** The language model that is connected to a node, as to an agent or a chain. */
	modelOf({ name }: INode): INode | undefined {
		const { workflow } = this.internals;
		const [connection] = workflow.connectionsByDestinationNode[name]?.ai_languageModel?.[0] ?? [];
		return connection && workflow.nodes[connection.node];
	}

	followStaticData(): StaticData {
		return new StaticData(this.internals.workflow);
	}

	/** Has n8n number the coming runs of nodes after all that it holds, which is the order of its logs. */
	continueNumbering(): void {
		const tasks = Object.values(this.runData).flat();
		this.internals.additionalData.currentNodeExecutionIndex =
			tasks.reduce((last, { executionIndex }) => Math.max(last, executionIndex), 0) + 1;
	}

	/** Undoes what `returnAfterWait` did, and has those nodes of ours run next. */
	goOnAfterWait(then: string[] = []): void {
		const { due, graph, internals } = this;
		const { startData } = internals.runExecutionData;
		const [{ node, metadata }] = due.stack;
		// n8n disables a node whose wait is over. If this entry missed that, it has missed the data too.
		if (startData?.runNodeFilter && !node.disabled && !(metadata && 'resumeError' in metadata))
			throw unsupportedN8n();
		delete startData?.runNodeFilter;
		this.continueNumbering();
		for (const name of then) due.detour(graph.named(name)!, { kind: 'resume' });
	}

	get isEditorRun(): boolean {
		const { additionalData, runExecutionData } = this.internals;
		return [
			this.context.getMode(),
			additionalData.rootExecutionMode,
			// "Retry execution" has a mode of its own, and these keep the first one.
			runExecutionData.executionData?.runtimeData?.source,
			runExecutionData.parentExecution?.executionContext?.source,
		].some((mode = '') => EDITOR_MODES.includes(mode));
	}

	/** Whether n8n would replay a crashed execution from its middle, past the nodes before. */
	get replaysFromMiddle(): boolean {
		const own = this.internals.workflow.settings.saveExecutionProgress ?? 'DEFAULT';
		const byDefault = /^(true|1)$/i.test(process.env.EXECUTIONS_DATA_SAVE_ON_PROGRESS ?? '');
		if (!(own === 'DEFAULT' ? byDefault : own)) return false;
		const inQueueMode = process.env.EXECUTIONS_MODE === 'queue' || process.argv.includes('worker');
		const n8n = requireFromN8n('n8n-workflow/package.json') as { version: string };
		return inQueueMode && n8n.version.startsWith('1.');
	}

	/** Calls the handler after each node that lets the execution go on. n8n waits for it. */
	afterEachNode(handler: (node: INode, task: ITaskData) => Promise<void>): void {
		const { workflow, runExecutionData } = this.internals;
		this.handlers.nodeExecuteAfter.unshift(async (name, task) => {
			// A node that failed has no output, and the parts of an AI node have none of the kind `main`.
			if (task.data?.main && !runExecutionData.waitTill) await handler(workflow.nodes[name], task);
		});
	}

	/** Calls the handler with each answer that a node sends to the execution's caller. */
	onResponse(handler: (response: IN8nHttpFullResponse) => void): void {
		this.internals.additionalData.hooks!.handlers.sendResponse?.unshift(handler);
	}

	/** Calls the handler when the execution ends or suspends. The handler must not throw. */
	onEnd(handler: EndHandler): void {
		const { workflow, additionalData } = this.internals;
		const handlers = this.handlers.workflowExecuteAfter;
		// First, because handlers run in order with no catch, and n8n's own save can throw.
		handlers.unshift(
			handlerFor(handler, additionalData.hooks!, workflow, instanceOf(this.context)),
		);
	}
}

type EndHandler = (ending: Ending, execution: EndedExecution) => Promise<void> | void;

// Outside the class, so that the handler does not keep a node's context alive.
function handlerFor(
	handler: EndHandler,
	hooks: Hooks,
	workflow: Workflow,
	instance: string,
): (run: IRun) => Promise<void> {
	return async (run) => {
		const ending: Ending =
			run.status === 'waiting' ? { kind: 'waiting', instance } : endingOf(run.status, run.data);
		const afterSave = (last: () => void): unknown => hooks.handlers.workflowExecuteAfter.push(last);
		await handler(ending, new EndedExecution(run, workflow, hooks, afterSave));
	};
}

/** The workflow around a node, also outside an execution. */
export function graphOf(context: Pick<ITriggerFunctions, 'getNode'>): Graph {
	const { workflow } = context as Partial<Internals>;
	if (!workflow?.connectionsBySourceNode) throw unsupportedN8n();
	return new Graph(workflow.nodes, workflow.connectionsBySourceNode);
}

/** Evaluates expressions as if this were the node's input. A trigger's context has none. */
export function evaluatorFor(context: object, json: IDataObject): (expression: string) => unknown {
	const withInput = Object.create(context, {
		connectionInputData: { value: [{ json }] },
	}) as Pick<IExecuteFunctions, 'evaluateExpression'>;
	return (expression) => withInput.evaluateExpression(expression, 0);
}
