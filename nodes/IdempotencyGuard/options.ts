import type { INodeProperties } from 'n8n-workflow';

export const DEFAULTS = {
	rememberFor: '30 days',
	lease: '30 seconds',
	waitLimit: '60 seconds',
	longestWait: '7 days',
	graceAfterWait: '10 minutes',
	content: '={{ $json.body ?? $json }}',
};

export const scopeOption: INodeProperties = {
	displayName: 'Scope Name',
	name: 'scopeName',
	type: 'string',
	default: '',
	placeholder: 'e.g. orders',
	description:
		'Nodes with the same scope name share their keys, in any workflow. Without one, each Guard has its own.',
};

export const productionOption: INodeProperties = {
	displayName: 'Use Production Keys in Editor',
	name: 'useProductionKeys',
	type: 'boolean',
	default: false,
	description: 'Whether a run from the editor counts as real, instead of writing test keys',
};

export const guardNameOption: INodeProperties = {
	displayName: 'Guard Name',
	name: 'guardName',
	type: 'string',
	noDataExpression: true,
	default: '',
	placeholder: 'e.g. Claim Order',
	description: 'The name of the Guard node to act for, if this workflow has several',
};

export const waitLimitOption: INodeProperties = {
	displayName: 'Wait Limit',
	name: 'waitLimit',
	type: 'string',
	default: DEFAULTS.waitLimit,
	description: 'How long to wait for another execution before taking the second output',
};

export const memoryOptions: INodeProperties[] = [
	{
		displayName: 'Remember For',
		name: 'rememberFor',
		type: 'string',
		default: DEFAULTS.rememberFor,
		description: 'How long a done key is remembered, such as "12 hours", "90 days" or "forever"',
	},
	{
		displayName: 'Remember From',
		name: 'rememberFrom',
		type: 'options',
		options: [
			{ name: 'Last Sighting', value: 'last', description: 'Each duplicate starts the time again' },
			{
				name: 'First Sighting',
				value: 'first',
				description: 'The time runs from when it was done',
			},
		],
		default: 'last',
	},
	{
		displayName: 'Duplicate Output Name',
		name: 'duplicateName',
		type: 'string',
		noDataExpression: true,
		default: 'Duplicate',
		description: 'The label of the second output on the canvas',
	},
	{
		displayName: 'If Content Differs',
		name: 'onOtherContent',
		type: 'options',
		options: [
			{ name: 'Do Not Compare', value: 'ignore' },
			{ name: 'Send to Duplicate', value: 'duplicate', description: 'With "content_differs"' },
			{ name: 'Stop With an Error', value: 'stop' },
		],
		default: 'ignore',
		description: 'What to do when a known key arrives with other content than the first time',
	},
	{
		displayName: 'Content to Compare',
		name: 'content',
		type: 'string',
		default: DEFAULTS.content,
		description:
			'What "If Content Differs" compares. By default a webhook\'s body, or else the item.',
	},
];

export const leaseOptions: INodeProperties[] = [
	{
		displayName: 'Lease',
		name: 'lease',
		type: 'string',
		default: DEFAULTS.lease,
		description:
			'How long a worker may be silent before it counts as dead. It does not limit how long the work takes.',
	},
	{
		displayName: 'Longest Wait',
		name: 'longestWait',
		type: 'string',
		default: DEFAULTS.longestWait,
		description: 'How long a key stays held while a Wait node has the execution suspended',
	},
	{
		displayName: 'Grace After Wait',
		name: 'graceAfterWait',
		type: 'string',
		default: DEFAULTS.graceAfterWait,
		description: 'How long after a Wait ends the execution has to reach its next Guard step',
	},
];
