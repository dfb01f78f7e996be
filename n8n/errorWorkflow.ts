// n8n starts the Error Workflow after our end handler, by what the execution's hooks know of its workflow.

import type { IWorkflowBase } from 'n8n-workflow';

export interface WorkflowHooks {
	workflowData: IWorkflowBase;
}

const ERROR_TRIGGER = 'n8n-nodes-base.errorTrigger';

export function hasErrorWorkflow({ workflowData: { settings, nodes } }: WorkflowHooks): boolean {
	return Boolean(settings?.errorWorkflow) || nodes.some(({ type }) => type === ERROR_TRIGGER);
}

export function skipErrorWorkflow(hooks: WorkflowHooks): void {
	const { settings = {}, nodes } = hooks.workflowData;
	// n8n also saves this copy with the execution, as JSON.
	const changed = <T>(saved: T, changes: Partial<T>): T => ({
		...saved,
		...changes,
		toJSON: () => saved,
	});
	hooks.workflowData = {
		...hooks.workflowData,
		settings: changed(settings, { errorWorkflow: undefined }),
		nodes: nodes.map((node) => (node.type === ERROR_TRIGGER ? changed(node, { type: '' }) : node)),
	};
}
