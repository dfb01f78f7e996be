import { parseRetryAfterMs } from '../../../core/duration';
import { ledgerOf } from '../../shared/ledger';
import { optionsOf, type Operation } from '../../shared/operation';
import { endAttempts, stepOptions } from '../steps';

export const retryLater: Operation = {
	option: {
		name: 'Retry Later',
		value: 'retryLater',
		action: 'Retry a job later',
		description: "Put each item's job back, without using up an attempt",
	},
	outputs: [''],
	fields: [
		{
			displayName: 'Retry After',
			name: 'retryAfter',
			type: 'string',
			default: '60 seconds',
			required: true,
			description: 'A length of time, or a Retry-After header: a number of seconds or an HTTP date',
			displayOptions: { show: { operation: ['retryLater'] } },
		},
		{
			displayName: 'Hold the Whole Queue',
			name: 'holdQueue',
			type: 'boolean',
			default: false,
			description: 'Whether no other job starts until then either, as a 429 answer asks',
			displayOptions: { show: { operation: ['retryLater'] } },
		},
		optionsOf('retryLater', stepOptions),
	],

	async execute(run) {
		// Nothing could lift a hold on a test queue.
		const holdsQueue = run.settings.flag('holdQueue', false) && !ledgerOf(run.context).jobs?.isTest;
		await endAttempts(run, 'delayed', (index) => {
			const delayMs = parseRetryAfterMs(
				run.context.getNodeParameter('retryAfter', index),
				'Retry After',
			);
			return { outcome: 'later', delayMs, holdsQueue };
		});
	},
};
