import type { Scope } from '../core/scope';
import type { Transport } from './operations';
import { Registry } from './registry';

/** How often a published trigger reports at least, and how long a report counts. */
export const REPORT_EVERY_MS = 60_000;
const REPORT_LASTS_MS = 3 * REPORT_EVERY_MS;

/** Which queues have a trigger that is running. */
export class Consumers {
	private readonly reports: Registry<{ id: string; at: number }>;

	constructor(
		transport: Transport,
		private readonly now: () => Promise<number>,
	) {
		this.reports = new Registry(transport, 'consumers');
	}

	async report({ id }: Scope): Promise<void> {
		await this.reports.write(id, { id, at: await this.now() });
	}

	/** By queue, when a trigger last reported. */
	async lastReports(): Promise<Map<string, number>> {
		return new Map((await this.reports.list()).map(({ id, at }) => [id, at]));
	}

	/** The IDs of the queues whose triggers have reported lately. */
	async queues(): Promise<Set<string>> {
		const since = (await this.now()) - REPORT_LASTS_MS;
		const reports = await this.reports.list();
		return new Set(reports.filter(({ at }) => at > since).map(({ id }) => id));
	}
}
