import { setTimeout as sleep } from 'node:timers/promises';

import type { Deployed } from '../support/n8n/site';
import type { Application } from './application';
import type { IntakeServers } from './intakeServers';
import type { Evidence } from './judge';
import type { Delivery } from './plan';
import type { Strand } from './strands';

const IN_FLIGHT = 12;
/** After this a request no longer holds others up, though its answer still counts. */
const RETRY_FOR_MS = 5000;

/** Sends deliveries as a busy service would, and keeps what it was told. */
export class Sender {
	readonly accepted = new Map<Strand, Evidence['accepted']>();
	private readonly open = new Set<Promise<unknown>>();

	constructor(
		private readonly flows: Map<Strand, Deployed>,
		private readonly application: Application,
		private readonly intake: IntakeServers,
		strands: Strand[],
	) {
		for (const strand of strands) this.accepted.set(strand, new Map());
	}

	/** Returns as soon as the delivery is on its way. */
	async start(delivery: Delivery): Promise<void> {
		while (this.open.size >= IN_FLIGHT) await Promise.race(this.open);
		const sent: Promise<unknown> = this.deliver(delivery).then(() => this.open.delete(sent));
		this.open.add(sent);
	}

	async finish(): Promise<void> {
		await Promise.all(this.open);
	}

	/** A request that finds n8n down or still starting was not delivered, and is made again. */
	private async deliver(delivery: Delivery): Promise<void> {
		while (await Promise.race([this.isTurnedAway(delivery), sleep(RETRY_FOR_MS, false)]))
			await sleep(500);
	}

	private async isTurnedAway({ strand, events }: Delivery): Promise<boolean> {
		if (strand === 'outbox') {
			if (!(await this.application.commit(events))) return true;
			for (const { id, group } of events) this.accepted.get(strand)!.set(id, { group });
			return false;
		}
		try {
			const flow = this.flows.get(strand)!;
			const { status, body } = await (strand === 'intake'
				? this.intake.send(flow, events)
				: flow.send(events));
			// Durable Run answers for a run that has not reached its Respond node with the job's ID.
			if (![200, 202].includes(status) || !(body.receipts ?? body.received ?? body.jobId))
				return [404, 503].includes(status);
			const jobIds = new Map<string, number>(body.receipts);
			for (const { id, group } of events)
				this.accepted.get(strand)!.set(id, { group, jobId: jobIds.get(id) });
			return false;
		} catch (error: any) {
			// While it starts, n8n answers in plain text.
			return error instanceof SyntaxError || error.cause?.code === 'ECONNREFUSED';
		}
	}
}
