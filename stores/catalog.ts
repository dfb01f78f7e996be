import { digestOf } from '../core/ids';
import { toScope, type Scope } from '../core/scope';
import type { Transport } from './operations';
import type { Outbox } from './outbox';
import { listOf } from './wire';

const REMEMBER_MS = 60_000;

export interface CatalogEntry extends Scope {
	/** What lists show. A node's own scope or queue is named after IDs, which users would not recognise. */
	label: string;
}

/** The production scopes of claims, or the queues, that a store has seen. */
export class Catalog {
	private readonly id: string;
	private readonly added = new Set<string>();
	private addedSince = 0;

	constructor(
		private readonly transport: Transport,
		private readonly kind: 'claims' | 'jobs',
		/** Its queues are listed too, so that rows under a mistyped name are seen. */
		private readonly outbox?: Outbox,
	) {
		this.id = digestOf('catalog', kind);
	}

	/**
	 * Call it before the first write there, or alerts would not know where to look. It costs a round
	 * trip once a minute, so that a store which was emptied learns the name again. Without a label,
	 * it keeps the one that it has.
	 */
	async add({ id, name }: Scope, label?: string): Promise<void> {
		if (performance.now() - this.addedSince > REMEMBER_MS) {
			this.added.clear();
			this.addedSince = performance.now();
		}
		const entry = JSON.stringify({ name, label: label ?? name });
		if (this.added.has(entry)) return;
		await this.transport.run('add_name', this.id, { id, entry, ifAbsent: label === undefined });
		this.added.add(entry);
	}

	async list(): Promise<CatalogEntry[]> {
		const known = listOf(await this.transport.run('list_names', this.id, {}))
			.map((entry) => JSON.parse(entry) as Omit<CatalogEntry, 'id'>)
			.map(({ name, label }) => ({ ...toScope(name, this.kind), label }));
		const others = ((await this.outbox?.queues()) ?? [])
			.filter(({ id }) => !known.some((each) => each.id === id))
			.map((queue) => ({ ...queue, label: queue.name }));
		return [...known, ...others].sort((a, b) => a.label.localeCompare(b.label));
	}
}
