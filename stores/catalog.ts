import { digestOf } from '../core/ids';
import { toScope, type Scope } from '../core/scope';
import type { Sender } from './operations';
import { listOf } from './wire';

const REMEMBER_MS = 60_000;

export interface Entry extends Scope {
	/** What lists show. A Guard's own scope is named after IDs, which tell nobody anything. */
	label: string;
}

/** The production scopes of claims, or the queues, that a store has seen. */
export class Catalog {
	private readonly id: string;
	private readonly added = new Set<string>();
	private addedSince = 0;

	constructor(
		private readonly sender: Sender,
		private readonly realm: 'claims' | 'jobs',
	) {
		this.id = digestOf('catalog', realm);
	}

	/**
	 * Call it before the first write there, or alerts would not know where to look. It costs a round
	 * trip once a minute, so that a store which was emptied learns the name again.
	 */
	async add({ id, name }: Scope, label = name): Promise<void> {
		if (performance.now() - this.addedSince > REMEMBER_MS) {
			this.added.clear();
			this.addedSince = performance.now();
		}
		const entry = JSON.stringify({ name, label });
		if (this.added.has(entry)) return;
		await this.sender.run('add_name', this.id, { id, entry });
		this.added.add(entry);
	}

	async list(): Promise<Entry[]> {
		return listOf(await this.sender.run('list_names', this.id, {}))
			.map((entry) => JSON.parse(entry) as Omit<Entry, 'id'>)
			.map(({ name, label }) => ({ ...toScope(name, this.realm), label }))
			.sort((a, b) => a.label.localeCompare(b.label));
	}
}
