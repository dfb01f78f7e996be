import {
	NodeConnectionTypes,
	type IExecuteFunctions,
	type INodeType,
	type INodeTypeDescription,
} from 'n8n-workflow';

import type { Outputs } from '../../runtime/node/nodeRun';
import { listSearch } from '../fields/catalogs';
import { credentialTest } from '../fields/credentialTests';
import { durationCheck } from '../fields/durationChecks';
import { keySourceFields } from '../fields/keyFields';
import { LEASE_PATHS } from '../fields/leases';
import {
	executeOperation,
	fieldsOf,
	operationField,
	outputsOf,
	subtitleOf,
} from '../fields/operation';
import { storeCredentials, storeField } from '../fields/storeField';
import { takeDetour } from './detours';
import { lookupScopeFields } from './lookup';
import { claim } from './operations/claim';
import { complete } from './operations/complete';
import { confirm } from './operations/confirm';
import { count } from './operations/count';
import { forget } from './operations/forget';
import { get } from './operations/get';
import { list } from './operations/list';
import { lock } from './operations/lock';
import { markDone } from './operations/markDone';
import { markSeen } from './operations/markSeen';
import { recover } from './operations/recover';
import { release } from './operations/release';
import { releaseKey } from './operations/releaseKey';

const operations = [
	claim,
	complete,
	release,
	confirm,
	markSeen,
	lock,
	recover,
	list,
	count,
	get,
	markDone,
	releaseKey,
	forget,
];

const withKey = [claim, markSeen, lock, get, markDone, releaseKey, forget];
// Sharing saves time: n8n goes through all fields several times for each execution.
const sharedFields = [
	...lookupScopeFields,
	...keySourceFields({ operation: withKey.map(({ option }) => option.value) }),
];

const DURATIONS = [
	...LEASE_PATHS,
	'options.rememberFor',
	'options.waitLimit',
	'olderThan',
	'interruptedFor',
];

export class IdempotencyGuard implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Idempotency Guard',
		name: 'idempotencyGuard',
		icon: { light: 'file:../../icons/guard.svg', dark: 'file:../../icons/guard.dark.svg' },
		group: ['transform'],
		version: 1,
		subtitle: subtitleOf(operations),
		description: 'Let each event through once, even across workers and crashes',
		defaults: { name: 'Idempotency Guard' },
		inputs: [NodeConnectionTypes.Main],
		outputs: outputsOf(operations),
		credentials: storeCredentials,
		properties: [
			storeField,
			operationField(operations),
			...sharedFields,
			...fieldsOf(operations),
			...DURATIONS.map((path) => durationCheck(path)),
		],
	};

	methods = { credentialTest, listSearch };

	async execute(this: IExecuteFunctions): Promise<Outputs | null> {
		return await executeOperation(this, operations, takeDetour);
	}
}
