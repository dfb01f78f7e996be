import {
	NodeConnectionTypes,
	type IExecuteFunctions,
	type INodeType,
	type INodeTypeDescription,
	type ITriggerFunctions,
	type ITriggerResponse,
	type IWebhookFunctions,
	type IWebhookResponseData,
} from 'n8n-workflow';

import { failClosed, type Outputs } from '../../runtime/node/nodeRun';
import { runTrigger } from '../../runtime/queue/supervisor';
import { listSearch } from '../fields/catalogs';
import { credentialTest } from '../fields/credentialTests';
import { responderHint } from '../fields/editorMarks';
import { storeCredentials, storeField } from '../fields/storeField';
import { address } from './address';
import { detour, takeEvents } from './execute';
import { webhookFields } from './fields';
import { describeIntake } from './intakeAddress';
import { publish } from './publish';
import { receive } from './receive';
import { secretCredential, testIdempotencyWebhookSecret } from './secrets';
import { SUBTITLE } from './senderFields';

export class DedupWebhookTrigger implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Dedup Webhook Trigger',
		name: 'dedupWebhookTrigger',
		icon: { light: 'file:../../icons/queue.svg', dark: 'file:../../icons/queue.dark.svg' },
		group: ['trigger'],
		version: 1,
		subtitle: SUBTITLE,
		description:
			'Verify and store each webhook event, then run it once, with retries, until it is done',
		eventTriggerDescription: 'Waiting for the sender to call the Test URL',
		activationMessage: 'Give the sender the Production URL. Its events will start executions.',
		defaults: { name: 'Dedup Webhook Trigger' },
		inputs: [],
		outputs: [NodeConnectionTypes.Main],
		credentials: [...storeCredentials, secretCredential],
		triggerPanel: {
			// While it listens, n8n locks the form, and shows the address only for its own Webhook node.
			header:
				'Open "Webhook URLs" and give the sender the Test URL. Then press the button, and have it send an event.',
			executionsHelp:
				'To test, press the button and have the sender call the Test URL. Once the workflow is published, each new event at the Production URL starts an execution. Duplicates start none.',
			activationHint: {
				inactive: 'The Production URL answers 404 until you publish the workflow.',
				active:
					'Events at the Production URL are under Executions. Publish again after each change.',
			},
		},
		hints: [responderHint],
		webhooks: [address],
		properties: [storeField, ...webhookFields],
	};

	methods = {
		credentialTest: { ...credentialTest, testIdempotencyWebhookSecret },
		listSearch,
		resourceMapping: { describeIntake },
	};

	/** Runs on the main or a webhook process, for each request. */
	async webhook(this: IWebhookFunctions): Promise<IWebhookResponseData> {
		return await receive(this);
	}

	/** Runs on the main process while the workflow is active. */
	async trigger(this: ITriggerFunctions): Promise<ITriggerResponse> {
		return await runTrigger(this, async () => await publish(this));
	}

	/** Runs on a worker, as the first node of each execution. */
	async execute(this: IExecuteFunctions): Promise<Outputs | null> {
		return await failClosed(this, () => ({ outputCount: 1, work: takeEvents, onDetour: detour }));
	}
}
