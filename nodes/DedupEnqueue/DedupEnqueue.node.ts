import {
	NodeConnectionTypes,
	type IExecuteFunctions,
	type INodeType,
	type INodeTypeDescription,
} from 'n8n-workflow';

import { listSearch } from '../shared/catalogs';
import { credentialTest } from '../shared/credentialTests';
import { failClosed, type Outputs } from '../shared/nodeRun';
import { labelledOutputs } from '../shared/operation';
import { queueField } from '../shared/queue';
import { storeCredentials, storeField } from '../shared/store';
import { enqueue, OUTPUTS } from './enqueue';
import { enqueueFields } from './fields';

export class DedupEnqueue implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Dedup Enqueue',
		name: 'dedupEnqueue',
		icon: { light: 'file:../../icons/queue.svg', dark: 'file:../../icons/queue.dark.svg' },
		group: ['output'],
		version: 1,
		subtitle: '={{ $parameter.mode + ": " + ($parameter.queue?.value ?? $parameter.queue) }}',
		description: 'Store each item as a job, without duplicates, so that no crash can lose it',
		defaults: { name: 'Dedup Enqueue' },
		inputs: [NodeConnectionTypes.Main],
		outputs: labelledOutputs(JSON.stringify(OUTPUTS)),
		credentials: storeCredentials,
		properties: [storeField, queueField, ...enqueueFields],
	};

	methods = { credentialTest, listSearch };

	async execute(this: IExecuteFunctions): Promise<Outputs> {
		return await failClosed(this, () => ({ outputCount: OUTPUTS.length, work: enqueue }));
	}
}
