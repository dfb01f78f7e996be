import { Problem, quote } from '../../../core/problem';
import { holdingsOf } from '../../shared/holdings';
import type { Details, NodeRun } from '../../shared/nodeRun';
import { optionsOf, type Operation } from '../../shared/operation';
import { ticketDetail } from '../details';
import { claimsOf, stepDetails, stepOptions, subjectReader, type Subject } from '../steps';

export const confirm: Operation = {
	option: {
		name: 'Confirm',
		value: 'confirm',
		action: 'Confirm a claim or lock is still held',
		description: 'Just before the effect, stop a worker that has lost its claim',
	},
	outputs: [''],
	fields: [optionsOf('confirm', stepOptions)],

	async execute(run) {
		const holdings = await holdingsOf(run);
		const readSubject = subjectReader(run);
		const items = await run.readEach((index) => ({ index, subject: readSubject(index) }));
		const lost = await holdings.confirm(claimsOf(items));
		for (const { index, subject } of items) {
			const gone = lost.size > 0 && subject.claims.find(({ hold }) => lost.has(hold));
			if (gone) run.reject(index, claimLost(gone.hold.key));
			else if (subject.isDuplicate) run.reject(index, neverHeld());
			else run.send(0, index, () => heldDetails(run, subject));
		}
	},
};

/** A long Wait or a retry changes a claim's ticket, so this gives the present one. */
function heldDetails(run: NodeRun, subject: Subject): Details {
	const { claims } = subject;
	const ticket = claims.length === 1 && ticketDetail(run, claims[0].terms.scope, claims[0].hold);
	return { ...stepDetails('held', subject), ...ticket };
}

function claimLost(key: string): Problem {
	return new Problem(
		'claim_lost',
		`This execution no longer holds the key ${quote(key)}`,
		'It was completed or released, or its lease lapsed and another execution may have taken over. Use the Get operation to see where it stands.',
	);
}

function neverHeld(): Problem {
	return new Problem(
		'claim_lost',
		"This item came from the Guard's second output, so it holds no key",
		'Connect Confirm only to branches that do the work.',
	);
}
