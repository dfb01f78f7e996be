// Asks a person through n8n's own form, which needs no published node: a Wait node shows it, in a
// small workflow that is made for the purpose and is listed among this workflow's executions.

import escapeHtml from 'escape-html';
import type {
	IExecuteFunctions,
	INode,
	IWorkflowBase,
	IWorkflowExecuteAdditionalData,
} from 'n8n-workflow';

import { randomToken } from '../core/ids';

export interface Form {
	/** n8n would take one that begins with "=" for an expression, and so for the labels. */
	title: string;
	paragraphs: string[];
	/** A field with choices must be answered, and any other takes free text. */
	fields: Array<{ label: string; choices?: string[] }>;
}

/** The node that gets the submitted fields by their labels, or an empty item if nobody answers in time. */
export type Receiver = Pick<INode, 'name' | 'type' | 'parameters' | 'credentials'>;

export const FORM_WAITS_DAYS = 7;

export class Forms {
	private readonly data: IWorkflowExecuteAdditionalData;
	private readonly start: IWorkflowExecuteAdditionalData['executeWorkflow'];

	/** Make it before a job intercepts the execution's sub-workflows, or a form would count as one of its calls. */
	constructor(private readonly context: IExecuteFunctions) {
		this.data = (context as unknown as { additionalData: Forms['data'] }).additionalData;
		this.start = this.data.executeWorkflow;
	}

	/** Gives the address of a form that can be sent once. */
	async open(form: Form, receiver: Receiver): Promise<string> {
		// n8n 1 has only the execution's number in the address, which anybody could guess.
		const secret = randomToken();
		const { id = '', name = '' } = this.context.getWorkflow();
		const nodes = [
			{
				name: 'Start',
				type: 'n8n-nodes-base.executeWorkflowTrigger',
				typeVersion: 1,
				parameters: {},
			},
			waitFor(form, secret),
			{ ...receiver, typeVersion: 1 },
			// The form's page shows no other answer.
			{
				name: 'Show the Outcome',
				type: 'n8n-nodes-base.respondToWebhook',
				typeVersion: 1.1,
				parameters: { respondWith: 'firstIncomingItem', options: {} },
			},
		].map((node, index): INode => ({ ...node, id: randomToken(), position: [240 * index, 0] }));
		const connections = Object.fromEntries(
			nodes
				.slice(1)
				.map((next, at) => [
					nodes[at].name,
					{ main: [[{ node: next.name, type: 'main', index: 0 }]] },
				]),
		);
		const settings = { executionOrder: 'v1', callerPolicy: 'any', executionTimeout: -1 };
		const code = { id, name, nodes, connections, settings } as unknown as IWorkflowBase;
		// Without the deadline, which has passed if the execution has timed out.
		const data = { ...this.data, executionTimeoutTimestamp: undefined };
		const { executionId } = await this.start({ code }, data, { parentWorkflowId: id });
		const { resumeToken } = (await this.data.getRunExecutionData(executionId)) ?? {};
		const signature = resumeToken ? `?signature=${resumeToken}` : '';
		return `${this.data.formWaitingBaseUrl}/${executionId}/${secret}${signature}`;
	}
}

function waitFor(
	{ title, paragraphs, fields }: Form,
	secret: string,
): Omit<INode, 'id' | 'position'> {
	const values = fields.map(({ label, choices }) => ({
		fieldLabel: label,
		fieldType: choices ? 'dropdown' : 'textarea',
		requiredField: choices !== undefined,
		...(choices && { fieldOptions: { values: choices.map((option) => ({ option })) } }),
	}));
	return {
		name: 'Wait for an Answer',
		type: 'n8n-nodes-base.wait',
		typeVersion: 1.1,
		webhookId: secret,
		parameters: {
			resume: 'form',
			formTitle: title,
			formDescription: paragraphs.map((text) => `<p>${escapeHtml(text)}</p>`).join('<br>'),
			formFields: { values },
			responseMode: 'responseNode',
			...{ limitWaitTime: true, resumeAmount: FORM_WAITS_DAYS, resumeUnit: 'days' },
			options: { webhookSuffix: secret, appendAttribution: false },
		},
	};
}
