import {
	NodeConnectionTypes,
	type IExecuteFunctions,
	type INodeType,
	type INodeTypeDescription,
	type ITriggerFunctions,
	type ITriggerResponse,
} from 'n8n-workflow';

import { failClosed, toActivationError, type Outputs } from '../shared/execution/nodeRun';
import { listSearch } from '../shared/fields/catalogs';
import { optionsField } from '../shared/fields/options';
import { Settings } from '../shared/fields/settings';
import {
	namedQueue,
	productionQueueOption,
	queueField,
	workingQueue,
} from '../shared/queue/queueField';
import { take, takeDetour } from '../shared/queue/take';
import {
	durationChecks,
	retryFields,
	triggerOptions,
	version1Options,
} from '../shared/queue/triggerOptions';
import { wake } from '../shared/queue/wake';
import { credentialTest } from '../shared/store/credentialTests';
import { storeCredentials, storeField } from '../shared/store/openStore';

const [V1, V2] = [{ '@version': [1] }, { '@version': [2] }];

export class DedupQueueTrigger implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Dedup Queue Trigger',
		name: 'dedupQueueTrigger',
		icon: { light: 'file:../../icons/queue.svg', dark: 'file:../../icons/queue.dark.svg' },
		group: ['trigger'],
		version: [1, 2],
		subtitle: '={{ $parameter.queue?.value ?? $parameter.queue }}',
		description: 'Run the jobs that Dedup Enqueue stored, with retries, until each is done',
		eventTriggerDescription: 'Waiting for a job in the test queue',
		activationMessage: "The queue's jobs will now start executions of this workflow.",
		defaults: { name: 'Dedup Queue Trigger' },
		inputs: [],
		outputs: [NodeConnectionTypes.Main],
		credentials: storeCredentials,
		properties: [
			storeField,
			queueField,
			...retryFields(V2),
			optionsField([...version1Options, productionQueueOption], V1),
			optionsField([...triggerOptions, productionQueueOption], V2),
			...durationChecks,
		],
	};

	methods = { credentialTest, listSearch };

	/** Runs on the main process while the workflow is active. */
	async trigger(this: ITriggerFunctions): Promise<ITriggerResponse> {
		try {
			return await wake(this, namedQueue(Settings.ofTrigger(this)));
		} catch (error) {
			throw toActivationError(this, error);
		}
	}

	/** Runs on a worker, as the first node of each execution that `trigger` starts. */
	async execute(this: IExecuteFunctions): Promise<Outputs | null> {
		return await failClosed(this, () => ({
			outputCount: 1,
			work: async (run) => await take(run, workingQueue(run)),
			onDetour: takeDetour,
		}));
	}
}
