import type { INodeProperties } from 'n8n-workflow';

import { BACKLOG_AGE } from '../../runtime/attention/judgement';
import { scopeField } from '../fields/catalogs';
import { durationCheck } from '../fields/durationChecks';
import { optionsField } from '../fields/options';
import { queueField } from '../fields/queueField';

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
				description: 'And jobs that are stuck, and trouble with a webhook or an API',
			},
			{ name: 'Interrupted Claims', value: 'claims' },
			{
				name: 'Dead Jobs',
				value: 'jobs',
				description: 'And jobs that are stuck, and trouble with a webhook or an API',
			},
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
			displayName: 'Backlog Age',
			name: 'backlogAge',
			type: 'string',
			default: BACKLOG_AGE,
			description:
				'How long a job may wait for its turn, also behind another job of its group, before that raises an alert',
			displayOptions: { hide: { '/alertOn': ['claims'] } },
		},
		{
			displayName: 'Group by Cause',
			name: 'groupByCause',
			type: 'boolean',
			default: true,
			description:
				'Whether jobs and keys that fail for the same cause share one alert, with their count. Without this option they do, unless a later node redrives or resolves them.',
		},
		{
			displayName: 'Poll Interval',
			name: 'pollInterval',
			type: 'string',
			default: POLL_INTERVAL,
			description: 'How often to look',
		},
	]),
	durationCheck('options.pollInterval'),
	durationCheck('options.backlogAge'),
];
