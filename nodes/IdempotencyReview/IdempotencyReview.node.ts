import {
	NodeConnectionTypes,
	type IExecuteFunctions,
	type INodeType,
	type INodeTypeDescription,
} from 'n8n-workflow';

import { failClosed, type NodeRun, type Outputs } from '../../runtime/node/nodeRun';
import { takeAnswer, type Question } from '../../runtime/report/question';
import { storeCredentials, storeField } from '../fields/storeField';

/** Nobody adds this node. It follows the form that a job in review links to. */
export class IdempotencyReview implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Idempotency Review',
		name: 'idempotencyReview',
		icon: { light: 'file:../../icons/queue.svg', dark: 'file:../../icons/queue.dark.svg' },
		group: ['transform'],
		version: 1,
		hidden: true,
		subtitle: '',
		description: 'Pass the answer from a review form on to its job',
		defaults: { name: 'Take the Answer' },
		inputs: [NodeConnectionTypes.Main],
		outputs: [NodeConnectionTypes.Main],
		credentials: storeCredentials,
		properties: [
			storeField,
			{ displayName: 'Question', name: 'question', type: 'hidden', default: '' },
		],
	};

	async execute(this: IExecuteFunctions): Promise<Outputs | null> {
		return await failClosed(this, () => ({ outputCount: 1, work: answer }));
	}
}

async function answer(run: NodeRun): Promise<void> {
	const [{ json }] = run.items;
	if (!json.submittedAt) return run.hint('Nobody has answered this form in time.');
	const question = JSON.parse(run.settings.text('question')) as Question;
	// The form's page shows this field.
	run.outputs[0].push({ json: { formSubmittedText: await takeAnswer(run, question, json) } });
}
