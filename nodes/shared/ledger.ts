import type { IExecuteFunctions } from 'n8n-workflow';

import type { Batch } from '../../core/claims/holds';
import type { Assignment, Doubt } from '../../core/jobs/assignment';

/** What an execution has claimed and taken. It is saved with it, and survives a Wait or a retry. */
export interface Ledger {
	/** By the run index and name of the Guard. */
	claims: Record<string, Batch & { storeId: string }>;
	jobs?: Assignment & { storeId: string; triggerName: string };
}

export function ledgerOf(context: IExecuteFunctions): Ledger {
	const flow = context.getContext('flow') as { idempotency?: Ledger };
	return (flow.idempotency ??= { claims: {} });
}

/** Which jobs have a claim that is unfinished at this moment. */
export function doubtIn({ claims }: Ledger): Doubt {
	const keys = new Map<number | 'any', string>();
	for (const { terms, holds } of Object.values(claims)) {
		if (terms.doneBy === 'nothing') continue;
		for (const { key, settled, jobIds = ['any' as const] } of Object.values(holds)) {
			if (!settled) for (const id of jobIds) keys.set(id, key);
		}
	}
	return (jobId) => keys.get(jobId) ?? keys.get('any');
}
