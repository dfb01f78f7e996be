import type { INodeProperties } from 'n8n-workflow';

import type { LeasePolicy } from '../../core/ending';
import { labelOf, type Settings } from '../../n8n/settings';

const LEASE = '30 seconds';
const LONGEST_WAIT = '7 days';
const GRACE = '10 minutes';

export const LEASE_PATHS = ['options.lease', 'options.longestWait', 'options.graceAfterWait'];

export const leaseOptions: INodeProperties[] = [
	{
		displayName: labelOf('lease'),
		name: 'lease',
		type: 'string',
		default: LEASE,
		description:
			'How long the n8n process that does the work may give no sign of life before it counts as crashed. It does not limit how long the work takes.',
	},
	{
		displayName: 'Longest Wait',
		name: 'longestWait',
		type: 'string',
		default: LONGEST_WAIT,
		description:
			'When to give up on an execution that is held up in a Wait node or for an approval. Without this option, never.',
	},
	{
		displayName: 'Grace After Wait',
		name: 'graceAfterWait',
		type: 'string',
		default: GRACE,
		description: 'How much time is added to the Longest Wait for the nodes after the Wait',
		displayOptions: { show: { longestWait: [{ _cnd: { exists: true } }] } },
	},
];

export function readLeasePolicy(settings: Settings, isTest = false): LeasePolicy {
	// A test run always has a limit, because no published trigger settles what it leaves.
	const isLimited = isTest || settings.raw('options.longestWait') !== undefined;
	return {
		leaseMs: settings.duration('options.lease', LEASE),
		longestWaitMs: isLimited ? settings.duration('options.longestWait', LONGEST_WAIT) : undefined,
		graceMs: settings.duration('options.graceAfterWait', GRACE),
	};
}
