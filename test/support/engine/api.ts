import { randomUUID } from 'node:crypto';

import { Api } from '../n8n/api';
import { hasAddress } from '../n8n/workflow';
import type { Runner } from './runner';

type Route = (id: string, body: any) => unknown;

/** When a workflow is published again, n8n 2 restarts a trigger only if one of these has changed. */
const registrationOf = ({ id, name, type, typeVersion, credentials, parameters }: any) =>
	JSON.stringify([id, name, type, typeVersion, credentials, parameters]);

/** The part of n8n's HTTP interface that tests use, answered in this process. */
export class InProcessApi extends Api {
	/** The published workflows, each with what stops its triggers, by their registrations. */
	readonly active = new Map<string, Map<string, (() => Promise<void>) | undefined>>();

	/** The workflows whose test URL waits for a request. */
	readonly listening = new Set<string>();

	private readonly routes: Record<string, Route> = {
		'POST credentials': (_id, { data }) => this.add(this.runner.credentials, () => data),
		'PATCH credentials': (id, { data }) => this.runner.credentials.set(id, data),
		'POST workflows': (_id, body) => this.add(this.runner.workflows, (id) => ({ ...body, id })),
		'GET workflows': (id) => this.runner.workflows.get(id),
		'PATCH workflows': (id, changes) => Object.assign(this.runner.workflows.get(id), changes),
		'POST workflows activate': (id) => this.publish(id),
		'POST workflows deactivate': (id) =>
			this.unpublish(id).then(() => this.callWebhookMethod(id, 'delete')),
		'POST workflows archive': () => undefined,
		'DELETE workflows': async (id) => {
			await this.runner.delete((await this.executionsOf(id)).map((execution) => execution.id));
			this.runner.workflows.delete(id);
		},
		'POST workflows run': (id, body) => this.runInEditor(id, body),
		'GET executions': (id) => this.runner.executions.get(id),
		'POST executions retry': (id) => ({ id: this.runner.retry(id).id }),
		'POST executions': (_delete, { ids }) => this.runner.delete(ids),
		'POST executions stop': (id) => this.runner.stop(id),
		'POST dynamic-node-parameters': (_id, body) => this.search(body),
	};

	constructor(
		url: string,
		private readonly runner: Runner,
	) {
		super(url, undefined as never, '');
	}

	override async request(method: string, path: string, body?: object): Promise<any> {
		const [, resource, id, ...action] = path.split('/');
		const route = this.routes[[method, resource, ...action].join(' ')];
		if (!route) throw new Error(`Only real n8n answers ${method} ${path}`);
		return await route(id, body && JSON.parse(JSON.stringify(body)));
	}

	override executionsOf(id: string) {
		const all = [...this.runner.executions.values()];
		return Promise.resolve(
			all.filter(({ workflowId, isHidden }) => workflowId === id && !isHidden),
		);
	}

	protected override statusOf(id: string) {
		return Promise.resolve(this.runner.executions.get(id)?.status);
	}

	protected override async published(): Promise<void> {}

	private add(table: Map<string, unknown>, make: (id: string) => object) {
		const id = randomUUID();
		table.set(id, make(id));
		return { id };
	}

	/** Stops a workflow's triggers, and starts them as n8n does when it starts. */
	async restart(id: string): Promise<void> {
		await this.unpublish(id);
		await this.publish(id, 'init');
	}

	private async publish(
		id: string,
		mode = this.active.has(id) ? 'update' : 'activate',
	): Promise<void> {
		const { core, nodeTypes } = this.runner.modules;
		const workflow = this.runner.workflow(id);
		for (const node of this.runner.workflows.get(id).nodes) this.refuseIssues(node);
		if (mode !== 'init') this.runner.workflows.get(id).activeVersionId = randomUUID();
		const closers = this.active.get(id) ?? new Map();
		this.active.set(id, closers);
		const registrations = workflow.getTriggerNodes().map(registrationOf);
		for (const [registration, close] of closers) {
			if (registrations.includes(registration)) continue;
			closers.delete(registration);
			await close?.();
		}
		await this.callWebhookMethod(id, 'checkExists');
		for (const node of workflow.getTriggerNodes()) {
			if (node.type.startsWith('n8n-nodes-base.') || closers.has(registrationOf(node))) continue;
			const emit = ([items]: any, _response: unknown, done: any) =>
				void this.runner
					.start(id, 'trigger', this.runner.dataFrom(node, items))
					.ended.then(done?.resolve);
			const data = this.runner.additionalData(id, 'trigger');
			const context = new core.TriggerContext(workflow, node, data, 'trigger', mode, emit);
			const { closeFunction } = await nodeTypes.getByName(node.type).trigger.call(context);
			closers.set(registrationOf(node), closeFunction);
		}
	}

	private async callWebhookMethod(id: string, method: 'checkExists' | 'delete'): Promise<void> {
		const { core, nodeTypes } = this.runner.modules;
		const workflow = this.runner.workflow(id);
		for (const node of Object.values<any>(workflow.nodes)) {
			const data = this.runner.additionalData(id, 'trigger');
			const context = new core.HookContext(workflow, node, data, 'trigger', 'activate');
			await nodeTypes.getByName(node.type).webhookMethods?.setup?.[method].call(context);
		}
	}

	private refuseIssues(node: any): void {
		const { workflow, nodeTypes } = this.runner.modules;
		const { description } = nodeTypes.getByNameAndVersion(node.type, node.typeVersion);
		const { properties } = description;
		const issues = workflow.NodeHelpers.getNodeParametersIssues(properties, node, description);
		if (issues) throw new Error(`Cannot publish workflow: ${JSON.stringify(issues)}`);
	}

	private async unpublish(id: string): Promise<void> {
		for (const close of this.active.get(id)?.values() ?? []) await close?.();
		this.active.delete(id);
	}

	private runInEditor(id: string, { triggerToStartFrom, destinationNode }: any) {
		const workflow = this.runner.workflow(id);
		if (
			!workflow.pinData?.[triggerToStartFrom.name] &&
			hasAddress(workflow.getNode(triggerToStartFrom.name))
		)
			return { waitingForWebhook: Boolean(this.listening.add(id)) };
		const target = destinationNode?.nodeName;
		const data = this.runner.dataFrom(workflow.getNode(triggerToStartFrom.name), [{ json: {} }], {
			resultData: { runData: {}, pinData: workflow.pinData },
			startData: target && {
				destinationNode,
				runNodeFilter: [...workflow.getParentNodes(target), target],
			},
		});
		return { executionId: this.runner.start(id, 'manual', data).id };
	}

	private async search({ nodeTypeAndVersion, currentNodeParameters, methodName, ...rest }: any) {
		const { core, workflow, nodeTypes } = this.runner.modules;
		const node = {
			...{ name: 'Node', type: nodeTypeAndVersion.name, typeVersion: nodeTypeAndVersion.version },
			...{ parameters: currentNodeParameters, credentials: rest.credentials },
		};
		const context = new core.LoadOptionsContext(
			new workflow.Workflow({ nodes: [node], connections: {}, nodeTypes }),
			node,
			{ ...this.runner.additionalData('', 'internal'), currentNodeParameters },
			rest.path,
		);
		return await nodeTypes
			.getByName(node.type)
			.methods.listSearch[methodName].call(context, rest.filter);
	}
}
