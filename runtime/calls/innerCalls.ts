import type { CallLog } from '../../core/calls/callLog';
import type { Place } from '../../core/calls/review';
import { unshare } from '../../core/checkpoints/encoding';
import { digestOf } from '../../core/ids';
import type { Failure } from './failure';

/** The calls that one call makes: the nodes of a sub-workflow, or an agent's tools and its model's answers. */
export class InnerCalls {
	/** Those that ended this call's work. */
	readonly failures: Failure[] = [];
	wereMade = false;
	private readonly ids: string[] = [];
	private readonly counts = new Map<string, number>();
	private answers = 0;
	/** The answer that the model has just given, until a tool is used. */
	private unusedAnswer?: string;
	private isAsking = false;

	constructor(
		private readonly log: CallLog,
		private readonly seed: string,
		private readonly agentTurn: number | undefined,
		private readonly place: Place,
		readonly noteWrite: () => void,
	) {}

	/** An agent that asked its model again might word a tool call differently, and so make it twice. */
	get keepsAnswers(): boolean {
		return this.agentTurn !== undefined && !this.isAsking;
	}

	/** Names the next inner call of that description. It has the same name in every attempt. */
	nextId(...description: string[]): string {
		const digest = digestOf(this.seed, String(this.agentTurn), ...description);
		const count = this.counts.get(digest) ?? 0;
		this.counts.set(digest, count + 1);
		[this.wereMade, this.unusedAnswer] = [true, undefined];
		return digestOf(digest, String(count));
	}

	/** Has a record deleted once the outer call is done. */
	include(id: string): void {
		this.ids.push(id);
	}

	async askModel(ask: () => Promise<unknown>): Promise<unknown> {
		if (!this.keepsAnswers) return await ask();
		this.throwIfFailed();
		const id = digestOf(this.seed, String(this.agentTurn), 'answer', String(this.answers));
		this.unusedAnswer = undefined;
		if (this.log.get(id)?.output === undefined) {
			this.isAsking = true;
			const output = await ask().finally(() => (this.isAsking = false));
			this.log.set(id, { outcome: 'done', output, place: this.place });
			this.unusedAnswer = id;
		}
		// Only now, so that a fallback model's answer takes the place of the one that failed.
		this.answers++;
		this.include(id);
		return unshare(this.log.get(id)!.output);
	}

	/** Keeps an agent from going on after a tool that it must not try again by itself. */
	throwIfFailed(): void {
		const [failure] = this.failures;
		if (failure)
			throw new Error(`The agent stopped, because the call for ${failure.where} has not finished`);
	}

	/** An answer that made the agent fail would do so in every attempt. */
	forgetUnusedAnswer(): void {
		if (this.unusedAnswer) this.log.set(this.unusedAnswer, undefined);
	}

	forget(): void {
		for (const id of this.ids) this.log.set(id, undefined);
	}
}
