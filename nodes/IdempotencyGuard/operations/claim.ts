import { REASONS } from '../../../core/claims/store';
import { warnWithoutComplete } from '../../../runtime/node/checks';
import { answerSender } from '../../../runtime/node/webhookAnswer';
import { keyField, keyOptions } from '../../fields/keyFields';
import { leaseOptions } from '../../fields/leases';
import { optionsOf, type Operation } from '../../fields/operation';
import { includeDetailsOption } from '../../fields/options';
import { memoryOptions, productionOption, scopeOption, waitLimitOption } from '../options';
import { sortItems } from '../routing';
import { hasCompleteNode, interruptedBranchOf, refuseUnsafeWiring } from '../wiring';

const RUN_AGAIN_AFTER = { interrupt: [], runAgainIfFailed: ['failed'], runAgain: REASONS } as const;

export const claim: Operation = {
	option: {
		name: 'Claim',
		value: 'claim',
		action: 'Claim a key',
		description: 'Let each key through once, and notice if its work is cut short',
	},
	outputs: ['New', 'Duplicate', 'Interrupted'],
	fields: [
		keyField({ operation: ['claim'] }),
		{
			displayName: 'After an Unfinished Attempt',
			name: 'afterUnfinished',
			type: 'options',
			noDataExpression: true,
			options: [
				{
					name: 'Send to Interrupted',
					value: 'interrupt',
					description: 'The work may have been done, so nothing is repeated unasked',
				},
				{
					name: 'Run Again if It Failed',
					value: 'runAgainIfFailed',
					description: 'After an error, but not after a crash, a stop or a timeout',
				},
				{
					name: 'Always Run Again',
					value: 'runAgain',
					description: 'For work that is safe to repeat',
				},
			],
			default: 'interrupt',
			description: 'What happens when a key arrives whose last execution did not succeed',
			displayOptions: { show: { operation: ['claim'] } },
		},
		optionsOf('claim', [
			...keyOptions,
			...memoryOptions,
			...leaseOptions,
			scopeOption,
			productionOption,
			{
				...waitLimitOption,
				description:
					'How long to wait for another execution: for its outcome, if you chose that, or while it works on other content or another version of the key',
			},
			{
				...includeDetailsOption,
				description:
					'Whether New items gain the "idempotency" field, with the attempt number and a key to hand the provider',
			},
			{
				displayName: 'If Still Running',
				name: 'ifRunning',
				type: 'options',
				options: [
					{ name: 'Send to Duplicate', value: 'duplicate' },
					{ name: 'Wait for the Outcome', value: 'wait', description: 'Up to the Wait Limit' },
					{ name: 'Stop With an Error', value: 'stop', description: 'So that the sender retries' },
				],
				default: 'duplicate',
				description: 'What to do when another execution is working on the key',
			},
			{
				displayName: 'Keep Input',
				name: 'keepInput',
				type: 'boolean',
				default: true,
				description:
					"Whether to store the item's JSON, up to 64 KiB, until it is done, so that interrupted work can be looked up",
			},
		]),
	],

	afterwards: answerSender,

	async execute(run) {
		const { settings, engine } = run;
		refuseUnsafeWiring(run, ['New', 'Duplicate']);
		const doneBy = hasCompleteNode(run) ? 'step' : 'success';
		if (doneBy === 'success' && engine.runIndex === 0) warnWithoutComplete(run);

		const policies = ['interrupt', 'runAgainIfFailed', 'runAgain'] as const;
		const runAgainAfter =
			RUN_AGAIN_AFTER[settings.choice('afterUnfinished', policies, 'interrupt')];
		const ifRunning = settings.choice(
			'options.ifRunning',
			['duplicate', 'wait', 'stop'],
			'duplicate',
		);
		const interruptedBranch = interruptedBranchOf(run);
		const takesInterrupted = ['review', 'work'].includes(interruptedBranch.kind);
		await sortItems(
			run,
			{
				doneBy,
				runAgainAfter,
				takeOver: takesInterrupted ? REASONS : runAgainAfter,
				keepInput: settings.flag('options.keepInput', true),
				waits: ifRunning === 'wait',
			},
			{ interruptedBranch, stopIfRunning: ifRunning === 'stop' },
		);
	},
};
