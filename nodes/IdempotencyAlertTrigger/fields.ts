import type { INodeProperties } from 'n8n-workflow';

import { scopeField } from '../shared/fields/catalogs';
import { durationCheck } from '../shared/fields/durationChecks';
import { optionsField } from '../shared/fields/options';
import { queueField } from '../shared/queue/queueField';

export const POLL_INTERVAL = '10 seconds';

export const alertFields: INodeProperties[] = [
	{
		displayName: 'Alert On',
		name: 'alertOn',
		type: 'options',
		noDataExpression: true,
		options: [
			{
				name: 'Interrupted Claims and Dead Jobs',
				value: 'both',
				description: 'And webhooks that refuse requests',
			},
			{ name: 'Interrupted Claims', value: 'claims' },
			{ name: 'Dead Jobs', value: 'jobs', description: 'And webhooks that refuse requests' },
		],
		default: 'both',
	},
	{
		...scopeField('Whose claims to watch. Leave it empty for all scopes.'),
		displayOptions: { show: { alertOn: ['claims'] } },
	},
	{
		...queueField,
		default: { mode: 'list', value: '' },
		required: false,
		description: 'Whose jobs to watch. Leave it empty for all queues.',
		displayOptions: { show: { alertOn: ['jobs'] } },
	},
	optionsField([
		{
			displayName: 'Poll Interval',
			name: 'pollInterval',
			type: 'string',
			default: POLL_INTERVAL,
			description: 'How often to look',
		},
	]),
	durationCheck('options.pollInterval'),
];
