import {
	NodeConnectionTypes,
	type IExecuteFunctions,
	type INodeType,
	type INodeTypeDescription,
	type ITriggerFunctions,
	type ITriggerResponse,
} from 'n8n-workflow';

import { failClosed, type Outputs } from '../../runtime/node/nodeRun';
import { runTrigger } from '../../runtime/queue/supervisor';
import { listSearch } from '../fields/catalogs';
import { credentialTest } from '../fields/credentialTests';
import { storeCredentials, storeField } from '../fields/storeField';
import { deliver } from './deliver';
import { alertFields } from './fields';
import { limitsOf } from './versions';
import { watch } from './watch';

export class IdempotencyAlertTrigger implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Idempotency Alert Trigger',
		name: 'idempotencyAlertTrigger',
		icon: { light: 'file:../../icons/guard.svg', dark: 'file:../../icons/guard.dark.svg' },
		group: ['trigger'],
		version: [1, 2],
		subtitle:
			'={{ ({ claims: "Interrupted Claims", jobs: "Dead Jobs" })[$parameter.alertOn] ?? "Claims and Jobs" }}',
		description: 'Start when a job is dead, a claim is interrupted or work has stopped moving',
		activationMessage: 'Whatever needs attention will now start an execution of this workflow.',
		defaults: { name: 'Idempotency Alert Trigger' },
		inputs: [],
		outputs: [NodeConnectionTypes.Main],
		credentials: storeCredentials,
		properties: [storeField, ...alertFields],
	};

	methods = { credentialTest, listSearch };

	async trigger(this: ITriggerFunctions): Promise<ITriggerResponse> {
		return await runTrigger(this, () => watch(this, limitsOf(this.getNode())));
	}

	async execute(this: IExecuteFunctions): Promise<Outputs | null> {
		return await failClosed(this, () => ({
			outputCount: 1,
			work: async (run) => await deliver(run, limitsOf(this.getNode())),
		}));
	}
}
