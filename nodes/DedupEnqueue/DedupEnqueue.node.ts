import {
	NodeConnectionTypes,
	type IExecuteFunctions,
	type INodeType,
	type INodeTypeDescription,
} from 'n8n-workflow';

import { failClosed, runAsTool, type Outputs } from '../shared/execution/nodeRun';
import { answerSender } from '../shared/execution/webhookAnswer';
import { listSearch } from '../shared/fields/catalogs';
import { labelledOutputs } from '../shared/fields/operation';
import { MODE_LABELS } from '../shared/queue/jobFields';
import { queueField } from '../shared/queue/queueField';
import { credentialTest } from '../shared/store/credentialTests';
import { storeCredentials, storeField } from '../shared/store/openStore';
import { enqueue, OUTPUTS } from './enqueue';
import { enqueueFields } from './fields';
import { enqueueForAgent, TOOL_DESCRIPTION } from './tool';
import { editorHints } from './warnings';

export class DedupEnqueue implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Dedup Enqueue',
		name: 'dedupEnqueue',
		icon: { light: 'file:../../icons/queue.svg', dark: 'file:../../icons/queue.dark.svg' },
		group: ['output'],
		version: [1, 2],
		defaultVersion: 2,
		subtitle: `={{ (${JSON.stringify(MODE_LABELS)})[$parameter.mode] + ": " + ($parameter.queue?.value ?? $parameter.queue) }}`,
		description: 'Store each item as a job, without duplicates, so that no crash can lose it',
		defaults: { name: 'Dedup Enqueue' },
		inputs: [NodeConnectionTypes.Main],
		outputs: labelledOutputs(JSON.stringify(OUTPUTS)),
		credentials: storeCredentials,
		hints: editorHints,
		usableAsTool: { replacements: { description: TOOL_DESCRIPTION } },
		properties: [storeField, queueField, ...enqueueFields],
	};

	methods = { credentialTest, listSearch };

	async execute(this: IExecuteFunctions): Promise<Outputs | null> {
		if (this.getNode().type.endsWith('Tool')) return await runAsTool(this, enqueueForAgent);
		return await failClosed(this, () => ({
			outputCount: OUTPUTS.length,
			work: enqueue,
			afterwards: answerSender,
		}));
	}
}
