import { compileFunction } from 'node:vm';

import { parse, stringify } from 'flatted';

import { until } from '../until';
import type { Modules } from './modules';
import { ProcessedDataRepository } from './processedData';

export interface SavedExecution {
	id: string;
	workflowId: string;
	mode: string;
	status: string;
	/** As n8n keeps it in its database. */
	data: string;
	/** What the next readers get in its place. */
	staleReads?: Array<{ status: string }>;
	/** For a workflow that was given as JSON. */
	source?: any;
	isHidden?: boolean;
	cancel?: () => void;
	kill?: () => void;
	/** As it is now, while the execution runs. */
	flowContext?: () => any;
}

interface Context {
	rootMode?: string;
	/** A sub-workflow gets its caller's. */
	executeWorkflow?: unknown;
	onResponse?: (response: any) => void;
}

/** Sends a request to the `standIn` that its credential names, so that no test reaches a real API. */
function toStandIn({ standIn }: any, type: string, request: any) {
	if (!standIn) throw new Error(`Give the credential ${type} a standIn`);
	const { baseURL = '', url = '', uri = baseURL + url } = request;
	const { pathname, search } = new URL(uri);
	return {
		...request,
		baseURL: undefined,
		[request.uri ? 'uri' : 'url']: standIn + pathname + search,
	};
}

/** Runs executions on n8n's `WorkflowExecute`, and keeps them in memory as n8n does in its database. */
export class Runner {
	readonly workflows = new Map<string, any>();
	readonly credentials = new Map<string, object>();
	readonly executions = new Map<string, SavedExecution>();
	readonly credentialReads: object[] = [];
	readonly processedData = new ProcessedDataRepository();
	/** The workflows whose executions look unsaved to their first few readers. */
	readonly slowToSave = new Set<string>();
	/** By execution: what ends its latest Code node's task. */
	private readonly tasks = new Map<string, (result: object) => void>();
	lastId = 0;

	constructor(
		readonly modules: Modules,
		private readonly url: string,
	) {
		// The real module reads n8n's database.
		modules.replace('n8n/dist/workflow-execute-additional-data', {
			getPublishedWorkflowData: ({ id }: any) => Promise.resolve(this.workflows.get(id)),
			getRunData: ({ id }: any, items: object[], parent: object) =>
				this.subWorkflowData(id, items, parent),
		});
		class ExecutionRepository {}
		class WorkflowRepository {}
		modules.replace('@n8n/db', {
			ExecutionRepository,
			ProcessedDataRepository,
			WorkflowRepository,
		});
		const { Container } = modules.load('@n8n/di');
		Container.set(ProcessedDataRepository, this.processedData);
		// Here, since loading it blocks the process for longer than a lease may take.
		modules.load('@n8n/typeorm');
		Container.set(WorkflowRepository, {
			find: () => Promise.resolve([...this.workflows.values()]),
			findOne: ({ where }: any) => Promise.resolve(this.workflows.get(where.id)),
		});
		Container.set(ExecutionRepository, {
			softDelete: (id: string) => Promise.resolve((this.executions.get(id)!.isHidden = true)),
			findSingleExecution: (id: string) => {
				const saved = this.executions.get(id);
				return Promise.resolve(saved?.staleReads?.pop() ?? saved);
			},
		});
	}

	/** A new copy each time, since the engine changes the nodes that it runs. */
	workflow(id: string, source = this.workflows.get(id)) {
		const { workflow, nodeTypes } = this.modules;
		return new workflow.Workflow({ ...structuredClone(source), nodeTypes });
	}

	/** The data of an execution that begins with these items at a node. */
	dataFrom(node: object, items: object[], rest = {}) {
		return this.modules.workflow.createRunExecutionData({
			executionData: { nodeExecutionStack: [{ node, data: { main: [items] }, source: null }] },
			...rest,
		});
	}

	start(workflowId: string, mode: string, data: object, context: Context = {}, source?: object) {
		const id = String(++this.lastId);
		const saved = { id, workflowId, mode, status: 'new', data: stringify(data), source };
		this.executions.set(id, saved);
		return { id, ended: this.run(saved, context) };
	}

	/** Goes on after a Wait. `items` are what its webhook received. */
	async resume(id: string, items?: object[], listeners = {}) {
		const saved = this.executions.get(id);
		if (saved?.status !== 'waiting') return;
		const data = parse(saved.data);
		if (items) data.executionData.nodeExecutionStack[0].data.main = [items];
		saved.data = stringify(data);
		return await this.run(saved, listeners);
	}

	retry(id: string) {
		const { workflowId, data: text } = this.executions.get(id)!;
		const data = parse(text);
		const tasks = data.resultData.runData[data.resultData.lastNodeExecuted];
		if (tasks?.at(-1)?.error) tasks.pop();
		delete data.resultData.error;
		return this.start(workflowId, 'retry', data);
	}

	stop(id: string): void {
		const saved = this.executions.get(id)!;
		if (saved.status !== 'waiting') return saved.cancel!();
		const data = parse(saved.data);
		const error = new this.modules.workflow.ManualExecutionCancelledError(id);
		data.resultData.error = { ...error, message: error.message };
		Object.assign(saved, { status: 'canceled', data: stringify(data) });
	}

	async stopAll(): Promise<void> {
		const running = [...this.executions.values()].filter(({ status }) => status === 'running');
		for (const { id } of running) this.stop(id);
		await until('the executions to stop', () =>
			running.every(({ status }) => status !== 'running'),
		);
	}

	/** Ends an execution's Code node as n8n does when the task runner dies. */
	killTaskRunner(id: string): void {
		const errors = this.modules.load('n8n/dist/task-runners/errors/task-runner-disconnected-error');
		this.tasks.get(id)!({
			ok: false,
			error: new errors.TaskRunnerDisconnectedError('runner', false),
		});
	}

	async delete(ids: string[]): Promise<void> {
		for (const executionId of ids) {
			const { workflowId } = this.executions.get(executionId)!;
			await this.modules.files.deleteMany([{ type: 'execution', workflowId, executionId }]);
			this.executions.delete(executionId);
		}
	}

	additionalData(workflowId: string, mode: string) {
		return {
			workflowId,
			rootExecutionMode: mode,
			currentNodeExecutionIndex: 0,
			variables: {},
			instanceBaseUrl: this.url,
			webhookBaseUrl: `${this.url}/webhook`,
			webhookWaitingBaseUrl: `${this.url}/webhook-waiting`,
			formWaitingBaseUrl: `${this.url}/form-waiting`,
			credentialsHelper: {
				getDecrypted: (_data: unknown, { id }: any, type: string, ...rest: unknown[]) => {
					// n8n builds one unless it is told in which workflow to evaluate expressions.
					this.credentialReads.push({ workflowId, mode: rest[0], type, buildsSandbox: !rest[3] });
					if (!this.credentials.has(id)) throw new Error(`No credential has the ID ${id}`);
					return this.credentials.get(id);
				},
				getCredentialsProperties: (type: string) => {
					const { load } = this.modules;
					const { className, sourcePath } =
						load('n8n-nodes-base/dist/known/credentials.json')[type] ?? {};
					return sourcePath
						? new (load(`n8n-nodes-base/${sourcePath}`)[className])().properties
						: [];
				},
				getParentTypes: () => [],
				preAuthentication: () => undefined,
				authenticate: toStandIn,
				isCredentialUsableByNode: () => true,
			},
			getRunExecutionData: (id: string) => {
				const saved = this.executions.get(id);
				return Promise.resolve(saved && parse(saved.data));
			},
			executeWorkflow: ({ id, code }: any, caller: any, options: any) =>
				code ? this.runInline(code) : this.runSubWorkflow(id, caller, options),
			getRunnerStatus: () => ({ available: true }),
			startRunnerTask: async (_data: unknown, _type: string, { code }: any, node: any) => {
				const proxy = node.getWorkflowDataProxy(0);
				const names = ['$json', '$input', '$getWorkflowStaticData'];
				const script = compileFunction(`return (async () => { ${code} })()`, names);
				const staticData = (type: string) => node.getWorkflowStaticData(type);
				const ran = script.call(node, proxy.$json, proxy.$input, staticData);
				const killed = new Promise((resolve) => this.tasks.set(node.getExecutionId(), resolve));
				return await Promise.race([ran.then((result: unknown) => ({ ok: true, result })), killed]);
			},
		};
	}

	private subWorkflowData(id: string, items: object[], parentExecution: object) {
		const trigger = Object.values<any>(this.workflow(id).nodes).find(({ type }) =>
			type.endsWith('.executeWorkflowTrigger'),
		);
		return { executionData: this.dataFrom(trigger, items, { parentExecution }) };
	}

	private async runInline(source: any) {
		const data = this.dataFrom(source.nodes[0], [{ json: {} }]);
		const { id, ended } = this.start(source.id, 'integrated', data, {}, source);
		await ended;
		return { executionId: id, data: [null] };
	}

	private async runSubWorkflow(id: string, caller: any, options: any) {
		const { inputData, parentExecution, loadedRunData, doNotWaitToFinish } = options;
		const { executionData } = loadedRunData ?? this.subWorkflowData(id, inputData, parentExecution);
		const { rootExecutionMode: rootMode, executeWorkflow } = caller;
		const { id: executionId, ended } = this.start(id, 'integrated', executionData, {
			rootMode,
			executeWorkflow,
		});
		if (doNotWaitToFinish) return { executionId, data: [null] };
		const { finished, data } = await ended;
		const { error, runData, lastNodeExecuted } = data.resultData;
		const { objectToError } = this.modules.load('n8n/dist/utils/object-to-error');
		if (error && !finished) throw objectToError({ ...error, executionId }, this.workflow(id));
		return { executionId, data: runData[lastNodeExecuted].at(-1).data.main };
	}

	private async run(
		saved: SavedExecution,
		{ rootMode = saved.mode, onResponse, ...inherited }: Context,
	) {
		const { core } = this.modules;
		const { id, workflowId, mode, source = this.workflows.get(workflowId) } = saved;
		const workflow = this.workflow(workflowId, source);
		const hooks = new core.ExecutionLifecycleHooks(mode, id, source);
		if (onResponse) hooks.addHandler('sendResponse', onResponse);
		let onEnd!: (run: any) => void;
		const ended = new Promise<any>((resolve) => {
			onEnd = (run) => {
				this.save(saved, run, workflow.settings);
				if (mode !== 'manual') this.startErrorWorkflow(hooks.workflowData, id, run);
				// n8n goes on only after the handlers that follow its save.
				setImmediate(resolve, run);
			};
		});
		hooks.addHandler('workflowExecuteAfter', onEnd);
		const additionalData = {
			...this.additionalData(workflowId, rootMode),
			...inherited,
			hooks,
			executionId: id,
		};
		saved.status = 'running';
		const engine = new core.WorkflowExecute(additionalData, mode, parse(saved.data));
		const running = engine.processRunExecutionData(workflow);
		saved.flowContext = () => engine.runExecutionData.executionData.contextData.flow;
		saved.cancel = () => running.cancel();
		saved.kill = () => {
			// As when its worker dies: nothing of ours hears of the end, and its leases are no longer renewed.
			hooks.handlers.workflowExecuteAfter.splice(
				0,
				hooks.handlers.workflowExecuteAfter.indexOf(onEnd),
			);
			running.cancel();
		};
		return await ended;
	}

	private startErrorWorkflow({ id, settings, nodes }: any, executionId: string, run: any): void {
		const { error } = parse(stringify(run.data.resultData));
		const isTrigger = ({ type }: any) => type === 'n8n-nodes-base.errorTrigger';
		const target = settings?.errorWorkflow ?? (nodes.some(isTrigger) && id);
		if (!error || !target || run.mode === 'error') return;
		const trigger = Object.values(this.workflow(target).nodes).find(isTrigger)!;
		const json = { execution: { id: executionId, error }, workflow: { id } };
		this.start(target, 'error', this.dataFrom(trigger, [{ json }]));
	}

	private save(saved: SavedExecution, { status, data, waitTill }: any, settings: any): void {
		if (this.slowToSave.has(saved.workflowId))
			saved.staleReads = Array(3).fill({ status: 'running' });
		Object.assign(saved, { status, data: stringify(data) });
		if (status === 'success' && settings.saveDataSuccessExecution === 'none')
			this.executions.delete(saved.id);
		const waitMs = waitTill - Date.now();
		if (waitTill && waitMs < 2 ** 31) setTimeout(() => void this.resume(saved.id), waitMs).unref();
	}
}
