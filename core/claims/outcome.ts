import { decodeRevision } from './revision';
import type { ClaimRecord, Reason } from './store';

export type ClaimOutcome =
	| { status: 'new'; attempt: number }
	| { status: 'interrupted'; record: ClaimRecord; held: boolean }
	| Duplicate;

export interface Duplicate {
	status: 'duplicate';
	reason: 'done' | 'in_progress' | 'same_batch' | 'content_differs' | 'stale';
	record?: ClaimRecord;
}

export interface Candidate {
	digest: string;
	fingerprint?: string;
}

function differ(...fingerprints: Array<string | undefined>): boolean {
	const [one, other] = fingerprints.map((each) => decodeRevision(each).content);
	return one !== undefined && other !== undefined && one !== other;
}

/**
 * Returns a function that says what a claim's outcome means for each item, asked in order.
 * `runAgainAfter` lists the reasons after which an interrupted key counts as new.
 */
export function outcomeReader(
	records: Map<string, ClaimRecord>,
	token: string,
	runAgainAfter: readonly Reason[],
): (candidate: Candidate) => ClaimOutcome {
	const firstItems = new Map<string, Candidate>();

	return (candidate) => {
		const record = records.get(candidate.digest);
		const first = firstItems.get(candidate.digest);
		if (candidate.fingerprint && differ(candidate.fingerprint, (first ?? record)?.fingerprint)) {
			return { status: 'duplicate', reason: 'content_differs', record };
		}
		if (first) return { status: 'duplicate', reason: 'same_batch' };
		if (record?.state === 'done') return { status: 'duplicate', reason: 'done', record };
		if (record?.state === 'running' && record.token !== token) {
			return { status: 'duplicate', reason: 'in_progress', record };
		}

		firstItems.set(candidate.digest, candidate);
		if (!record?.interruption) return { status: 'new', attempt: 1 };
		const held = record.state === 'running';
		return held && runAgainAfter.includes(record.interruption.reason)
			? { status: 'new', attempt: record.attempt }
			: { status: 'interrupted', record, held };
	};
}
