import { quote } from '../problem';
import type { Loss, QueueAdmin } from './admin';

const START = '0';

const DESCRIPTIONS: Record<Loss['kind'], string> = {
	jobs: 'job record(s). Those whose items were left are dead jobs now, and the rest are gone',
	payloads: 'item(s) of jobs. Those jobs are dead, and their events must be sent again',
	indexes: 'place(s) of jobs in line. They were restored, but a group may have run out of order',
	runs: 'record(s) of a running execution. Its jobs count as crashed',
	settings: "record(s) of the queue's own state. If it was paused, it is running again",
};

export function lossSummary(queueLabel: string, { kind, count }: Loss): string {
	return `Of the queue ${quote(queueLabel)}, Redis has lost at least ${count} ${DESCRIPTIONS[kind]}. Check its maxmemory-policy and its persistence.`;
}

/** Looks for what Redis has evicted or lost: at one page of jobs each time, or at all once it finds any. */
export class QueueRepairer {
	private cursor = START;

	constructor(
		private readonly admin: QueueAdmin,
		private readonly queue: string,
	) {}

	async check(): Promise<Loss[]> {
		const sample = await this.admin.repair(this.queue, this.cursor, true);
		this.cursor = sample.cursor;
		if (sample.repaired === 0) return sample.losses;
		// A group may move on only once all its jobs are back, or it would start with the wrong one.
		await this.repairAll(false);
		return await this.repairAll(true);
	}

	private async repairAll(mayAdvance: boolean): Promise<Loss[]> {
		let page = await this.admin.repair(this.queue, START, mayAdvance);
		while (page.cursor !== START)
			page = await this.admin.repair(this.queue, page.cursor, mayAdvance);
		return page.losses;
	}
}
