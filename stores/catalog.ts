import { digestOf } from '../core/ids';
import { toScope, type Scope } from '../core/scope';
import type { Transport } from './operations';
import type { Outbox } from './outbox';
import { listOf } from './wire';

const REMEMBER_MS = 60_000;
const MOST_FORMER_LABELS = 10;

export interface CatalogEntry extends Scope {
	/** What lists show. A node's own scope or queue is named after IDs, which users would not recognise. */
	label: string;
	/** The latest first. Saved workflows may still have one typed in. */
	formerLabels?: string[];
}

type Stored = Omit<CatalogEntry, 'id'>;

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
		const asked = JSON.stringify([name, label]);
		if (this.added.has(asked)) return;
		await (label === undefined
			? this.write(id, { name, label: name }, true)
			: this.setLabel({ id, name }, label));
		this.added.add(asked);
	}

	async setLabel({ id, name }: Scope, label: string): Promise<void> {
		const known = (await this.read({ id })).at(0);
		if (known?.label === label) return;
		const formerLabels = [known?.label ?? name, ...(known?.formerLabels ?? [])]
			.filter((each) => each !== label && each !== name)
			.slice(0, MOST_FORMER_LABELS);
		await this.write(id, { name, label, ...(formerLabels.length > 0 && { formerLabels }) });
	}

	async list(): Promise<CatalogEntry[]> {
		const known = (await this.read({})).map((entry) => ({
			...entry,
			...toScope(entry.name, this.kind),
		}));
		const others = ((await this.outbox?.queues()) ?? [])
			.filter(({ id }) => !known.some((each) => each.id === id))
			.map((queue) => ({ ...queue, label: queue.name }));
		return [...known, ...others].sort((a, b) => a.label.localeCompare(b.label));
	}

	private async read(request: { id?: string }): Promise<Stored[]> {
		const texts = listOf(await this.transport.run('list_names', this.id, request));
		return texts.map((text) => JSON.parse(text) as Stored);
	}

	private async write(id: string, entry: Stored, ifAbsent = false): Promise<void> {
		await this.transport.run('add_name', this.id, { id, entry: JSON.stringify(entry), ifAbsent });
	}
}
