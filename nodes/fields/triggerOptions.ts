// How a queue's jobs run, as both triggers offer it.

import type { INodeProperties } from 'n8n-workflow';

import type { Limits, Rate, RetryPolicy } from '../../core/jobs/store';
import { Problem } from '../../core/problem';
import { labelOf, wholeNumber, type Settings } from '../../n8n/settings';
import { readPollMs } from '../../runtime/queue/dispatch';
import type { WakeOptions, WorkOptions } from '../../runtime/queue/queueOptions';
import { callLimitsOption, readCallLimits } from './callLimits';
import { fromOneTo } from './editorMarks';
import { errorOutputsOption, readDefersErrors } from './errorOutputs';
import { historyOptions, readHistoryLimits } from './historyOptions';
import { leaseOptions, readLeasePolicy } from './leases';
import { includeDetailsOption } from './options';
import { readSharing, sharingOption } from './sharing';

const DEFAULTS = {
	concurrency: 10,
	batchSize: 1,
	backoff: '10 seconds',
	longestBackoff: '1 hour',
	rateWindow: '1 minute',
	pollInterval: '5 seconds',
};

/** With the default backoff, they last about 27 hours. */
const ATTEMPTS = 45;

export const sharedOptions: INodeProperties[] = [
	...leaseOptions,
	...historyOptions,
	sharingOption,
	{
		...includeDetailsOption,
		description:
			'Whether items gain an "idempotency" field with the job\'s ID and the number of this attempt',
	},
	{
		displayName: 'Concurrency',
		name: 'concurrency',
		type: 'number',
		typeOptions: fromOneTo(1000),
		default: DEFAULTS.concurrency,
		description:
			"How many of this node's executions may run at once, across all workers. The other jobs wait their turn. One that is held up in a Wait does not count.",
	},
	{
		displayName: 'Batch Size',
		name: 'batchSize',
		type: 'number',
		typeOptions: fromOneTo(1000),
		default: DEFAULTS.batchSize,
		description: 'How many jobs one execution takes at most, each as an item',
	},
	{
		displayName: labelOf('backoff'),
		name: 'backoff',
		type: 'string',
		default: DEFAULTS.backoff,
		description:
			'How long a failed job waits at most before its second attempt. That doubles with each further one (backoff).',
	},
	{
		displayName: labelOf('longestBackoff'),
		name: 'longestBackoff',
		type: 'string',
		default: DEFAULTS.longestBackoff,
		description: 'The pause between attempts stops doubling at this length',
	},
	{
		displayName: 'Rate Limit',
		name: 'rateLimit',
		type: 'number',
		typeOptions: fromOneTo(1_000_000),
		default: 60,
		description:
			'How many jobs may start in a minute, or in the Rate Window if you add one. The others wait their turn.',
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
		typeOptions: fromOneTo(1000),
		default: 1,
		description:
			'How many jobs of one tenant may run at once. Jobs that have no tenant, or are held up in a Wait, do not count.',
	},
	{
		displayName: 'Tenant Rate Limit',
		name: 'tenantRateLimit',
		type: 'number',
		typeOptions: fromOneTo(1_000_000),
		default: 60,
		description:
			'How many jobs of one tenant may start in any Rate Window, which is a minute by default. Jobs that have no tenant do not count.',
	},
	{
		displayName: 'Poll Interval',
		name: 'pollInterval',
		type: 'string',
		default: DEFAULTS.pollInterval,
		description:
			'New jobs normally start at once. This is how often to look for any that were missed.',
	},
];

export const attemptsOption = (attempts: number): INodeProperties => ({
	displayName: 'Attempts',
	name: 'attempts',
	type: 'number',
	typeOptions: fromOneTo(100),
	default: attempts,
	description:
		'How many times a job is tried. After that it is kept as a dead job, which waits for you to run it again or cancel it.',
});

export const afterCrashOption: INodeProperties = {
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
		{
			name: 'Stop for Review',
			value: 'dead',
			description:
				'Unless repeating the call is harmless, the job waits for you to say whether it happened',
		},
		{
			name: 'Try Again',
			value: 'retry',
			description: 'The call is made again, so it can happen twice',
		},
	],
	default: 'dead',
	description:
		'What happens when it is unclear whether a request went through: it got no answer, or n8n crashed. Without this option, a job that resumes stops and asks you, and one that starts over tries again.',
};

const safeToRepeatOption: INodeProperties = {
	displayName: 'Safe to Repeat',
	name: 'safeToRepeat',
	type: 'string',
	default: '',
	placeholder: 'e.g. Update CRM, Search Orders',
	description:
		'The names of the nodes that do no harm if they run twice, separated by commas. They are tried again without asking you. Requests that read, PUT or DELETE need not be listed. Nor do those to an API that takes the header Idempotency-Key, if you give it the expression {{ $idempotencyKey }}.',
};

export const triggerOptions = [
	...sharedOptions,
	attemptsOption(ATTEMPTS),
	unknownOutcomeOption,
	safeToRepeatOption,
	callLimitsOption,
	errorOutputsOption,
];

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
				description: 'What has finished is not done again',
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
			'Each event becomes a job. A job that fails is tried again for about a day, and goes on from the node that failed. If it is unclear whether a step went through, such as a payment that got no answer, the job stops and asks you.',
		name: 'resumeNotice',
		type: 'notice',
		default: '',
		displayOptions: { show: { ...show, onRetry: ['resume'] } },
	},
];

function readLimits(settings: Settings): Limits {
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

function readResumes(settings: Settings): boolean {
	if (settings.choice('onRetry', ['resume', 'restart'], 'resume') === 'restart') return false;
	const { batchSize } = readLimits(settings);
	if (batchSize === 1) return true;
	throw new Problem(
		'invalid_setting',
		`"Batch Size" is ${batchSize}, but a job can resume only in an execution of its own`,
		'Remove "Batch Size", or set "On Retry" to "Start Over".',
	);
}

function triesAgain(settings: Settings, fallback: 'retry' | 'dead'): boolean {
	return settings.choice('options.afterCrash', ['retry', 'dead'], fallback) === 'retry';
}

function readPolicy(settings: Settings): RetryPolicy {
	const backoffMs = settings.duration('options.backoff', DEFAULTS.backoff, 0);
	const longestMs = settings.duration('options.longestBackoff', DEFAULTS.longestBackoff, 0);
	const isUntouched = settings.raw('options.longestBackoff') === undefined;
	const resumes = readResumes(settings);
	return {
		maxAttempts: settings.number('options.attempts', ATTEMPTS, 1, 100),
		backoffMs,
		// A default must not cut short what the user typed.
		maxBackoffMs: isUntouched ? Math.max(longestMs, backoffMs) : longestMs,
		// The next attempt of a job that resumes finds out which call the crash cut short.
		retryCrashed: resumes || triesAgain(settings, 'retry'),
		resumes,
	};
}

/** An expression can give a list. */
function readNames(settings: Settings, name: string): string {
	const value = settings.value(name);
	return Array.isArray(value) ? value.join() : settings.text(name);
}

export function readWorkOptions(settings: Settings, isTest = false): WorkOptions {
	const policy = readPolicy(settings);
	return {
		limits: readLimits(settings),
		policy,
		lease: readLeasePolicy(settings, isTest),
		stopsForReview: !policy.retryCrashed,
		repeats: {
			all: triesAgain(settings, 'dead'),
			nodes: readNames(settings, 'options.safeToRepeat'),
		},
		callLimits: readCallLimits(settings),
		defersErrors: readDefersErrors(settings, policy.resumes === true),
		offersKeys: true,
	};
}

/** With the options that only workers use, so that a mistake in them shows on publishing. */
export function readWakeOptions(settings: Settings): WakeOptions {
	return {
		...readWorkOptions(settings),
		pollMs: readPollMs(settings, DEFAULTS.pollInterval),
		sharing: readSharing(settings),
		historyLimits: readHistoryLimits(settings),
	};
}
