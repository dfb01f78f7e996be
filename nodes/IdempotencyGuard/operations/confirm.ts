import { Problem, quote } from '../../../core/problem';
import type { Details } from '../../../n8n/details';
import type { NodeRun } from '../../../runtime/node/nodeRun';
import { claimTrackerOf } from '../../../runtime/session/claimTrackers';
import { optionsOf, type Operation } from '../../fields/operation';
import { ticketDetail } from '../details';
import {
	claimsOf,
	followUpDetails,
	followUpOptions,
	itemClaimsReader,
	type ItemClaims,
} from '../followUps';

export const confirm: Operation = {
	option: {
		name: 'Confirm',
		value: 'confirm',
		action: 'Confirm a claim or lock is still held',
		description:
			'Stop here if another execution has taken the key over. Put it just before the step that must not repeat.',
	},
	outputs: [''],
	fields: [optionsOf('confirm', followUpOptions)],

	async execute(run) {
		const tracker = await claimTrackerOf(run);
		const readItemClaims = itemClaimsReader(run);
		const items = await run.readEach((index) => ({ index, itemClaims: readItemClaims(index) }));
		const lost = await tracker.confirm(claimsOf(items));
		for (const { index, itemClaims } of items) {
			const gone = lost.size > 0 && itemClaims.claims.find(({ claim }) => lost.has(claim));
			if (gone) run.reject(index, claimLost(gone.claim.key));
			else if (itemClaims.isDuplicate) run.reject(index, neverHeld());
			else run.send(0, index, () => heldDetails(run, itemClaims));
		}
	},
};

/** A long Wait or a retry changes a claim's ticket, so this gives the present one. */
function heldDetails(run: NodeRun, itemClaims: ItemClaims): Details {
	const { claims } = itemClaims;
	const ticket = claims.length === 1 && ticketDetail(run, claims[0].policy.scope, claims[0].claim);
	return { ...followUpDetails('held', itemClaims), ...ticket };
}

function claimLost(key: string): Problem {
	return new Problem(
		'claim_lost',
		`This execution no longer holds the key ${quote(key)}`,
		'It was completed or released, or this worker seemed to have crashed and another execution may have taken over. Use the Get operation to see where it stands.',
	);
}

function neverHeld(): Problem {
	return new Problem(
		'claim_lost',
		"This item came from the Guard's second output, so it holds no key",
		'Connect Confirm only to branches that do the work.',
	);
}
