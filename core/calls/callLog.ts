import type { Payload } from '../payloads';
import { isInDoubt, type CallOutcome } from './outcome';
import type { Place, Review } from './review';

/** An idempotency key under which a write has happened, or may have. */
export interface SentKey {
	digest: string;
	/** When the API forgets it. */
	expiresAt: number;
}

/** What is known of one call. This is a stored format. */
export interface CallRecord {
	/** While a write is under way, this is what a crash would make of the call. */
	outcome: CallOutcome;
	seen?: string;
	/** For a person who looks at the job. An earlier release did not record it. */
	place?: Place;
	/** If present, the call is over, and a later attempt gets this. It may be an error that the node handled. */
	output?: unknown;
	/** Set once its items have left by the node's error output, after its retries. */
	isFinal?: true;
	/** For a node whose error output waits: how often this call, or one inside it, has been refused. */
	refusals?: { of: string; count: number };
	/** Set if the call wrote, and its output was too large to keep. */
	lacksOutput?: true;
	/** Set if making the call again would repeat a write. */
	wrote?: true;
	/** What a person gave as the result of a call that had happened. */
	answered?: { result?: Payload };
	/** For work that left nothing outside: a digest of all that its output depends on. */
	madeFrom?: string;
	/** The execution that its link to a Wait leads to. */
	linksTo?: string;
	/** In the order of its writes. */
	keys?: SentKey[];
	/** How often the workflow has asked for the finished call again. */
	round?: number;
	/** How often its key has been renewed. */
	renewals?: number;
}

/** Where the log is kept. Each name holds one value. */
export interface Entries {
	get(name: string): object | undefined;
	set(name: string, value: object | undefined): void;
	all(): Iterable<[string, object]>;
	/** Resolves once all that has been set is stored. Rejects if the job must not go on. */
	flush(): Promise<void>;
}

const CALL = 'call ';

/** The records of a job's calls, and the notes that are needed to match them to an edited workflow. */
export class CallLog {
	/** The records that this execution has set, in order. */
	private readonly made: Array<[id: string, record: CallRecord]> = [];

	constructor(private readonly entries: Entries) {}

	/** For an execution that stores nothing. */
	static inMemory(): CallLog {
		const values = new Map<string, object>();
		return new CallLog({
			get: (name) => values.get(name),
			set: (name, value) => void (value ? values.set(name, value) : values.delete(name)),
			all: () => values,
			flush: () => Promise.resolve(),
		});
	}

	get(id: string): CallRecord | undefined {
		return this.entries.get(CALL + id) as CallRecord | undefined;
	}

	set(id: string, record: CallRecord | undefined): void {
		this.entries.set(CALL + id, record);
		if (record) this.made.push([id, record]);
	}

	/** A point in this execution's calls. */
	get mark(): number {
		return this.made.length;
	}

	/** Has the calls since that point made again. Returns false, and changes nothing, if one of them has written. */
	forgetReadsSince(mark: number): boolean {
		const calls = [...new Map(this.made.slice(mark))];
		if (calls.some(([, record]) => hasWritten(record))) return false;
		for (const [id] of calls) if (this.get(id)?.outcome === 'done') this.set(id, undefined);
		return true;
	}

	note<Value extends object>(name: string): Value | undefined {
		return this.entries.get(name) as Value | undefined;
	}

	setNote(name: string, value: object | undefined): void {
		this.entries.set(name, value);
	}

	flush(): Promise<void> {
		return this.entries.flush();
	}

	/** Has a call that is over made again. One that succeeded becomes a new call, with a new key. */
	reopen(id: string): void {
		const record = this.get(id);
		if (!record) return;
		const round = (record.round ?? 0) + 1;
		this.entries.set(
			CALL + id,
			record.outcome === 'done'
				? { outcome: 'failed', round, place: record.place }
				: { ...record, output: undefined, isFinal: undefined, refusals: undefined },
		);
	}

	/** Settles the calls in doubt that a person has answered for. */
	applyAnswers({ calls, answer: forAll }: Review): void {
		const answers = new Map(calls.map(({ id, answer }) => [id, answer]));
		for (const [id, record] of recordsIn(this.entries.all())) {
			const { outcome, output, lacksOutput, round, renewals, place } = record;
			const answer = answers.get(id) ?? forAll;
			if (!answer || !(lacksOutput || (isInDoubt(outcome) && output === undefined))) continue;
			this.set(id, {
				...{ round, renewals, place },
				...(answer.happened
					? { outcome: 'done', wrote: true, answered: { result: answer.result } }
					: { outcome: 'failed' }),
			});
		}
	}
}

/** The records among a checkpoint's entries, in the order that their calls began. */
export function recordsIn(
	entries: Iterable<[string, object]>,
): Array<[id: string, record: CallRecord]> {
	return [...entries]
		.filter(([name]) => name.startsWith(CALL))
		.map(([name, record]) => [name.slice(CALL.length), record as CallRecord]);
}

/** Whether a call has written, or may have. */
export function hasWritten({ wrote, keys, outcome = 'failed' }: Partial<CallRecord> = {}): boolean {
	return wrote === true || keys !== undefined || isInDoubt(outcome);
}

/** What is stored of an entry once the checkpoint is full. */
export function withoutOutput(name: string, value: object): object | undefined {
	const { output, ...record } = value as CallRecord;
	if (!name.startsWith(CALL) || output === undefined) return value;
	if (record.outcome !== 'done') return record;
	return record.wrote ? { ...record, lacksOutput: true } : { ...record, outcome: 'failed' };
}
