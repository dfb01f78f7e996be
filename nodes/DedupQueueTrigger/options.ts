import type { INodeProperties } from 'n8n-workflow';

import type { Limits, RetryPolicy } from '../../core/jobs/store';
import { durationCheck } from '../shared/fields/durationChecks';
import { LEASE_PATHS, leaseOptions } from '../shared/fields/leases';
import { includeDetailsOption, optionsField } from '../shared/fields/options';
import { wholeNumber, type Settings } from '../shared/fields/settings';
import { productionQueueOption } from '../shared/queue/queueField';

export const DEFAULTS = {
	concurrency: 10,
	batchSize: 1,
	attempts: 5,
	backoff: '10 seconds',
	longestBackoff: '1 hour',
	rateWindow: '1 minute',
	pollInterval: '5 seconds',
};

export const triggerOptions: INodeProperties = optionsField([
	...leaseOptions,
	productionQueueOption,
	{
		...includeDetailsOption,
		description: 'Whether items gain an "idempotency" field with the job\'s ID, key and attempt',
	},
	{
		displayName: 'Concurrency',
		name: 'concurrency',
		type: 'number',
		default: DEFAULTS.concurrency,
		description:
			"How many executions may work on the queue's jobs at once, across all workers. One that is held up in a Wait does not count.",
	},
	{
		displayName: 'Batch Size',
		name: 'batchSize',
		type: 'number',
		default: DEFAULTS.batchSize,
		description: 'How many jobs one execution takes at most, each as an item',
	},
	{
		displayName: 'Attempts',
		name: 'attempts',
		type: 'number',
		default: DEFAULTS.attempts,
		description: 'How many times a job is tried before it becomes a dead job',
	},
	{
		displayName: 'Backoff',
		name: 'backoff',
		type: 'string',
		default: DEFAULTS.backoff,
		description: 'The longest pause before the second attempt. It doubles with each further one.',
	},
	{
		displayName: 'Longest Backoff',
		name: 'longestBackoff',
		type: 'string',
		default: DEFAULTS.longestBackoff,
		description: 'Where the doubling of the pause stops',
	},
	{
		displayName: 'After a Crash',
		name: 'afterCrash',
		type: 'options',
		options: [
			{
				name: 'Try Again',
				value: 'retry',
				description: 'In an execution of its own, marked as interrupted',
			},
			{ name: 'Make It a Dead Job', value: 'dead' },
		],
		default: 'retry',
		description: 'What happens to a job whose worker died',
	},
	{
		displayName: 'Rate Limit',
		name: 'rateLimit',
		type: 'number',
		default: 60,
		description: 'How many jobs may start in any Rate Window, across all consumers of the queue',
	},
	{
		displayName: 'Rate Window',
		name: 'rateWindow',
		type: 'string',
		default: DEFAULTS.rateWindow,
		description: 'The length of time that the Rate Limit is counted over',
	},
	{
		displayName: 'Poll Interval',
		name: 'pollInterval',
		type: 'string',
		default: DEFAULTS.pollInterval,
		description: 'How often to look for jobs in case a notification is missed',
	},
]);

export const durationChecks = [
	...LEASE_PATHS,
	...['backoff', 'longestBackoff', 'rateWindow', 'pollInterval'].map((name) => `options.${name}`),
].map((path) => durationCheck(path));

export function readLimits(settings: Settings): Limits {
	// A window without a limit would look like protection and give none, so it asks for the limit.
	const isLimited =
		(settings.raw('options.rateLimit') ?? settings.raw('options.rateWindow')) !== undefined;
	return {
		concurrency: settings.number('options.concurrency', DEFAULTS.concurrency, 1, 1000),
		batchSize: settings.number('options.batchSize', DEFAULTS.batchSize, 1, 1000),
		rate: isLimited
			? {
					starts: wholeNumber(settings.value('options.rateLimit'), 'Rate Limit', 1, 1_000_000),
					windowMs: settings.duration('options.rateWindow', DEFAULTS.rateWindow, 1),
				}
			: undefined,
	};
}

export function readPolicy(settings: Settings): RetryPolicy {
	const backoffMs = settings.duration('options.backoff', DEFAULTS.backoff, 0);
	const longestMs = settings.duration('options.longestBackoff', DEFAULTS.longestBackoff, 0);
	const isUntouched = settings.raw('options.longestBackoff') === undefined;
	return {
		maxAttempts: settings.number('options.attempts', DEFAULTS.attempts, 1, 100),
		backoffMs,
		// A default must not cut short what the user typed.
		maxBackoffMs: isUntouched ? Math.max(longestMs, backoffMs) : longestMs,
		retryCrashed: settings.choice('options.afterCrash', ['retry', 'dead'], 'retry') === 'retry',
	};
}
