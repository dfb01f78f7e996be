import {
	NodeConnectionTypes,
	type IExecuteFunctions,
	type INodeType,
	type INodeTypeDescription,
	type ITriggerFunctions,
	type ITriggerResponse,
} from 'n8n-workflow';

import { Settings } from '../../n8n/settings';
import { failClosed, type Outputs } from '../../runtime/node/nodeRun';
import type { WorkOptions } from '../../runtime/queue/queueOptions';
import { runTrigger } from '../../runtime/queue/supervisor';
import { take, takeDetour } from '../../runtime/queue/take';
import { checkWorkflow, wake } from '../../runtime/queue/wake';
import { listSearch } from '../fields/catalogs';
import { credentialTest } from '../fields/credentialTests';
import { responderHint, withMarks } from '../fields/editorMarks';
import { optionLists } from '../fields/optionLists';
import { namedQueue, productionQueueOption, queueField, workingQueue } from '../fields/queueField';
import { storeCredentials, storeField } from '../fields/storeField';
import { triggerMarks } from '../fields/triggerMarks';
import {
	readWakeOptions,
	readWorkOptions,
	retryFields,
	triggerOptions,
} from '../fields/triggerOptions';
import { optionsOf, version1Options } from './versions';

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
		hints: [responderHint],
		properties: withMarks(
			[
				storeField,
				queueField,
				...retryFields(V2),
				...optionLists([...version1Options, productionQueueOption], V1),
				...optionLists([...triggerOptions, productionQueueOption], V2),
			],
			triggerMarks(V2),
		),
	};

	methods = { credentialTest, listSearch };

	/** Runs on the main process while the workflow is active. */
	async trigger(this: ITriggerFunctions): Promise<ITriggerResponse> {
		return await runTrigger(this, () => {
			const settings = Settings.ofTrigger(this);
			const [queue, options] = [
				namedQueue(settings),
				optionsOf(this.getNode(), settings, readWakeOptions),
			];
			checkWorkflow(this, queue);
			const taker = { context: this, queue, sharing: options.sharing };
			return { pollMs: options.pollMs, start: async (tasks) => await wake(tasks, taker, options) };
		});
	}

	/** Runs on a worker, as the first node of each execution that `trigger` starts. */
	async execute(this: IExecuteFunctions): Promise<Outputs | null> {
		return await failClosed(this, () => ({
			outputCount: 1,
			work: async (run) => {
				const queue = workingQueue(run);
				const read = (settings: Settings): WorkOptions => readWorkOptions(settings, queue.isTest);
				await take(run, queue, optionsOf(this.getNode(), run.settings, read));
			},
			onDetour: takeDetour,
		}));
	}
}
