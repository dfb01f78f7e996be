// n8n 2 evaluates expressions in a sandbox, which a trigger has only while it is being published.

import { evaluatorFor } from './engine';

interface Expressions {
	acquireIsolate?(): Promise<unknown>;
	releaseIsolate?(): Promise<void>;
}

interface WithWorkflow {
	workflow: { expression: Expressions };
}

/** Building one takes about 50 ms, and keeping one takes memory. */
const KEEP_MS = 5000;

/** Lets a running trigger evaluate expressions. It is for one caller at a time, and closes itself when idle. */
export class Sandbox<Context extends object> {
	/** The trigger's context, which evaluates in this sandbox. */
	readonly context: Context;
	private readonly expressions: Expressions;
	private openedAt?: number;
	private idleTimer?: NodeJS.Timeout;

	constructor(context: Context) {
		// Not the workflow's own object, whose sandbox n8n or another trigger may release at any moment.
		const { workflow } = context as WithWorkflow;
		const Own = workflow.expression.constructor as new (workflow: object) => Expressions;
		this.expressions = new Own(workflow);
		const own: unknown = Object.create(workflow, { expression: { value: this.expressions } });
		this.context = Object.create(context, { workflow: { value: own } }) as Context;
	}

	async use<T>(work: () => Promise<T>): Promise<T> {
		clearTimeout(this.idleTimer);
		if (performance.now() - (this.openedAt ?? Infinity) > KEEP_MS) await this.close();
		await this.open();
		try {
			return await work();
		} finally {
			this.idleTimer = setTimeout(() => void this.close(), KEEP_MS).unref();
		}
	}

	/** Call it after an expression has failed. One that ran out of memory has taken the sandbox with it. */
	async mend(): Promise<void> {
		try {
			evaluatorFor(this.context, {})('{{ Object.keys($json).length }}');
		} catch {
			await this.close();
			await this.open();
		}
	}

	private async close(): Promise<void> {
		clearTimeout(this.idleTimer);
		this.openedAt = undefined;
		await this.expressions.releaseIsolate?.().catch(() => undefined);
	}

	private async open(): Promise<void> {
		await this.expressions.acquireIsolate?.();
		this.openedAt ??= performance.now();
	}
}
