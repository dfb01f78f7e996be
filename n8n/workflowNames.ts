import { serviceOf } from './host';

interface Repository {
	find(options: { select: string[] }): Promise<Array<{ id: string; name: string }>>;
}

/** The names that n8n's workflows have now. A published trigger goes on with the one that it was started under. */
export async function workflowNames(): Promise<Array<{ id: string; name: string }>> {
	try {
		const workflows = serviceOf<Repository>('@n8n/db', 'WorkflowRepository');
		return await workflows.find({ select: ['id', 'name'] });
	} catch {
		// Lists then keep the names that they have.
		return [];
	}
}
