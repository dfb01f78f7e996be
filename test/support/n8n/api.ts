import { parse } from 'flatted';
import type { Pool } from 'pg';

import { until } from '../until';
import { N8N_1 } from './install';
import type { Workflow } from './workflow';

export const OWNER = { email: 'owner@example.com', password: 'Loopback-0nly' };

export interface Item {
	json: any;
	binary?: any;
	pairedItem?: any;
}

/** A finished or suspended execution, as n8n saved it. */
export class Execution {
	readonly id: string;
	readonly status: string;
	readonly data: any;

	constructor(saved: any) {
		this.id = String(saved.id);
		this.status = saved.status;
		this.data = parse(saved.data);
	}

	get error(): { message: string; description?: string } | undefined {
		return this.data.resultData.error;
	}

	runsOf(node: string): any[] {
		return this.data.resultData.runData[node] ?? [];
	}

	/** What left one output of a node, over all its runs. */
	items(node: string, output = 0): Item[] {
		return this.runsOf(node).flatMap((run) => run.data?.main[output] ?? []);
	}

	details(node: string, output = 0): any[] {
		return this.items(node, output).map(({ json }) => json.idempotency);
	}

	hints(node: string): string {
		return this.runsOf(node)
			.flatMap((run) => run.hints ?? [])
			.map(({ message }) => message)
			.join('\n');
	}
}

const UNDER_WAY = ['new', 'running'];

/** The HTTP interface that n8n's editor uses. */
export class Api {
	private cookie = '';

	constructor(
		readonly url: string,
		private readonly database: Pool,
		readonly version: string,
	) {}

	/** n8n 2 calls only a published sub-workflow, and n8n 1 cannot publish one. */
	get publishesSubWorkflows(): boolean {
		return this.version !== N8N_1;
	}

	async request(method: string, path: string, body?: object): Promise<any> {
		const response = await fetch(`${this.url}/rest${path}`, {
			method,
			headers: { 'content-type': 'application/json', cookie: this.cookie, connection: 'close' },
			body: JSON.stringify(body),
		});
		const text = await response.text();
		if (!response.ok) throw new Error(`${method} ${path} gave ${response.status}: ${text}`);
		this.cookie = response.headers.get('set-cookie')?.split(';')[0] ?? this.cookie;
		return JSON.parse(text).data;
	}

	async setUpOwner(): Promise<void> {
		await this.request('POST', '/owner/setup', { ...OWNER, firstName: 'Demo', lastName: 'Owner' });
	}

	async logIn(): Promise<void> {
		await this.request('POST', '/login', {
			emailOrLdapLoginId: OWNER.email,
			password: OWNER.password,
		});
	}

	async addCredential(
		type: string,
		data: object,
		name = type,
	): Promise<{ id: string; name: string }> {
		const { id } = await this.request('POST', '/credentials', { name, type, data });
		return { id, name };
	}

	async save(workflow: Workflow): Promise<string> {
		return (await this.request('POST', '/workflows', { ...workflow, active: false })).id;
	}

	async activate(id: string): Promise<void> {
		const { versionId } = await this.request('GET', `/workflows/${id}`);
		await this.request('POST', `/workflows/${id}/activate`, { versionId });
		await this.published(id);
	}

	async deactivate(id: string): Promise<void> {
		await this.request('POST', `/workflows/${id}/deactivate`, {});
		await this.published(id);
	}

	/** n8n 2 starts and stops a workflow's triggers only after it has answered. */
	protected async published(id: string): Promise<void> {
		if (this.version === N8N_1) return;
		const { triggers } = await until('the publication', async () => {
			const publication = await this.request('GET', `/workflows/${id}/publication-status`);
			return publication.status !== 'in_progress' && publication;
		});
		const failed = triggers.find(({ status }: any) => status === 'failed');
		if (failed) throw new Error(failed.errorMessage);
	}

	/** How many executions are waiting for a worker, or running. */
	async unfinished(): Promise<number> {
		const { rows } = await this.database.query(
			"SELECT FROM execution_entity WHERE status IN ('new', 'running')",
		);
		return rows.length;
	}

	/** Oldest first. From n8n's database, since its interface gives a hundred at most. */
	async executionsOf(workflowId: string): Promise<Array<{ id: string; status: string }>> {
		const { rows } = await this.database.query(
			'SELECT e.id::text, status FROM execution_entity AS e WHERE "workflowId" = $1 AND "deletedAt" IS NULL ORDER BY e.id',
			[workflowId],
		);
		return rows;
	}

	/** Waits until the workflow has had that many executions and none is under way. */
	async settled(workflowId: string, count: number, limitMs?: number) {
		const all = async () => {
			const executions = await this.executionsOf(workflowId);
			const busy = executions.some(({ status }) => UNDER_WAY.includes(status));
			return executions.length >= count && !busy && executions;
		};
		return await until(`${count} execution(s) to end`, all, limitMs);
	}

	/** Waits until an execution has ended or, unless `pastWaits`, suspended. */
	async outcome(id: string, { pastWaits = false } = {}): Promise<Execution> {
		const pending = pastWaits ? [...UNDER_WAY, 'waiting'] : UNDER_WAY;
		await until(`execution ${id} to end`, async () => {
			const status = await this.statusOf(id);
			return status !== undefined && !pending.includes(status);
		});
		return new Execution(await this.request('GET', `/executions/${id}`));
	}

	/** Leaves out an empty wake-up that has been taken off the list meanwhile. */
	async outcomesOf(ended: Array<{ id: string }>): Promise<Execution[]> {
		const saved = await Promise.all(
			ended.map(({ id }) => this.request('GET', `/executions/${id}`)),
		);
		return saved.filter(Boolean).map((each) => new Execution(each));
	}

	/** Presses "Retry execution". */
	async retry({ id }: { id: string }): Promise<Execution> {
		return await this.outcome((await this.request('POST', `/executions/${id}/retry`, {})).id);
	}

	/** Does what n8n's recovery does to an execution whose process has died. Its data stays as it is. */
	async markCrashed(id: string): Promise<void> {
		const sql = `UPDATE execution_entity SET status = 'crashed', "waitTill" = NULL WHERE id = $1`;
		await this.database.query(sql, [id]);
	}

	protected async statusOf(id: string): Promise<string | undefined> {
		const sql = 'SELECT status FROM execution_entity WHERE id = $1';
		return (await this.database.query(sql, [id])).rows[0]?.status;
	}
}
