import {
	NodeConnectionTypes,
	type IExecuteFunctions,
	type INodeProperties,
	type INodeType,
	type INodeTypeDescription,
} from 'n8n-workflow';

import type { Outputs } from '../../runtime/node/nodeRun';
import { listSearch } from '../fields/catalogs';
import { credentialTest } from '../fields/credentialTests';
import { executeOperation, fieldsOf, subtitleOf } from '../fields/operation';
import { productionQueueOption } from '../fields/queueField';
import { storeCredentials, storeField } from '../fields/storeField';
import { allOperations, operationFields, operationsOf } from './versions';

/** These only read, or act on the execution's own jobs. */
const sameInEditor = [
	...['complete', 'fail', 'retryLater', 'confirm'],
	...['getJob', 'listJobs', 'getCounts', 'listDead'],
];

// Not among the options, so that whoever repairs a queue by hand sees it.
const productionField: INodeProperties = {
	...productionQueueOption,
	displayOptions: { hide: { operation: sameInEditor } },
};

// With a resource, n8n's node panel finds no actions here. It hides the trigger inside a node that has some.
const keepsTriggerListed: INodeProperties = {
	displayName: 'Resource',
	name: 'resource',
	type: 'hidden',
	default: 'job',
};

export class DedupQueue implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Dedup Queue',
		name: 'dedupQueue',
		icon: { light: 'file:../../icons/queue.svg', dark: 'file:../../icons/queue.dark.svg' },
		group: ['transform'],
		version: [1, 2, 3],
		subtitle: subtitleOf(allOperations),
		description: 'Find, retry, cancel or pause stored jobs, or decide inside a job how it ends',
		defaults: { name: 'Dedup Queue' },
		inputs: [NodeConnectionTypes.Main],
		outputs: [NodeConnectionTypes.Main],
		credentials: storeCredentials,
		properties: [
			storeField,
			...operationFields,
			...fieldsOf(allOperations),
			productionField,
			keepsTriggerListed,
		],
	};

	methods = { credentialTest, listSearch };

	async execute(this: IExecuteFunctions): Promise<Outputs | null> {
		return await executeOperation(this, operationsOf(this.getNode()));
	}
}
