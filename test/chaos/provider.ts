import { setTimeout as sleep } from 'node:timers/promises';

import type { Random } from 'random-js';

import type { Answer, Call, Receiver } from '../support/receiver';
import { receiptFor, type Effect } from './judge';
import type { Strand } from './strands';

const LOST_ANSWERS: Answer[] = [{ breaks: 'before' }, { breaks: 'within' }, { status: 504 }];

/** The receiver's side: slow, now and then failing or losing an answer, and honouring the key on the recovered strand. */
export class Provider {
	/** By event, the keys under which it has been charged. */
	readonly charges = new Map<string, Set<string>>();
	/** While this is set, it is the answer to every call of the strands that resume. */
	refusal?: Answer;
	/** By status, how many calls have got that. */
	readonly refused: Record<number, number> = {};
	private readonly chargedKeys = new Set<string>();
	private readonly answered = new WeakSet<Call>();
	private readonly carriedOut = new WeakSet<Call>();

	constructor(
		private readonly receiver: Receiver,
		private readonly random: Random,
	) {
		receiver.answer = (call) => this.answer(call);
	}

	/** The ledger of one strand, in the order that the calls arrived. */
	effects(strand: Strand): Effect[] {
		return this.receiver.at(`/${strand}`).map((call) => {
			const { payloads = [call.body], idempotency = {}, step, line, received } = call.body;
			const { jobId, attempt, startedAt, tenant } = idempotency;
			return {
				events: payloads.map(({ body }: any) => body.id),
				group: payloads[0].body.group,
				jobId,
				attempt,
				takenAt: Date.parse(startedAt),
				execution: call.headers.execution as string,
				from: call.startedAt,
				to: call.endedAt ?? Infinity,
				answered: this.answered.has(call),
				carriedOut: this.carriedOut.has(call),
				key: call.headers['idempotency-key'] as string | undefined,
				...{ step, line, received, tenant },
			};
		});
	}

	private async answer(call: Call): Promise<Answer> {
		const { path, body, headers } = call;
		if (path.startsWith('/lookups/'))
			return { body: { charged: this.chargedKeys.has(path.split('/')[2]) } };
		if (path === '/read') return await this.read();
		if (body.step && this.refusal) {
			const { status = 200 } = this.refusal;
			this.refused[status] = (this.refused[status] ?? 0) + 1;
			return this.refusal;
		}
		if (this.random.bool(body.step ? 0.02 : 0.005)) return { status: 500 };
		this.carriedOut.add(call);
		if (path === '/recovered') this.charge(body.body.id, body.idempotency.providerKey);
		if (path === '/charges') this.charge(body.event, headers['idempotency-key'] as string);
		await sleep(this.random.integer(0, 400));
		if (body.step && this.random.bool(0.01)) return this.random.pick(LOST_ANSWERS);
		if (call.endedAt === undefined) this.answered.add(call);
		return body.step ? { body: { receipt: receiptFor(body.body.id, body.step, body.line) } } : {};
	}

	private async read(): Promise<Answer> {
		await sleep(this.random.integer(0, 400));
		return this.random.bool(0.02) ? this.random.pick(LOST_ANSWERS) : {};
	}

	private charge(event: string, key: string): void {
		this.chargedKeys.add(key);
		this.charges.set(event, (this.charges.get(event) ?? new Set()).add(key));
	}
}
