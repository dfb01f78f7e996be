import escapeHtml from 'escape-html';
import type { ExecutionError, IDataObject, IRun, Workflow } from 'n8n-workflow';

import type { Problem } from '../core/problem';
import { detourOf, detourTo } from './detours';
import { DueNodes } from './dueNodes';
import { skipErrorWorkflow, type WorkflowHooks } from './errorWorkflow';
import { nodeErrorOf } from './nodeError';

export interface Link {
	text: string;
	url: string;
}

export interface Explanation {
	summary: string;
	advice: string;
	links: Link[];
	/** For the Error Workflow, as the error's field `idempotency`. */
	details: IDataObject;
}

/** n8n keeps no more than this. */
const MOST_CUSTOM_DATA = 10;

/** An execution just before n8n saves it and answers its webhook. */
export class EndedExecution {
	constructor(
		private readonly run: IRun,
		private readonly workflow: Workflow,
		private readonly hooks: WorkflowHooks,
		private readonly afterSave: (handler: () => void) => void,
	) {}

	get hasFailed(): boolean {
		return this.run.data.resultData.error !== undefined;
	}

	skipErrorWorkflow(): void {
		skipErrorWorkflow(this.hooks);
	}

	/** Adds to the error of a failed execution, also where its node shows it. */
	explain({ summary, advice, links, details }: Explanation): void {
		const { resultData } = this.run.data;
		const anchors = links.map(
			({ text, url }) => `<a href="${escapeHtml(url)}" target="_blank">${escapeHtml(text)}</a>`,
		);
		const explained = (error: ExecutionError): ExecutionError => ({
			...error,
			...{ stack: error.stack, idempotency: details },
			message: `${error.message} (${summary})`,
			description: [[escapeHtml(advice), ...anchors].join(' '), error.description]
				.filter(Boolean)
				.join('<br><br>'),
		});
		const task = resultData.runData[resultData.lastNodeExecuted ?? '']?.at(-1);
		if (task?.error) task.error = explained(task.error);
		resultData.error &&= explained(resultData.error);
	}

	/** The workflow's own entries come first, and empty ones are left out. */
	addCustomData(entries: Record<string, string>): void {
		const data = (this.run.data.resultData.metadata ??= {});
		for (const [name, value] of Object.entries(entries))
			if (value !== '' && Object.keys(data).length < MOST_CUSTOM_DATA) data[name] ??= value;
	}

	/** For an execution that is suspending: has those nodes of ours run first when it goes on. */
	returnAfterWait([first, ...then]: string[]): void {
		const { workflow, run } = this;
		const node = workflow.getNode(first);
		const { startData, executionData } = run.data;
		// "Execute step" has a filter of its own, which the detour would replace.
		if (!node || startData?.destinationNode) return;
		const stack = executionData!.nodeExecutionStack;
		const detour = detourTo(workflow, node, { kind: 'afterWait', then });
		// From n8n 2.45 a worker that shuts down can suspend between two nodes, and then no node waits.
		if ('waitReason' in run.data && run.data.waitReason === 'suspended')
			return void stack.unshift(detour);
		// n8n hands the waiting node its data in the first entry, and then runs what follows it ahead of
		// all others. So that entry is listed twice, around the detour, and a filter skips it the first time.
		stack.unshift(stack[0], detour);
		run.data.startData = { ...startData, runNodeFilter: [first] };
	}

	/** Has n8n save an execution as failed at that node, although all its nodes have run. */
	fail(nodeName: string, problem: Problem): void {
		const { run } = this;
		const node = this.workflow.nodes[nodeName];
		const error = nodeErrorOf(node, problem);
		// As n8n saves an error, whose message and stack would otherwise be left out.
		run.data.resultData.error = {
			...error,
			message: error.message,
			stack: error.stack,
		};
		run.status = 'error';
		run.finished = false;
		// With no node due, "Retry execution" would succeed and so seem to have mended it.
		new DueNodes(this.workflow, run.data).failAt(node, problem);
		// A parent goes by this field, and must still get the items whose keys are done.
		if (run.mode === 'integrated') this.afterSave(() => (run.finished = true));
	}

	/** "Retry execution" resumes at the failed node. This has it run the named nodes first. */
	checkOnRetry(names: string[]): void {
		const { executionData } = this.run.data;
		const stack = executionData?.nodeExecutionStack ?? [];
		const due = stack.filter((each) => detourOf(each)?.kind !== 'retry');
		if (this.run.status !== 'error' || due.length === 0) return;
		const checks = names
			.flatMap((name) => this.workflow.getNode(name) ?? [])
			.map((node) => detourTo(this.workflow, node, { kind: 'retry' }));
		executionData!.nodeExecutionStack = [...checks, ...due];
	}

	/** The items that its last node gave. */
	get output(): IDataObject[] {
		const { runData, lastNodeExecuted = '' } = this.run.data.resultData;
		const outputs = runData[lastNodeExecuted]?.at(-1)?.data?.main ?? [];
		return outputs.flatMap((items) => items ?? []).map(({ json }) => json);
	}

	/**
	 * Has "When Last Node Finishes" answer with these items, as a further run of that node. A failed execution stays
	 * failed and its node keeps its error, but n8n answers 500 as long as the execution has an error of its own.
	 */
	answerWith(name: string, items: IDataObject[]): void {
		this.addRun(name, items, 'This is what the caller was answered.');
		this.run.data.resultData.error = undefined;
	}

	/** Adds a last run of that node, with a note above its output. */
	addRun(name: string, items: IDataObject[], note: string): void {
		const { resultData } = this.run.data;
		const last = Object.values(resultData.runData).flat().length;
		(resultData.runData[name] ??= []).push({
			...{
				startTime: Date.now(),
				executionTime: 0,
				executionIndex: last,
				executionStatus: 'success',
			},
			source: [],
			data: { main: [items.map((json) => ({ json }))] },
			hints: [{ message: escapeHtml(note), location: 'outputPane' }],
		});
		resultData.lastNodeExecuted = name;
	}

	/** Has n8n save a failed execution as a success, since a form goes by that alone. Its node keeps its error. */
	succeed(): void {
		Object.assign(this.run, { status: 'success', finished: true });
		this.run.data.resultData.error = undefined;
	}

	/** "When Last Node Finishes" answers 500 if that node's first output is empty, and 200 without one. */
	answerEmptyIfLast(name: string): void {
		const { resultData } = this.run.data;
		const firstOutput = resultData.runData[name]?.at(-1)?.data?.main[0];
		if (resultData.lastNodeExecuted === name && !firstOutput?.length)
			resultData.lastNodeExecuted = undefined;
	}
}
