import type { INodeProperties } from 'n8n-workflow';

import type { Limits, RetryPolicy } from '../../core/jobs/store';
import { Problem } from '../../core/problem';
import { durationCheck } from '../shared/fields/durationChecks';
import { LEASE_PATHS, leaseOptions } from '../shared/fields/leases';
import { includeDetailsOption, optionsField } from '../shared/fields/options';
import { wholeNumber, type Settings } from '../shared/fields/settings';
import { productionQueueOption } from '../shared/queue/queueField';

export const DEFAULTS = {
	concurrency: 10,
	batchSize: 1,
	backoff: '10 seconds',
	longestBackoff: '1 hour',
	rateWindow: '1 minute',
	pollInterval: '5 seconds',
};

/** With the default backoff, those of version 2 last about 27 hours. */
const attemptsOf = (version: number): number => (version < 2 ? 5 : 45);

const sharedOptions: INodeProperties[] = [
	...leaseOptions,
	productionQueueOption,
	{
		...includeDetailsOption,
		description:
			'Whether items gain an "idempotency" field with the job\'s ID, its attempt, and a "providerKey" that is the same on every attempt',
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
];

const attemptsOption = (version: number): INodeProperties => ({
	displayName: 'Attempts',
	name: 'attempts',
	type: 'number',
	default: attemptsOf(version),
	description: 'How many times a job is tried before it becomes a dead job',
});

const afterCrashOption: INodeProperties = {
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
};

const unknownOutcomeOption: INodeProperties = {
	...afterCrashOption,
	displayName: 'After an Unknown Outcome',
	options: [
		{ name: 'Try Again', value: 'retry', description: 'The node that was running runs again' },
		{
			name: 'Stop for Review',
			value: 'dead',
			description: 'The job becomes a dead job, which you can redrive or delete',
		},
	],
	description:
		'What happens when a node may or may not have done its work: its worker died, it timed out, or it was stopped',
};

const [V1, V2] = [{ '@version': [1] }, { '@version': [2] }];

export const triggerFields: INodeProperties[] = [
	{
		displayName: 'On Retry',
		name: 'onRetry',
		type: 'options',
		noDataExpression: true,
		options: [
			{
				name: 'Resume Where It Stopped',
				value: 'resume',
				description: 'Nodes that have finished do not run again',
			},
			{
				name: 'Start Over',
				value: 'restart',
				description: 'Every node runs again. This allows a Batch Size above 1.',
			},
		],
		default: 'resume',
		description: 'Where the next attempt begins when a node fails or a worker dies',
		displayOptions: { show: V2 },
	},
	{
		displayName:
			'The node that was running can run twice, with all its items. If it must not, set the option After an Unknown Outcome. Or turn on Include Details, and give the API an idempotency key made of "idempotency.providerKey", a word for that call, and the item\'s own ID.',
		name: 'resumeNotice',
		type: 'notice',
		default: '',
		displayOptions: { show: { ...V2, onRetry: ['resume'] } },
	},
	optionsField([...sharedOptions, attemptsOption(1), afterCrashOption], V1),
	optionsField([...sharedOptions, attemptsOption(2), unknownOutcomeOption], V2),
];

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

function readResumes(settings: Settings, version: number): boolean {
	if (version < 2 || settings.choice('onRetry', ['resume', 'restart'], 'resume') === 'restart')
		return false;
	const { batchSize } = readLimits(settings);
	if (batchSize === 1) return true;
	throw new Problem(
		'invalid_setting',
		`"Batch Size" is ${batchSize}, but a job can resume only in an execution of its own`,
		'Remove "Batch Size", or set "On Retry" to "Start Over".',
	);
}

export function readPolicy(settings: Settings, version: number): RetryPolicy {
	const backoffMs = settings.duration('options.backoff', DEFAULTS.backoff, 0);
	const longestMs = settings.duration('options.longestBackoff', DEFAULTS.longestBackoff, 0);
	const isUntouched = settings.raw('options.longestBackoff') === undefined;
	return {
		maxAttempts: settings.number('options.attempts', attemptsOf(version), 1, 100),
		backoffMs,
		// A default must not cut short what the user typed.
		maxBackoffMs: isUntouched ? Math.max(longestMs, backoffMs) : longestMs,
		retryCrashed: settings.choice('options.afterCrash', ['retry', 'dead'], 'retry') === 'retry',
		resumes: readResumes(settings, version),
	};
}
