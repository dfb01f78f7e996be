import type { INodeProperties } from 'n8n-workflow';

import type { LeaseTerms } from '../../core/ending';
import type { Settings } from './settings';

const LEASE = '30 seconds';
const LONGEST_WAIT = '7 days';
const GRACE = '10 minutes';

export const leaseOptions: INodeProperties[] = [
	{
		displayName: 'Lease',
		name: 'lease',
		type: 'string',
		default: LEASE,
		description:
			'How long a worker may be silent before it counts as dead. It does not limit how long the work takes.',
	},
	{
		displayName: 'Longest Wait',
		name: 'longestWait',
		type: 'string',
		default: LONGEST_WAIT,
		description: 'How long the lease lasts, at most, while a Wait node has the execution suspended',
	},
	{
		displayName: 'Grace After Wait',
		name: 'graceAfterWait',
		type: 'string',
		default: GRACE,
		description: 'How long after a Wait ends the execution has to reach a Confirm or Complete step',
	},
];

export function readLeaseTerms(settings: Settings): LeaseTerms {
	return {
		leaseMs: settings.duration('options.lease', LEASE),
		longestWaitMs: settings.duration('options.longestWait', LONGEST_WAIT),
		graceMs: settings.duration('options.graceAfterWait', GRACE),
	};
}
