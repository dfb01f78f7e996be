import { digestOf } from '../core/ids';
import type { Scope } from '../core/scope';
import type { Connection } from './connection';
import { listOf } from './wire';

const QUEUES = digestOf('catalog', 'queues');
const REMEMBER_MS = 60_000;

/** The names of the queues in a store, for the editor's list. No guarantee depends on it. */
export class Catalog {
	private readonly added = new Set<string>();
	private addedSince = 0;

	constructor(private readonly connection: Connection) {}

	/** Costs a round trip once a minute, so that a store which was emptied learns the name again. */
	async add({ id, name }: Scope): Promise<void> {
		if (performance.now() - this.addedSince > REMEMBER_MS) {
			this.added.clear();
			this.addedSince = performance.now();
		}
		if (this.added.has(id)) return;
		await this.connection.run('add_name', QUEUES, { id, name: JSON.stringify(name) });
		this.added.add(id);
	}

	async list(): Promise<string[]> {
		const names = listOf<string>(await this.connection.run('list_names', QUEUES, {}));
		return names.map((name) => JSON.parse(name) as string).sort();
	}
}
