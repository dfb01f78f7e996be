import { digestOf } from '../core/ids';
import type { Scope } from '../core/scope';
import type { Transport } from './operations';
import { listOf } from './wire';

/** How often a published trigger reports, and how long a report counts. */
export const REPORT_EVERY_MS = 60_000;
const REPORT_LASTS_MS = 3 * REPORT_EVERY_MS;

const CATALOG = digestOf('catalog', 'consumers');

/** Which queues have a published trigger. No job's safety depends on it. */
export class Consumers {
	constructor(
		private readonly transport: Transport,
		private readonly now: () => Promise<number>,
	) {}

	async report({ id }: Scope): Promise<void> {
		const entry = JSON.stringify({ id, at: await this.now() });
		await this.transport.run('add_name', CATALOG, { id, entry });
	}

	/** The IDs of the queues whose triggers have reported lately. */
	async queues(): Promise<Set<string>> {
		const since = (await this.now()) - REPORT_LASTS_MS;
		const reports = listOf(await this.transport.run('list_names', CATALOG, {})).map(
			(entry) => JSON.parse(entry) as { id: string; at: number },
		);
		return new Set(reports.filter(({ at }) => at > since).map(({ id }) => id));
	}
}
