import { redactMessage } from '../../../core/redaction/redact';
import { secretsOf } from '../../../n8n/executionSecrets';
import type { Operation } from '../../fields/operation';
import { optionsField } from '../../fields/options';
import { endAttempts, followUpOptions } from '../followUps';

export const fail: Operation = {
	option: {
		name: 'Fail for Good',
		value: 'fail',
		action: 'Fail a job for good',
		description: 'Inside a job: stop trying, and keep it as a dead job for you to look at',
	},
	fields: [
		{
			displayName: 'Message',
			name: 'message',
			type: 'string',
			default: '',
			placeholder: 'e.g. The customer does not exist',
			description: 'Kept with the dead job',
		},
		optionsField(followUpOptions),
	],

	async execute(run) {
		await endAttempts(
			run,
			'dead',
			(index) => {
				const typed =
					run.context.getNodeParameter('message', index, '') ||
					`Failed by "${run.engine.node.name}"`;
				const text = typeof typed === 'string' ? typed : JSON.stringify(typed);
				const message = redactMessage(text, secretsOf(run.context).all);
				return { outcome: 'dead', reason: 'rejected', message };
			},
			{ onlyWithAllItems: true },
		);
	},
};
