// Gets us into the executions of sub-workflows, before their first node runs.

import type {
	ExecuteWorkflowData,
	ExecuteWorkflowOptions,
	IExecuteFunctions,
	IExecuteWorkflowInfo,
	INode,
	IWorkflowBase,
	IWorkflowExecuteAdditionalData,
	IWorkflowExecutionDataProcess,
} from 'n8n-workflow';

import { randomToken } from '../core/ids';
import { detourItem, detourOf } from './detours';
import { shareSecrets } from './executionSecrets';
import { requireFromN8n } from './host';

/** n8n's request to run a sub-workflow. */
export interface SubWorkflow {
	/** Whether the caller waits for it to end. */
	isAwaited: boolean;
	/** The node that starts it. */
	caller: INode;
	run(): Promise<ExecuteWorkflowData>;
	/**
	 * Gives a way to run it that calls `onEnter` first, with the context of a node in it. Gives nothing
	 * if this n8n does not allow that.
	 */
	prepare(onEnter: Enter): Promise<SubWorkflow['run'] | undefined>;
}

type Enter = (context: IExecuteFunctions) => void;
type Load = (
	info: IExecuteWorkflowInfo,
	parentId: string,
	settings?: object,
) => Promise<IWorkflowBase>;

interface Loader {
	/** n8n 1 has only the last of these three. */
	getDraftWorkflowData?: Load;
	getPublishedWorkflowData?: Load;
	getWorkflowData: Load;
	getRunData(
		workflow: IWorkflowBase,
		input?: object[],
		parent?: object,
	): Promise<IWorkflowExecutionDataProcess> | IWorkflowExecutionDataProcess;
}

const entering = new Map<string, Enter>();

/** Hands `handle` each sub-workflow that this execution starts, and those that they start. `context` is one of our nodes'. */
export function interceptSubWorkflows(
	context: IExecuteFunctions,
	handle: (subWorkflow: SubWorkflow) => Promise<ExecuteWorkflowData>,
): void {
	const { additionalData } = context as unknown as {
		additionalData: IWorkflowExecuteAdditionalData;
	};
	const [real, ours] = [additionalData.executeWorkflow, context.getNode()];
	additionalData.executeWorkflow = async (info, data, options) =>
		await handle({
			isAwaited: !options.doNotWaitToFinish,
			caller: options.node ?? ours,
			run: async () => await real(info, data, options),
			async prepare(onEnter) {
				const token = randomToken();
				// If the workflow cannot be loaded, n8n's own attempt will say why.
				const loaded = await load(info, options, ours, token).catch(() => undefined);
				if (!loaded) return undefined;
				return async () => {
					entering.set(token, (inside) => {
						shareSecrets(context, inside);
						onEnter(inside);
					});
					return await real(info, data, { ...options, ...loaded }).finally(() =>
						entering.delete(token),
					);
				};
			},
		});
}

/** Loads a sub-workflow as n8n would, and puts a run of our node before its first. */
async function load(
	info: IExecuteWorkflowInfo,
	options: ExecuteWorkflowOptions,
	{ type, typeVersion }: INode,
	token: string,
): Promise<Partial<ExecuteWorkflowOptions>> {
	const n8n = requireFromN8n('n8n/dist/workflow-execute-additional-data') as Loader;
	const isDraft = ['manual', 'chat'].includes(options.executionMode ?? '');
	const read =
		(isDraft ? n8n.getDraftWorkflowData : n8n.getPublishedWorkflowData) ?? n8n.getWorkflowData;
	const loadedWorkflowData = await read(
		info,
		options.parentWorkflowId,
		options.parentWorkflowSettings,
	);
	const loadedRunData = await n8n.getRunData(
		loadedWorkflowData,
		options.inputData,
		options.parentExecution,
	);
	const stack = loadedRunData.executionData!.executionData!.nodeExecutionStack;
	stack.unshift({
		// Under the first node's name, so that the workflow itself stays as it is.
		node: { ...stack[0].node, type, typeVersion, parameters: {}, disabled: false },
		data: { main: [[{ json: detourItem({ kind: 'subWorkflow', token }) }]] },
		source: null,
	});
	return { loadedWorkflowData, loadedRunData };
}

/** Returns whether this run of one of our nodes was only there to enter a sub-workflow. */
export function enterSubWorkflow(context: IExecuteFunctions): boolean {
	const detour = detourOf(context.getExecuteData());
	if (detour?.kind !== 'subWorkflow') return false;
	entering.get(detour.token)?.(context);
	return true;
}
