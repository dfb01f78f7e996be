import { randomUUID } from 'node:crypto';

import { toScope } from '../../../core/scope';
import { toStoreSettings } from '../../../stores/credentials';
import type { Store } from '../../../stores';
import { Receiver } from '../receiver';
import { SECRET, signed } from '../senders';
import type { StoreName } from '../servers';
import { until } from '../until';
import type { Api, Execution } from './api';
import type { Cluster } from './cluster';
import { guard, hasAddress, isWebhookTrigger, localise, type Workflow } from './workflow';

export const CREDENTIAL_TYPES = { postgres: 'idempotencyPostgres', redis: 'idempotencyRedis' };

/** One user's corner of a cluster: an empty schema or prefix, a credential for it, and a provider. */
export class Site {
	/** A way into the store that does not go through n8n. */
	readonly direct: Store;
	private readonly deployed: Deployed[] = [];

	private constructor(
		readonly cluster: Cluster,
		readonly store: StoreName,
		readonly provider: Receiver,
		/** As a node refers to it. */
		readonly credentials: object,
		/** As the user typed it. */
		readonly credential: Record<string, string | number>,
	) {
		this.direct = cluster.createStore(toStoreSettings(store, credential));
	}

	static async open(cluster: Cluster, store: StoreName, changes = {}): Promise<Site> {
		const namespace = `site_${randomUUID().slice(0, 8)}`;
		if (store === 'postgres') await cluster.spareSchemas?.reuseAs(namespace);
		const data = {
			...cluster.stores[store].credential,
			[store === 'postgres' ? 'schema' : 'prefix']: namespace,
			...changes,
		};
		const type = CREDENTIAL_TYPES[store];
		const credential = await cluster.api.addCredential(type, data, `${store} ${namespace}`);
		return new Site(cluster, store, await Receiver.start(), { [type]: credential }, data);
	}

	async deploy(
		source: Workflow,
		{ active = true, secret = { secret: SECRET } }: { active?: boolean; secret?: object } = {},
	): Promise<Deployed> {
		const { store, credentials, provider, cluster } = this;
		const workflow = localise(source, {
			store,
			credentials,
			providerUrl: provider.url,
			path: randomUUID(),
		});
		for (const node of workflow.nodes.filter(isWebhookTrigger)) {
			const type = 'idempotencyWebhookSecret';
			if (node.parameters.check !== 'none' && node.parameters.sender !== 'mollie')
				node.credentials = {
					...credentials,
					[type]: await cluster.api.addCredential(type, secret),
				};
		}
		const deployed = new Deployed(cluster.api, await cluster.api.save(workflow), workflow);
		if (active) await deployed.activate();
		this.deployed.push(deployed);
		return deployed;
	}

	/** Edits the store's credential. `direct` stays as it was. */
	async changeCredential(changes: object): Promise<void> {
		const [[type, { id, name }]] = Object.entries(this.credentials);
		const data = { ...this.credential, ...changes };
		await this.cluster.api.request('PATCH', `/credentials/${id}`, { name, type, data });
	}

	/** Saves a workflow as the editor imports or duplicates it: with new IDs, and the same paths. */
	async deployCopy({ workflow }: Deployed, change?: (copy: Workflow) => void) {
		const copy: Workflow = JSON.parse(JSON.stringify(workflow));
		for (const node of copy.nodes) node.id = randomUUID();
		change?.(copy);
		const deployed = new Deployed(this.cluster.api, await this.cluster.api.save(copy), copy);
		this.deployed.push(deployed);
		return deployed;
	}

	/** What the editor would list for a scope or a queue. */
	async search(methodName: 'searchScopes' | 'searchQueues', filter: string) {
		const { results } = await this.cluster.api.request(
			'POST',
			'/dynamic-node-parameters/resource-locator-results',
			{
				nodeTypeAndVersion: { name: guard().type, version: 1 },
				path: 'parameters.scope',
				currentNodeParameters: { store: this.store },
				...{ credentials: this.credentials, methodName, filter },
			},
		);
		return results;
	}

	async counts(queue: string) {
		return await this.direct.jobs.count(toScope(queue, 'jobs').id);
	}

	async pause(queue: string): Promise<void> {
		await this.direct.jobs.setPaused(toScope(queue, 'jobs').id, true);
	}

	async resume(queue: string): Promise<void> {
		await this.direct.jobs.setPaused(toScope(queue, 'jobs').id, false);
	}

	/** Waits until a queue holds only dead jobs, and returns how many. */
	async drained(queue: string, limitMs?: number): Promise<number> {
		const counts = async () => {
			const { waiting, delayed, running, suspended, dead } = await this.counts(queue);
			return waiting + delayed + running + suspended === 0 && { dead };
		};
		return (await until(`the queue ${queue} to drain`, counts, limitMs)).dead;
	}

	async close(): Promise<void> {
		// Those that only answer webhooks are idle from here on anyway.
		const selfStarting = this.deployed.filter(({ workflow }) =>
			workflow.nodes.some(({ type }) =>
				/((schedule|Queue|Webhook|Alert)Trigger|durableRun)$/.test(type),
			),
		);
		for (const each of selfStarting) if (!each.isDeleted) await each.deactivate();
		this.provider.close();
		await this.direct.close();
		await this.cluster.disconnect?.(toStoreSettings(this.store, this.credential));
		if (this.store === 'postgres') this.cluster.spareSchemas?.add(this.credential.schema as string);
	}
}

/** A saved workflow. */
export class Deployed {
	isDeleted = false;

	constructor(
		private readonly api: Api,
		readonly id: string,
		readonly workflow: Workflow,
	) {}

	/** The address of the webhook node with that name, or of the first. */
	url(name?: string): string {
		return `${this.api.url}/webhook/${this.webhookNode(name).parameters.path}`;
	}

	/** The name of the first webhook node's own queue. */
	get queue(): string {
		return this.queueOf(this.webhookNode().name!);
	}

	/** The name of that node's own queue. */
	queueOf(name: string): string {
		return `${this.id}/${this.workflow.nodes.find((each) => each.name === name)!.id}`;
	}

	private webhookNode(name?: string) {
		const webhooks = this.workflow.nodes.filter(hasAddress);
		return webhooks.find((each) => each.name === name) ?? webhooks[0];
	}

	/** Presses "Listen for test event", and returns the test URL. */
	async listen(): Promise<string> {
		await this.api.request('POST', `/workflows/${this.id}/run`, {
			workflowData: await this.api.request('GET', `/workflows/${this.id}`),
			triggerToStartFrom: { name: this.webhookNode().name },
		});
		return this.url().replace('/webhook/', '/webhook-test/');
	}

	async activate(): Promise<void> {
		await this.api.activate(this.id);
	}

	async deactivate(): Promise<void> {
		await this.api.deactivate(this.id);
	}

	async delete(): Promise<void> {
		await this.deactivate();
		await this.api.request('POST', `/workflows/${this.id}/archive`, {});
		await this.api.request('DELETE', `/workflows/${this.id}`);
		this.isDeleted = true;
	}

	/** The executions that have failed so far, oldest first. */
	async failures(): Promise<Execution[]> {
		const failed = (await this.executions()).filter(({ status }) => status === 'error');
		return await Promise.all(failed.map(({ id }) => this.api.outcome(id)));
	}

	/** Waits for an execution that has failed with that text in its message. */
	async failure(text: string) {
		return await until(
			`an execution that says "${text}"`,
			async () => (await this.failures()).find(({ error }) => error?.message.includes(text))?.error,
		);
	}

	/** Changes the workflow as a user would in the editor, and publishes it. */
	async edit(change: (workflow: Workflow) => Workflow | void): Promise<void> {
		const { nodes, connections } = change(this.workflow) ?? this.workflow;
		await this.api.request('PATCH', `/workflows/${this.id}`, { nodes, connections });
		await this.activate();
	}

	/** To a Dedup Webhook Trigger, it sends as that node's sender would. */
	async send(json: unknown, { headers = {}, to = '', url = '' } = {}) {
		const node = this.webhookNode(to);
		const request = { url: url || this.url(to), body: JSON.stringify(json) };
		const signature = isWebhookTrigger(node) && signed(node.parameters.sender ?? 'stripe', request);
		const response = await fetch(request.url, {
			method: 'POST',
			headers: {
				'content-type': 'application/json',
				connection: 'close',
				...signature,
				...headers,
			},
			body: request.body,
		});
		const text = await response.text();
		return { status: response.status, body: text && JSON.parse(text) };
	}

	/** Sends a webhook and returns its execution's ID. Not for two calls at once. */
	async start(body: unknown, options = {}): Promise<string> {
		const before = Number((await this.executions()).at(-1)?.id ?? 0);
		const answer = await this.send(body, options);
		if (answer.status === 404) throw new Error(answer.body.message);
		const next = async () => (await this.executions()).find(({ id }) => Number(id) > before);
		return (await until('an execution', next)).id;
	}

	/** Sends a webhook and waits for its execution to end or suspend. */
	async run(body: unknown, options = {}): Promise<Execution> {
		return await this.api.outcome(await this.start(body, options));
	}

	/** Runs the workflow as the editor does, with the webhook's output pinned to that body. */
	async runInEditor(body: unknown, request = {}): Promise<Execution> {
		const pinData = { Webhook: [{ json: { body } }] };
		const workflowData = await this.api.request('PATCH', `/workflows/${this.id}`, { pinData });
		const { executionId } = await this.api.request('POST', `/workflows/${this.id}/run`, {
			workflowData,
			triggerToStartFrom: { name: 'Webhook' },
			...request,
		});
		return await this.api.outcome(executionId);
	}

	async executions() {
		return await this.api.executionsOf(this.id);
	}

	async settled(count: number, limitMs?: number) {
		return await this.api.settled(this.id, count, limitMs);
	}

	/** Waits for that many executions to end, and returns them all. */
	async outcomes(count: number): Promise<Execution[]> {
		return await this.api.outcomesOf(await this.settled(count));
	}
}
