// How a queue's jobs run, as both triggers offer it.

import type { INode, INodeProperties } from 'n8n-workflow';

import type { Limits, Rate, RetryPolicy } from '../../../core/jobs/store';
import { Problem } from '../../../core/problem';
import { durationCheck } from '../fields/durationChecks';
import { LEASE_PATHS, leaseOptions } from '../fields/leases';
import { includeDetailsOption } from '../fields/options';
import { labelOf, wholeNumber, type Settings } from '../fields/settings';
import { historyOptions } from './historyOptions';

export const DEFAULTS = {
	concurrency: 10,
	batchSize: 1,
	backoff: '10 seconds',
	longestBackoff: '1 hour',
	rateWindow: '1 minute',
	pollInterval: '5 seconds',
};

/** With the default backoff, they last about 27 hours. */
const ATTEMPTS = 45;
const VERSION_1_ATTEMPTS = 5;

/** Version 1 of Dedup Queue Trigger has fewer attempts, does not resume, and keeps no history by default. */
export function isVersion1({ type, typeVersion }: INode): boolean {
	return type.endsWith('.dedupQueueTrigger') && typeVersion < 2;
}

const sharedOptions: INodeProperties[] = [
	...leaseOptions,
	...historyOptions,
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
		description:
			'The length of time that the Rate Limit and the Tenant Rate Limit are counted over',
	},
	{
		displayName: 'Tenant Concurrency',
		name: 'tenantConcurrency',
		type: 'number',
		default: 1,
		description:
			'How many jobs of one tenant may run at once. Jobs that have no tenant, or are held up in a Wait, do not count.',
	},
	{
		displayName: 'Tenant Rate Limit',
		name: 'tenantRateLimit',
		type: 'number',
		default: 60,
		description:
			'How many jobs of one tenant may start in any Rate Window, which is a minute by default. Jobs that have no tenant do not count.',
	},
	{
		displayName: 'Poll Interval',
		name: 'pollInterval',
		type: 'string',
		default: DEFAULTS.pollInterval,
		description: 'How often to look for jobs in case a notification is missed',
	},
];

const attemptsOption = (attempts: number): INodeProperties => ({
	displayName: 'Attempts',
	name: 'attempts',
	type: 'number',
	default: attempts,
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

export const version1Options = [
	...sharedOptions,
	attemptsOption(VERSION_1_ATTEMPTS),
	afterCrashOption,
];

export const triggerOptions = [...sharedOptions, attemptsOption(ATTEMPTS), unknownOutcomeOption];

export const retryFields = (show: Record<string, number[]> = {}): INodeProperties[] => [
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
		displayOptions: { show },
	},
	{
		displayName:
			'The node that was running can run twice, with all its items. If it must not, set the option After an Unknown Outcome. Or turn on Include Details, and give the API an idempotency key made of "idempotency.providerKey", a word for that call, and the item\'s own ID.',
		name: 'resumeNotice',
		type: 'notice',
		default: '',
		displayOptions: { show: { ...show, onRetry: ['resume'] } },
	},
];

export const durationChecks = [
	...LEASE_PATHS,
	...['backoff', 'longestBackoff', 'rateWindow', 'pollInterval', 'keepHistory'].map(
		(name) => `options.${name}`,
	),
].map((path) => durationCheck(path));

export function readLimits(settings: Settings): Limits {
	const isSet = (name: string): boolean => settings.raw(`options.${name}`) !== undefined;
	const rateOf = (name: string): Rate => ({
		starts: wholeNumber(settings.value(`options.${name}`), labelOf(name), 1, 1_000_000),
		windowMs: settings.duration('options.rateWindow', DEFAULTS.rateWindow, 1),
	});
	// A window without a limit would look like protection and give none, so it asks for the limit.
	const isLimited = isSet('rateLimit') || (isSet('rateWindow') && !isSet('tenantRateLimit'));
	return {
		concurrency: settings.number('options.concurrency', DEFAULTS.concurrency, 1, 1000),
		batchSize: settings.number('options.batchSize', DEFAULTS.batchSize, 1, 1000),
		rate: isLimited ? rateOf('rateLimit') : undefined,
		tenantConcurrency: isSet('tenantConcurrency')
			? settings.number('options.tenantConcurrency', 1, 1, 1000)
			: undefined,
		tenantRate: isSet('tenantRateLimit') ? rateOf('tenantRateLimit') : undefined,
	};
}

function readResumes(settings: Settings, node: INode): boolean {
	if (isVersion1(node) || settings.choice('onRetry', ['resume', 'restart'], 'resume') === 'restart')
		return false;
	const { batchSize } = readLimits(settings);
	if (batchSize === 1) return true;
	throw new Problem(
		'invalid_setting',
		`"Batch Size" is ${batchSize}, but a job can resume only in an execution of its own`,
		'Remove "Batch Size", or set "On Retry" to "Start Over".',
	);
}

export function readPolicy(settings: Settings, node: INode): RetryPolicy {
	const backoffMs = settings.duration('options.backoff', DEFAULTS.backoff, 0);
	const longestMs = settings.duration('options.longestBackoff', DEFAULTS.longestBackoff, 0);
	const isUntouched = settings.raw('options.longestBackoff') === undefined;
	const attempts = isVersion1(node) ? VERSION_1_ATTEMPTS : ATTEMPTS;
	return {
		maxAttempts: settings.number('options.attempts', attempts, 1, 100),
		backoffMs,
		// A default must not cut short what the user typed.
		maxBackoffMs: isUntouched ? Math.max(longestMs, backoffMs) : longestMs,
		retryCrashed: settings.choice('options.afterCrash', ['retry', 'dead'], 'retry') === 'retry',
		resumes: readResumes(settings, node),
	};
}
